"""Fetches a host's request from s3fleet's socket, runs the module, and sends the result back the same way.

Requests and replies are thus never variables or task results, which Ansible templates, logs and stores.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import threading
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase


def die_with(controller: socket.socket, finished: threading.Event) -> None:
    """A worker leads its own process group, so it would outlive the playbook."""
    with contextlib.suppress(OSError):
        controller.recv(1)
    if not finished.is_set():
        os.killpg(0, signal.SIGKILL)


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        finished = threading.Event()
        with socket.socket(socket.AF_UNIX) as controller, controller.makefile("rb") as lines:
            controller.connect(os.environ["S3FLEET_SOCKET"])
            controller.sendall(json.dumps(str(task_vars["inventory_hostname"])).encode() + b"\n")
            job = json.loads(lines.readline())
            threading.Thread(target=die_with, args=(controller, finished), daemon=True).start()
            try:
                result = self._carry_out(job, task_vars)
            except AnsibleError as error:
                result = {"msg": str(error), "unreachable": isinstance(error, AnsibleConnectionFailure)}
            finally:
                finished.set()
            controller.sendall(json.dumps(result, default=str).encode() + b"\n")
        return {"changed": "reply" in result, "failed": "reply" not in result}

    def _carry_out(self, job: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Set here, they outrank the inventory, ansible.cfg and the environment.
        for option, value in job["connection"].items():
            self._connection.set_option(option, value)
        if job["python"]:
            task_vars = {**task_vars, "ansible_python_interpreter": job["python"]}
        arguments = {"request": job["request"]}
        try:
            if job["file"]:
                arguments["payload"] = self._connection._shell.join_path(self._make_tmp_path(), "payload")
                self._transfer_file(job["file"], arguments["payload"])
            result = self._execute_module("s3fleet_host", module_args=arguments, task_vars=task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        kept = ("reply", "msg", "rc", "module_stderr", "module_stdout")
        return {key: result[key] for key in kept if key in result}
