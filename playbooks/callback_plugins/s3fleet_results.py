"""Sends each task's name, and each host's reply or failure, over the socket that the playbook inherits."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase

KEPT = ("reply", "unreachable", "msg", "rc", "stderr", "censored", "module_stderr", "module_stdout")


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "s3fleet_results"

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        send({"task": task.get_name()})

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        send({"task": task.get_name()})

    def v2_runner_on_ok(self, result: Any) -> None:
        if "reply" in result.result:
            send_result(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            send_result(result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        send_result(result)


def send_result(result: Any) -> None:
    # Of a loop, the item that failed says more than the whole.
    items = result.result.get("results", ()) if result.task.loop else ()
    found = next((item for item in items if item.get("failed")), result.result)
    send({"results": {result.host.name: {key: str(found[key]) for key in KEPT if found.get(key)}}})


def send(message: dict[str, Any]) -> None:
    # Ansible also loads this for a playbook of this folder that is run by hand.
    if descriptor := os.environ.get("S3FLEET_RESULTS"):
        with open(int(descriptor), "w", closefd=False) as controller:
            print(json.dumps(message), file=controller)
