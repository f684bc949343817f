"""Tells s3fleet at once of a host whose task failed before it began, since the playbook may run on."""

from __future__ import annotations

import contextlib
import json
import os
import socket
from typing import Any

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):  # type: ignore[misc]
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "s3fleet_failures"

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        hello = {"host": str(result.host.name), "failure": str(result.result.get("msg", "the task failed"))}
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as controller:
            controller.connect(os.environ["S3FLEET_SOCKET"])
            controller.sendall(json.dumps(hello).encode() + b"\n")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.v2_runner_on_failed(result)
