"""Keeps Ansible's task on each host running between requests, so that a command starts Ansible once."""

import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from orchestrator.connectors.ansible.playbook import Playbook
from orchestrator.connectors.ansible.task import Task, module_failure
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.ssh import errors
from orchestrator.connectors.ssh.errors import NoReply, Reply
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.threads import in_background, results, start_each


@dataclass(frozen=True)
class _Place:
    """One host in one playbook."""

    task: Future[Task]
    stays: bool  # each task is a process, so only as many stay as there are forks


class Tasks:
    def __init__(
        self,
        source: Path,
        loaded: LoadedInventory,
        forks: int,
        network: SshNetwork,
        python_of: Callable[[str], str | None],
    ) -> None:
        self._source, self._loaded, self._forks, self._network = source, loaded, forks, network
        self._python_of = python_of
        self._lock = threading.RLock()
        self._slots = threading.Semaphore(forks)
        self._playbooks: list[Playbook] = []
        self._staying: dict[_Place, str] = {}  # with the host of each
        self._busy: set[_Place] = set()
        self._cancelled = False

    def prepare(self, hosts: Collection[str]) -> None:
        with self._lock:
            present = set(self._staying.values())
            new = [host for host in dict.fromkeys(hosts) if host not in present and self._is_up(host)]
            if self._have_room(new):
                self._start(new)

    def run(
        self,
        requests: Mapping[str, Mapping[str, Any]],
        file: BinaryIO | None = None,
        despite_outage: bool = False,
    ) -> dict[str, Reply]:
        replies: dict[str, Reply] = {}
        for host in requests:
            if not despite_outage and (error := self._network.outages.known(host)):
                replies[host] = error
        # A task that was kept may have lost its connection since. Its request then goes to a new one.
        for fresh in (False, True):
            places = self._claim([host for host in requests if host not in replies], fresh)
            jobs = {host: partial(self._ask, host, at, requests[host], file) for host, at in places.items()}
            answers = results(start_each(jobs, len(jobs)))
            replies |= {host: reply for host, reply in answers.items() if reply is not None}
        return {host: replies.get(host, errors.failed(host, "its Ansible task ended")) for host in requests}

    def cancel(self) -> None:
        with self._lock:
            self._cancelled = True
        for playbook in self._playbooks:
            playbook.cancel()

    def wait(self) -> None:
        for playbook in self._playbooks:
            playbook.wait()

    def _is_up(self, host: str) -> bool:
        return self._network.outages.known(host) is None

    def _have_room(self, hosts: Collection[str]) -> bool:
        return len(self._staying) + len(hosts) <= self._forks

    def _claim(self, hosts: list[str], fresh: bool) -> dict[str, _Place]:
        with self._lock:
            idle = {host: place for place, host in self._staying.items() if place not in self._busy}
            places = {host: idle[host] for host in hosts if host in idle and not fresh}
            places |= self._start([host for host in hosts if host not in places])
            self._busy.update(places.values())
            return places

    def _start(self, hosts: list[str]) -> dict[str, _Place]:
        if not hosts or self._cancelled:
            return {}
        playbook = Playbook(self._source, self._loaded, hosts, self._forks, self._network)
        self._playbooks.append(playbook)
        stays = self._have_room(hosts)
        places = {host: _Place(in_background(partial(self._open, playbook, host)), stays) for host in hosts}
        for host, place in places.items():
            if stays:
                self._staying[place] = host
                place.task.add_done_callback(partial(self._forget_if_failed, place))
        return places

    def _forget_if_failed(self, place: _Place, task: Future[Task]) -> None:
        if task.exception():
            with self._lock:
                self._staying.pop(place, None)

    def _open(self, playbook: Playbook, host: str) -> Task:
        arrival = playbook.arrivals[host].result()
        if isinstance(arrival, str):
            raise NoReply(module_failure(host, {"msg": arrival}, self._loaded.access[host].python))
        task = Task(host, self._loaded.access[host], self._network, arrival)
        try:
            with self._network.outages.watching(host):
                task.start(self._python_of(host))
        except BaseException:
            task.close()
            raise
        return task

    def _ask(
        self, host: str, place: _Place, request: Mapping[str, Any], file: BinaryIO | None
    ) -> Reply | None:
        """None if the task turned out to have ended, and the request was not sent."""
        task, keep = None, False
        try:
            task = place.task.result()
            # A lease must not lapse while its heartbeat queues behind uploads.
            turn = nullcontext() if request["op"] == "renew" else self._slots
            with turn, self._network.outages.watching(host):
                if not task.is_alive():
                    return None
                reply = task.ask(request, file)
            keep = place.stays
            return reply
        except NoReply as error:
            return error.error
        finally:
            with self._lock:
                self._busy.discard(place)
                if not keep:
                    self._staying.pop(place, None)
            if task and not keep:
                task.close()
