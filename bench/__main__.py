"""Runs s3fleet beside its baselines and prints a Markdown table. Progress goes to standard error."""

import argparse
import json
import os
import platform
import signal
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from statistics import median

from bench import report, trials
from bench.rows import DURABILITY, EDGE, ROWS, STORAGE, THROUGHPUT, Trial
from bench.running import ROOT, Figures, Invalid, Programs, output

_MINIO, _MC, _CADDY, _GARAGE = "2025.01.20", "2025.08.13", "2.11.2", "2.2.0"
_NAMES = list(dict.fromkeys(row.name for row in ROWS))
_COMPILE = """
import compileall, sys, orchestrator, orchestrator.resources
for folder in (*orchestrator.__path__, orchestrator.resources.PLAYBOOKS, *sys.argv[1:]):
    compileall.compile_dir(folder, quiet=2)
"""


def _holding(inside: str) -> Callable[[str], str]:
    def folder(text: str) -> str:
        path = Path(text).expanduser().resolve()
        if not (path / inside).exists():
            raise argparse.ArgumentTypeError(f"{text} has no {inside}")
        return str(path)

    return folder


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help=f"default: all of {', '.join(_NAMES)}")
    add("--repeats", type=int, default=3, metavar="N", help="default: 3")
    add("--peer", type=_holding("tasks/install_server.yml"), metavar="DIR", help="ansible-role-minio")
    add("--mitogen", type=_holding("ansible_mitogen"), metavar="DIR", help="Mitogen, for the peer")
    add("--checkout", type=_holding(".venv/bin/s3fleet"), metavar="DIR", help="measure its s3fleet instead")
    add("--json", type=Path, metavar="FILE", help="also write every figure there")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.rows if name not in _NAMES]:
        parser.error(f"no row is named {unknown[0]}; choose from {', '.join(_NAMES)}")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    if arguments.mitogen and not arguments.peer:
        parser.error("--mitogen runs the peer, so give --peer too")
    if arguments.json and (arguments.json.is_dir() or not os.access(arguments.json.parent, os.W_OK)):
        parser.error(f"cannot write {arguments.json}")
    return arguments


def _download(package: str, executable: str, version: str) -> str:
    from orchestrator.binaries import Binaries
    from orchestrator.model.errors import FleetError
    from orchestrator.model.spec import BinarySource

    binaries, source = Binaries(ROOT, package, executable), BinarySource("conda", version)
    try:
        return str(binaries.fetch(source, binaries.resolve(source, platform.machine(), pinned=None)))
    except FleetError as error:
        sys.exit(f"bench: {error}")


def _prepared(programs: Programs, wanted: Collection[Trial]) -> Programs:
    """With every download and compilation done."""
    others = filter(None, [ROOT / "bench", programs.mitogen])
    output([programs.python, "-I", "-c", _COMPILE, *others])
    on_lab = any(map(trials.needs_lab, wanted))
    if not on_lab and {THROUGHPUT, EDGE}.isdisjoint(wanted):
        return programs
    if on_lab and os.geteuid():
        sys.exit(
            "bench: the lab needs root; the rows help, scale, throughput, edge, migration and backup do not"
        )
    minio = _download("minio-server", "minio", _MINIO)
    mc = _download("minio-client", "mc", _MC) if programs.peer else ""
    garage = _download("garage", "garage", _GARAGE) if {DURABILITY, STORAGE} & set(wanted) else ""
    return replace(programs, minio=minio, mc=mc, garage=garage, caddy=_download("caddy", "caddy", _CADDY))


def main() -> int:
    arguments = _arguments()
    for ending in (signal.SIGINT, signal.SIGTERM):  # so that the lab comes down, in a background job too
        signal.signal(ending, signal.default_int_handler)
    scripts = Path(arguments.checkout, ".venv/bin") if arguments.checkout else Path(sys.executable).parent
    programs = Programs(str(scripts / "s3fleet"), peer=arguments.peer or "", mitogen=arguments.mitogen or "")
    rows = [row for row in ROWS if row.name in (arguments.rows or _NAMES)]
    wanted = trials.needed(rows, programs)
    programs = _prepared(programs, wanted)

    results: dict[Trial, Figures] = {}
    failures: dict[Trial, str] = {}
    began, code = time.monotonic(), 0
    try:
        for trial in trials.schedule(wanted, arguments.repeats):
            try:
                figures = trials.run(trial, wanted[trial], programs, arguments.repeats)
                news = "; ".join(f"{name} {median(values):.2f}" for name, values in figures.items())
            except Invalid as error:
                figures, code = {}, 1
                news = failures[trial] = f"FAILED: {error}"
            for name, values in figures.items():
                results.setdefault(trial, {}).setdefault(name, []).extend(values)
            print(f"[{time.monotonic() - began:4.0f} s] {trial}: {news}", file=sys.stderr)
    except KeyboardInterrupt:  # what was measured so far is still worth printing
        code = 130

    if arguments.json:
        raw = {
            "machine": report.machine(),
            "figures": {str(trial): figures for trial, figures in results.items()},
            "failures": {str(trial): text for trial, text in failures.items()},
        }
        arguments.json.write_text(json.dumps(raw, indent=2) + "\n")
    notes = [*report.notes(results), f"Repeats: {arguments.repeats}. Machine: {report.machine()}."]
    sys.stdout.write("\n".join([report.table(rows, results, failures), "", *notes, ""]))
    return code


if __name__ == "__main__":
    sys.exit(main())
