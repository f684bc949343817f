"""Carries out the module `deploy`."""

from __future__ import annotations

from typing import Any

from ..doc_fragments.fleet import ModuleDocFragment
from ..modules.deploy import DOCUMENTATION
from ..plugin_utils.action import FleetAction


class ActionModule(FleetAction):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        method = "plan" if self._task.check_mode else "deploy"
        return self.call_s3fleet(method, ModuleDocFragment.CHANGING, DOCUMENTATION)
