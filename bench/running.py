"""Runs and times other programs, each in the same plain environment."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Figures = dict[str, list[float]]


class Invalid(Exception):
    """A run that must not count."""


@dataclass(frozen=True)
class Programs:
    """What is measured, all of it on disk before any clock starts."""

    s3fleet: str
    minio: str = ""
    mc: str = ""
    peer: str = ""
    mitogen: str = ""
    caddy: str = ""
    garage: str = ""

    @property
    def python(self) -> str:
        """The interpreter of s3fleet's own virtual environment."""
        return str(Path(self.s3fleet).with_name("python"))


def plain_environment(home: Path) -> dict[str, str]:
    """Without the user's settings, proxies and caches, and with bytecode kept as an installed copy has it."""
    kept = {name: value for name, value in os.environ.items() if name == "PATH" or name.startswith("LAB_")}
    off = {"MINIO_UPDATE": "off", "AWS_EC2_METADATA_DISABLED": "true"}
    return kept | off | {"HOME": str(home), "LANG": "C.UTF-8"}


def timed(
    argv: Sequence[object], folder: Path = ROOT, env: Mapping[str, str] | None = None, code: int = 0
) -> tuple[float, str]:
    """The whole process's wall seconds, and what it printed. It must exit with `code`."""
    words = list(map(str, argv))
    began = time.perf_counter()
    pipes: dict[str, Any] = {
        "stdin": subprocess.DEVNULL,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.PIPE,
    }
    with subprocess.Popen(words, cwd=folder, env=env, text=True, process_group=0, **pipes) as process:
        try:
            out, err = process.communicate()
        except KeyboardInterrupt:  # passed on as Ctrl-C, since a killed child would leave its servers running
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
            process.communicate()
            raise
    seconds = time.perf_counter() - began
    if process.returncode != code:
        said = f"{out[-1500:]}{err[-1500:]}".rstrip()
        raise Invalid(f"{Path(words[0]).name} exited with {process.returncode}:\n{said}")
    return seconds, out


def output(argv: Sequence[object], folder: Path = ROOT, env: Mapping[str, str] | None = None) -> str:
    return timed(argv, folder, env)[1]
