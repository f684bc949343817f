"""What the modules' action plugins share."""

from __future__ import annotations

from typing import Any

import yaml  # type: ignore[import-untyped]
from ansible.errors import AnsibleActionFail
from ansible.plugins.action import ActionBase

from ..doc_fragments.fleet import ModuleDocFragment
from .api import call


def _argument_spec(*manuals: str) -> dict[str, Any]:
    options = {name: each for text in manuals for name, each in yaml.safe_load(text)["options"].items()}
    for name, option in options.items():
        del option["description"]
        option["no_log"] = name == "passphrase"
    return options


class FleetAction(ActionBase):  # type: ignore[misc]
    """No module is sent anywhere, so no interpreter is guessed and no secret is written to a file."""

    _requires_connection = False

    def call_s3fleet(self, method: str, *manuals: str) -> dict[str, Any]:
        """The task's options are those that the manuals describe."""
        super().run()
        task, shared = self._task, (ModuleDocFragment.DOCUMENTATION, ModuleDocFragment.MODULE)
        if task.delegate_to not in (None, "", "localhost", "127.0.0.1", "::1"):
            raise AnsibleActionFail("It runs on the machine that runs Ansible, so leave out `delegate_to`.")
        options = self.validate_argument_spec(_argument_spec(*shared, *manuals))[1]
        environment = {name: value for each in task.environment or () for name, value in each.items()}
        result = call(method, options, self._loader, task.get_search_path(), environment)
        if not task.diff:
            result.pop("diff", None)
        return result
