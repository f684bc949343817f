from datetime import timedelta

import pytest


@pytest.fixture(autouse=True)
def _bills_never_expire(monkeypatch):
    """The stored month grows older than `usage` would show."""
    monkeypatch.setattr("orchestrator.commands.usage._KEPT", timedelta(days=36500))
