"""The connector for passwords, other become methods and `connection: ansible`."""

import base64
import json
import os
import re
import shlex
import socket
import sys
import threading
from typing import Any, BinaryIO

from orchestrator.connectors import errors
from orchestrator.connectors.ansible.playbook import Playbook, Result
from orchestrator.connectors.connector import PING, Request, Requests, dial_directly
from orchestrator.connectors.errors import HostError, NoReply, Reply
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.route import dash_o

_BECOME_COMPLAINT = re.compile(
    r"^.*(\b(sudo|su|doas)\b(:| password)|sudoers|not allowed to|become success|privilege escalation).*$",
    re.MULTILINE,
)
_NOT_SENT = re.compile(r"Data could not be sent.* over SSH\b")  # with ssh's own failure, it is `over ssh:`


class AnsibleConnector:
    """One playbook carries a request to all its hosts. Each host's login stays open for the next."""

    def __init__(self, loaded: LoadedInventory, forks: int, network: SshNetwork) -> None:
        self._loaded, self._forks, self._network = loaded, forks, network
        self._need_terminal: set[str] = set()
        self._lock = threading.Lock()
        self._running: set[Playbook] = set()
        self._closed = False

    def call(self, requests: Requests) -> dict[str, Reply]:
        return self._send(requests)

    change = call

    def upload(self, host: str, request: Request, file: BinaryIO) -> Reply:
        return self._send({host: request}, os.path.abspath(file.name))[host]

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        access = self._loaded.access[host]
        if access.route is None:
            return dial_directly(address, port)
        master = self._network.master(host)
        # Only Ansible can log in. The tunnel then shares the connection that it leaves open.
        if access.login_secret and not master.exists():
            reply = self._send({host: PING})[host]
            if isinstance(reply, HostError):
                raise NoReply(reply)
        return self._network.tunnel(host, access.route, access.python, master, (address, port))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for playbook in running:
            playbook.cancel()
        for playbook in running:
            playbook.ended.wait(5)

    def _send(self, requests: Requests, file: str | None = None) -> dict[str, Reply]:
        outages = self._network.outages
        replies: dict[str, Reply] = {host: error for host in requests if (error := outages.known(host))}
        due = {host: request for host, request in requests.items() if host not in replies}
        try:
            results = self._play(due, file)
            # sudo's `requiretty`: nothing ran. Ansible asks for a terminal unless it pipelines.
            if refused := [host for host in due if "must have a tty" in _said(results[host])]:
                self._need_terminal.update(refused)
                results |= self._play({host: due[host] for host in refused}, file)
            # A host without Python hangs up while the module is piped to it, and its own words are lost.
            cut_off = [host for host in due if _NOT_SENT.search(results[host].get("msg", ""))]
            told = self._play(dict.fromkeys(cut_off, PING), None, pipelining=False)
            results |= {host: result for host, result in told.items() if "reply" not in result}
        except NoReply as error:
            return dict.fromkeys(requests, error.error)
        for host in due:
            if "reply" in results[host]:
                replies[host] = json.loads(bytes.fromhex(results[host]["reply"]))
            else:
                replies[host] = failure = self._failure(host, results[host])
                outages.note(host, failure)
        return replies

    def _play(self, requests: Requests, file: str | None, pipelining: bool = True) -> dict[str, Result]:
        if not requests:
            return {}
        with self._lock:
            if self._closed:
                raise NoReply(errors.cancelled("Ansible"))
            jobs = {host: self._job(host, request, file, pipelining) for host, request in requests.items()}
            logs_in = any(job["ssh_args"] and not self._network.master(h).exists() for h, job in jobs.items())
            forks = self._network.logins_at_once if logs_in else self._forks
            playbook = Playbook(self._loaded, jobs, forks, self._network.folder)
            self._running.add(playbook)
        try:
            self._network.log(f"starting a playbook on {', '.join(jobs)}")
            return playbook.run()
        finally:
            with self._lock:
                self._running.discard(playbook)

    def _job(self, host: str, request: Request, file: str | None, pipelining: bool) -> dict[str, Any]:
        """What converge.yml knows as `s3fleet`."""
        access = self._loaded.access[host]
        route, ssh_args = access.route, []
        if route:
            batch = [] if access.login_secret else dash_o("BatchMode=yes")
            master = self._network.master(host)
            sharing = dash_o("ControlMaster=auto", "ControlPersist=60s", f"ControlPath={master}")
            # Under ControlPersist, ssh discards what a jump host's ssh says.
            hop_options = [*batch, "-E", str(self._network.path(host, "log"))]
            ssh_args = [*batch, *sharing, *route.arguments(self._network.known_hosts, hop_options)]
        return {
            "request": base64.b64encode(json.dumps(request).encode()).decode(),
            "file": file,
            "payload": file and f"/var/tmp/s3fleet-{os.urandom(16).hex()}",
            "connection": "ssh" if route else "local",
            "destination": route.destination if route else host,
            "ssh_args": shlex.join(ssh_args),
            "become": not route or route.user != "root",
            "pipelining": pipelining and host not in self._need_terminal,
            "python": access.python or ("auto_silent" if route else sys.executable),
        }

    def _failure(self, host: str, result: Result) -> HostError:
        message = result.get("msg", "")
        if result.get("unreachable") or "Host Key checking" in message:
            said = message.partition("connect to the host via ssh:")[2] or message
            return errors.ssh_failure(host, f"{self._said_by_hops(host)}\n{said}")
        if complaint := _BECOME_COMPLAINT.search(said := _said(result)):
            return errors.no_privilege(host, complaint[0])
        unfit = re.search(r"requires Python|interpreter .* not found|SyntaxError", said)
        if unfit or result.get("rc") == "127":
            return errors.no_python(host, self._loaded.access[host].python)
        return errors.failed(host, f"Ansible failed: {errors.last_line(message)}")

    def _said_by_hops(self, host: str) -> str:
        try:
            log = self._network.path(host, "log")
            said = log.read_text(errors="replace")
            log.unlink()
        except (OSError, NoReply):
            return ""
        return said


def _said(result: Result) -> str:
    said = "\n".join(result.get(key, "") for key in ("msg", "module_stderr", "module_stdout"))
    return re.sub(r"sudo: unable to resolve host.*", "", said)  # common, and harmless
