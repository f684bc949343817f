"""The controller's end of one host's task. The other end is action_plugins/s3fleet_host.py."""

import base64
import contextlib
import json
import os
import re
import shlex
import socket
from collections.abc import Mapping
from typing import Any, BinaryIO

from orchestrator.connectors.ansible.exchange import read_line, send_line
from orchestrator.connectors.ssh import errors
from orchestrator.connectors.ssh.access import HostAccess
from orchestrator.connectors.ssh.errors import HostError, NoReply
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.route import dash_o
from orchestrator.connectors.ssh.session import START_SECONDS, Session, remote_command

_MODULE_SECONDS = 3600  # long enough to copy a binary over a poor line, or to purge a large drive


class _TaskPipe:
    def __init__(self, peer: socket.socket) -> None:
        self.socket = peer

    def close(self) -> str:
        self.socket.close()
        return ""


class Task:
    """Carries one request at a time. After a NoReply it is closed."""

    def __init__(self, host: str, access: HostAccess, network: SshNetwork, peer: socket.socket) -> None:
        self._host, self._access, self._network, self._peer = host, access, network, peer
        self._session: Session | None = None

    def start(self, python: str | None) -> None:
        """Has Ansible log in and become root. `python` spares it a search."""
        route = self._access.route
        job = {"connection": self._options(), "python": python, "command": remote_command(python, ())}
        with self._network.gate(route) if route else contextlib.nullcontext():
            answer = self._exchange(job, 3 * route.timeout + START_SECONDS if route else START_SECONDS)
        if answer["mode"] == "stream":
            self._session = Session(self._host, _TaskPipe(self._peer))
            self._session.start(START_SECONDS, self._access.python, persistent=False)

    def is_alive(self) -> bool:
        return self._session is None or self._session.is_alive()

    def ask(self, request: Mapping[str, Any], file: BinaryIO | None = None) -> dict[str, Any]:
        if self._session and file:
            return self._session.upload(request, file)
        if self._session:
            return self._session.ask({"request": request}, _MODULE_SECONDS)
        job = {
            "request": base64.b64encode(json.dumps(request).encode()).decode(),
            "file": file and os.path.abspath(file.name),
        }
        # Any of these may be the login, since a connection that lies idle is closed.
        route, shared = self._access.route, self._network.path(self._host, "ctl").exists()
        with self._network.gate(route) if route and not shared else contextlib.nullcontext():
            return dict(json.loads(bytes.fromhex(self._exchange(job, _MODULE_SECONDS)["reply"])))

    def close(self) -> None:
        self._peer.close()

    def _exchange(self, job: Mapping[str, Any], seconds: float) -> dict[str, Any]:
        try:
            self._peer.settimeout(seconds)
            send_line(self._peer, job)
            answer = read_line(self._peer)
        except TimeoutError:
            answer = {"msg": f"no answer in {seconds:.0f} s", "unreachable": True}
        except (OSError, ValueError):
            answer = {"msg": "the playbook ended before the host replied"}
        if "mode" in answer or "reply" in answer:
            return answer
        self.close()
        raise NoReply(self._failure(answer))

    def _options(self) -> dict[str, Any]:
        access = self._access
        if access.route is None:
            return {"pipelining": True}
        batch = [] if access.login_secret else dash_o("BatchMode=yes")
        # Under ControlPersist, ssh discards what a jump host's ssh says.
        hop_options = [*batch, "-E", str(self._network.path(self._host, "log"))]
        arguments = access.route.arguments(self._network.known_hosts, hop_options)
        return {
            "host": access.route.destination,
            "ssh_args": shlex.join([*batch, *dash_o(*self._network.sharing(self._host)), *arguments]),
            "ssh_common_args": "",
            "ssh_extra_args": "",
            "host_key_checking": True,
            "pipelining": True,  # keeps the request off the host's disk
            "ssh_transfer_method": "piped",
            "reconnection_retries": 0,
            "verbosity": 0,
        }

    def _failure(self, result: Mapping[str, Any]) -> HostError:
        if result.get("unreachable") or "Host Key checking" in result.get("msg", ""):
            log = self._network.path(self._host, "log")
            hops = log.read_text(errors="replace") if log.exists() else ""
            log.unlink(missing_ok=True)
            said = result["msg"].replace("Failed to connect to the host via ssh:", "")
            return errors.ssh_failure(self._host, f"{hops}\n{said}")
        return module_failure(self._host, result, self._access.python)


def module_failure(host: str, result: Mapping[str, Any], python: str | None) -> HostError:
    message, stderr = str(result.get("msg", "")), str(result.get("module_stderr", ""))
    said = f"{message}\n{stderr}\n{result.get('module_stdout', '')}"
    become = (
        r"^.*(\b(sudo|su|doas)\b(:| password)|sudoers|not allowed to|become success|privilege escalation).*$"
    )
    said = re.sub(r"sudo: unable to resolve host.*", "", said)  # common, and harmless
    if complaint := re.search(become, said, re.MULTILINE):
        return errors.no_privilege(host, complaint[0])
    if result.get("rc") == 127 or re.search(r"requires Python|interpreter .* not found|SyntaxError", said):
        return errors.no_python(host, python)
    return errors.failed(host, f"Ansible failed: {errors.last_line(message)}")
