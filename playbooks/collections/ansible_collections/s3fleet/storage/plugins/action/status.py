"""Carries out the module `status`."""

from __future__ import annotations

from typing import Any

from ..modules.status import DOCUMENTATION
from ..plugin_utils.action import FleetAction


class ActionModule(FleetAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        return self.call_s3fleet("status", DOCUMENTATION)
