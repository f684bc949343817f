"""Every public name. Later releases keep them all."""

from orchestrator.model.errors import Failure, FleetError, Problem, Refusal
from orchestrator.model.events import Event, Question
from orchestrator.model.results import (
    Change,
    ChangeResult,
    Credentials,
    LogLine,
    Result,
    StatusResult,
    TenantChange,
    TenantStatus,
)
from s3fleet._execute import Cancelled
from s3fleet._fleet import Fleet, init, open, schema, smoke_endpoint

__all__ = [
    "Cancelled",
    "Change",
    "ChangeResult",
    "Credentials",
    "Event",
    "Failure",
    "Fleet",
    "FleetError",
    "LogLine",
    "Problem",
    "Question",
    "Refusal",
    "Result",
    "StatusResult",
    "TenantChange",
    "TenantStatus",
    "init",
    "open",
    "schema",
    "smoke_endpoint",
]
