"""Sends each host's reply or failure to s3fleet, over the socket that the playbook inherits."""

from __future__ import annotations

import json
import os
from typing import Any

from ansible.plugins.callback import CallbackBase

KEPT = ("reply", "unreachable", "msg", "rc", "module_stderr", "module_stdout")


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "s3fleet_results"

    def v2_runner_on_ok(self, result: Any) -> None:
        if "reply" in result.result:
            send(result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        send(result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        send(result)


def send(result: Any) -> None:
    kept = {key: str(result.result[key]) for key in KEPT if result.result.get(key)}
    with open(int(os.environ["S3FLEET_RESULTS"]), "w", closefd=False) as controller:
        print(json.dumps({result.host.name: kept}), file=controller)
