"""A service that s3fleet did not install. The host code's unmanaged.py gathers these facts."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class UnmanagedProcess:
    argv: tuple[str, ...] = field(repr=False)
    environ: Mapping[str, str] = field(repr=False)
    sha256: str
    user: str | None  # None when its id has no name
    group: str | None
    pid: int = 0
    program: str = ""
    program_replaced: bool = False  # the file is no longer what runs
    cwd: str = "/"
    home: str = "/"
    umask: str = "0022"
    ports: tuple[int, ...] = ()  # that it listens on
    contained: bool = False  # it has another root folder or network than the host


@dataclass(frozen=True)
class UnmanagedUnit:
    name: str
    properties: Mapping[str, str] = field(default_factory=dict)  # as `systemctl show` prints them
    processes: tuple[UnmanagedProcess, ...] = ()  # those that listen
    programs: tuple[str, ...] = ()  # the names of all that it runs
    edited: tuple[str, ...] = ()  # variables that the unit's files now set otherwise
    hooks: tuple[str, ...] = ()  # such as ExecStartPre
    folders: tuple[str, ...] = ()  # that its files name


@dataclass(frozen=True)
class UnmanagedFile:
    """A file or folder, as the process sees it."""

    text: str = field(default="", repr=False)
    children: tuple[str, ...] = ()
    newer: bool = False  # than the process
    private: bool = False  # the host has something else at this path


class Unread(Exception):
    """The decision needs these files of the host's: fetch them, then decide again."""

    def __init__(self, *paths: str) -> None:
        self.paths = paths


class UnmanagedFiles(dict[str, UnmanagedFile | None]):
    """The files fetched so far. None stands for one that does not exist."""

    def need(self, *paths: str) -> None:
        if unread := [path for path in paths if path not in self]:
            raise Unread(*unread)

    def __missing__(self, path: str) -> UnmanagedFile | None:
        raise Unread(path)

    def text(self, path: str) -> str:
        found = self[path]
        return found.text if found else ""
