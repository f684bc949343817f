"""Carries out one host's requests, which come over s3fleet's socket for as long as s3fleet keeps it open.

Requests and replies are thus never variables or task results, which Ansible templates, logs and stores.
Where Ansible can pipeline, it logs in and becomes root once, and the host code stays for all requests.
Elsewhere each request is a run of the module.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
from typing import Any, BinaryIO

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.action import ActionBase

STARTED = "s3fleet-became-root"
CHUNK = 256 * 1024


def send(controller: socket.socket, message: dict[str, Any]) -> None:
    controller.sendall(json.dumps(message, default=str).encode() + b"\n")


def connect(hello: dict[str, Any]) -> socket.socket:
    controller = socket.socket(socket.AF_UNIX)
    controller.connect(os.environ["S3FLEET_SOCKET"])
    send(controller, hello)
    return controller


def die_with_controller() -> None:
    """A worker leads its own process group, so it would outlive the playbook."""
    with contextlib.suppress(OSError), connect({}) as lifeline:
        while lifeline.recv(CHUNK):
            pass
    os.killpg(0, signal.SIGKILL)


def failure(error: AnsibleError) -> dict[str, Any]:
    return {"msg": str(error), "unreachable": isinstance(error, AnsibleConnectionFailure)}


def read_past(marker: bytes, descriptor: int) -> bytes | None:
    """What has arrived after the marker, or None if the output ends without one."""
    seen = b""
    while marker not in seen:
        select.select([descriptor], [], [])
        if not (data := os.read(descriptor, CHUNK)):
            return None
        seen += data
    return seen.partition(marker)[2]


def relay(controller: socket.socket, stdin: BinaryIO, ssh: Any) -> None:
    """Joins the socket to the command's input and output, until that output ends."""

    def forward() -> None:
        with contextlib.suppress(OSError, ValueError), stdin:
            while data := controller.recv(CHUNK):
                stdin.write(data)
                stdin.flush()
        with contextlib.suppress(subprocess.TimeoutExpired):
            ssh.wait(2)
        ssh.kill()

    threading.Thread(target=forward, daemon=True).start()
    output = ssh.stdout.fileno()
    watched = [output, ssh.stderr.fileno()]
    with contextlib.suppress(OSError):
        while output in watched:
            for descriptor in select.select(watched, [], [])[0]:
                if not (data := os.read(descriptor, CHUNK)):
                    watched.remove(descriptor)
                elif descriptor == output:
                    controller.sendall(data)
        controller.shutdown(socket.SHUT_RDWR)


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        threading.Thread(target=die_with_controller, daemon=True).start()
        hello = {"host": task_vars["inventory_hostname"], "play": list(task_vars["ansible_play_hosts_all"])}
        # ValueError is the end of input, where a line of JSON would be.
        with contextlib.suppress(OSError, ValueError), connect(hello) as controller:
            lines = controller.makefile("rb")
            job = json.loads(lines.readline())
            # Set here, they outrank the inventory, ansible.cfg and the environment.
            for option, value in job["connection"].items():
                self._connection.set_option(option, value)
            if job["python"]:
                task_vars = {**task_vars, "ansible_python_interpreter": job["python"]}
            if not self._stream(controller, job["command"]):
                send(controller, {"mode": "module"})
                while True:
                    send(controller, self._run_module(json.loads(lines.readline()), task_vars))
        return {"changed": False}

    def _stream(self, controller: socket.socket, command: str) -> bool:
        """Runs the command as root, joined to the socket. False if the module must be used instead."""
        if not (hasattr(self._connection, "_send_initial_data") and self._is_pipelining_enabled("new")):
            return False
        joined = threading.Event()

        def converse(stdin: BinaryIO, data: bytes, ssh: Any) -> None:
            with contextlib.suppress(OSError):
                os.write(stdin.fileno(), data)
            if (early := read_past(f"{STARTED}\n".encode(), ssh.stdout.fileno())) is not None:
                joined.set()
                send(controller, {"mode": "stream"})
                controller.sendall(early)
                relay(controller, stdin, ssh)

        # Ansible calls this to write a module to ssh, once any password has been accepted.
        self._connection._send_initial_data = converse
        try:
            # As input: Ansible would swallow a command's first words, and `sudo -i` expand its variables.
            script = f"echo {STARTED}; exec {command}\n"
            done = self._low_level_execute_command("/bin/sh", in_data=script.encode())
            result = {"msg": done["stderr"], "module_stdout": done["stdout"]}
        except AnsibleError as error:
            result = failure(error)
        finally:
            del self._connection._send_initial_data
        if joined.is_set():
            return True
        if "must have a tty" in result["msg"]:  # sudo's requiretty: Ansible asks for one unless it pipelines
            self._connection.set_option("pipelining", False)
            self._connection.set_option("use_tty", True)
            return False
        send(controller, result)
        return True

    def _run_module(self, job: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments, shell = {"request": job["request"]}, self._connection._shell
        try:
            try:
                if job["file"]:
                    arguments["payload"] = shell.join_path(self._make_tmp_path(), "payload")
                    self._transfer_file(job["file"], arguments["payload"])
                result = self._execute_module("s3fleet_host", module_args=arguments, task_vars=task_vars)
            finally:
                self._remove_tmp_path(shell.tmpdir)
        except AnsibleError as error:
            return failure(error)
        kept = ("reply", "msg", "rc", "module_stderr", "module_stdout")
        return {key: result[key] for key in kept if key in result}
