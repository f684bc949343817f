"""Reads a service that s3fleet did not install, on several hosts at once."""

import base64
import hashlib
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from orchestrator.model.errors import Failure, Problem
from orchestrator.model.unmanaged import UnmanagedFile, UnmanagedFiles, UnmanagedUnit, Unread
from orchestrator.platforms.hosts import Hosts
from orchestrator.state.files import writing

_T = TypeVar("_T")


class UnmanagedService:
    def __init__(self, hosts: Hosts, names: Collection[str], unit: str) -> None:
        self._hosts = hosts
        replies = hosts.ask("unmanaged-unit", {host: {"unit": unit} for host in names}).complete()
        self.units = TypeAdapter(dict[str, UnmanagedUnit]).validate_python(replies)
        self.files = {host: UnmanagedFiles() for host in names}

    def on_each(self, names: Collection[str], decide: Callable[[str], _T]) -> dict[str, _T]:
        """Fetches the files that a decision turns out to need, for all hosts in each round."""
        shape = TypeAdapter(dict[str, UnmanagedFile | None])
        decided: dict[str, _T] = {}
        while due := [host for host in names if host not in decided]:
            requests = {}
            for host in due:
                try:
                    decided[host] = decide(host)
                except Unread as unread:
                    pid = next((process.pid for process in self.units[host].processes), 0)
                    requests[host] = {"pid": pid, "paths": unread.paths}
            replies = self._hosts.ask("unmanaged-read", requests).complete() if requests else {}
            for host, reply in replies.items():
                self.files[host].update(shape.validate_python(reply["files"]))
        return {host: decided[host] for host in names}


def copy_program(hosts: Hosts, sources: Mapping[str, str], sha256: str, target: Path) -> None:
    """From the first host that has it at its path in `sources`."""
    draft, problems = target.with_name(f".{target.name}.partial"), []
    for host, path in sources.items():
        digest = hashlib.sha256()
        try:
            with writing(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                with draft.open("wb") as stream:
                    while True:
                        asked = hosts.ask(
                            "unmanaged-program", {host: {"path": path, "offset": stream.tell()}}
                        )
                        if not (piece := base64.b64decode(asked.complete()[host]["data"])):
                            break
                        digest.update(piece)
                        stream.write(piece)
                if digest.hexdigest() == sha256:
                    draft.chmod(0o755)
                    draft.replace(target)
                    return
            problems.append(
                Problem(host, "its binary changed while it was copied", "run the command again", "binary")
            )
        except Failure as failure:
            problems += failure.problems
        finally:
            draft.unlink(missing_ok=True)
    raise Failure(*problems)
