"""Chooses the trials that some rows need, orders them, and runs each."""

import json
import sys
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from bench import backup, edge, lab, throughput
from bench.rows import BACKUP, EDGE, MIGRATION, ONE_MORE, PLAN, SHARING_A_LAB, START, THROUGHPUT, Row, Trial
from bench.running import Figures, Invalid, Programs, output, plain_environment, timed

_STARTS = 20  # a repeat's worth: each takes only milliseconds


def needed(rows: Sequence[Row], programs: Programs) -> dict[Trial, set[str]]:
    """Each trial that can run, and the figures wanted of it."""
    absent = {"peer": not programs.peer, "mitogen": not (programs.peer and programs.mitogen)}
    wanted: dict[Trial, set[str]] = {}
    for figure in (figure for row in rows for figure in row.figures):
        if not absent.get(figure.trial.kind):
            wanted.setdefault(figure.trial, set()).add(figure.name)
    return wanted


def schedule(trials: Collection[Trial], repeats: int) -> Iterator[Trial]:
    """Every other pass runs backwards, so that no side always follows the same one."""
    # The peer without Mitogen is slow, and no target rests on it.
    repeated = [trial for trial in trials if trial not in SHARING_A_LAB and trial.kind != "peer"]
    yield from trials
    for number in range(1, repeats):
        yield from reversed(repeated) if number % 2 else repeated


def needs_lab(trial: Trial) -> bool:
    return bool(trial.hosts) and not trial.kind.startswith("scale-")


def _start_up(programs: Programs, home: Path) -> Figures:
    figures: Figures = {"help": [], "pass": []}
    env = plain_environment(home)
    for _ in range(_STARTS):
        figures["pass"].append(1000 * timed([programs.python, "-c", "pass"], home, env)[0])
        seconds, text = timed([programs.s3fleet, "--help"], home, env)
        if "deploy" not in text:
            raise Invalid("--help does not list the commands")
        figures["help"].append(1000 * seconds)
    return figures


def _scale(trial: Trial, programs: Programs, home: Path) -> Figures:
    argv = [
        programs.python,
        "-m",
        "bench.scale",
        trial.kind.removeprefix("scale-"),
        trial.tenants,
        trial.hosts,
    ]
    # Not from this folder, whose `orchestrator` would hide that of another checkout.
    answer = json.loads(output(argv, home, plain_environment(home)))
    return {"seconds": [answer["seconds"]], "MB": [answer["peak_rss_mb"]]}


def _migration(programs: Programs) -> Figures:
    answer = json.loads(output([programs.python, "-m", "bench.migration", "--repeats", 1]))
    figures = {}
    for objects in ("small", "large"):
        for tool in ("migrate", "rclone"):
            figures[f"{objects}, {tool}"] = [answer[objects][tool]["copy_seconds"]["median"]]
        figures[f"{objects}, MB"] = [answer[objects]["migrate"]["peak_rss_mb"]["max"]]
    return figures


def run(trial: Trial, wanted: set[str], programs: Programs, repeats: int) -> Figures:
    if trial == MIGRATION:
        return _migration(programs)
    if trial in (THROUGHPUT, EDGE, BACKUP):
        with tempfile.TemporaryDirectory(prefix="bench-", dir="/var/tmp") as folder:  # /tmp may be in memory
            if trial == BACKUP:
                return backup.measure(Path(folder))
            return (edge.measure if trial == EDGE else throughput.measure)(programs, Path(folder))
    with tempfile.TemporaryDirectory(prefix="bench-") as folder:
        home = Path(folder)
        (home / "bench").symlink_to(Path(__file__).resolve().parent)
        if trial == START:
            return _start_up(programs, home)
        if not needs_lab(trial):
            return _scale(trial, programs, home)
        request = {
            "trial": asdict(trial),
            "programs": asdict(programs),
            "wanted": [*wanted],
            "repeats": repeats,
        }
        with lab.fresh(trial.hosts, drives=0 if trial in (PLAN, ONE_MORE) else 4) as controller:
            argv = [*controller, sys.executable, "-m", "bench.on_lab", json.dumps(request)]
            figures: Figures = json.loads(output(argv, home, plain_environment(home)))
            return figures
