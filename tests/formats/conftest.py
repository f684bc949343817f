from datetime import timedelta

import pytest


@pytest.fixture(autouse=True)
def _records_never_expire(monkeypatch):
    """The stored ones grow older than `usage` and `audit` would show."""
    monkeypatch.setattr("orchestrator.commands.usage._KEPT", timedelta(days=36500))
    monkeypatch.setattr("orchestrator.commands.audit.AUDIT_DAYS", 36500)
