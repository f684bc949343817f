"""One measurement on a large fleet that exists only on paper.

    python -m bench.scale validate|plan|first-plan|old-plan TENANTS HOSTS

`validate` is the whole command. `plan` goes from the files to each tenant's steps: see recorded.py.
`first-plan` does so before the vault's keys are cached, and `old-plan` is `plan` with the code of 129b447.
Each runs in a fresh process, whose wall time, CPU time and peak memory are printed as JSON.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from pathlib import Path

RACK = 10  # hosts
_OLD_COMMIT = "129b447"
# As the command line of either commit sets up and ends its process.
_RECORDED = """
import gc, os, runpy
gc.set_threshold(100_000)
runpy.run_module("bench.recorded", run_name="__main__")
os._exit(0)
"""
_HEAD = """\
version: 1
name: scale
inventory: hosts.ini
defaults:
  binary: {path: ./minio}
"""
_TOOLS = "tools: {caddy: {path: ./caddy}}\n"  # the old code has no front, and so no such key
_TENANT = """\
  tenant-{number}:
    topology: {topology}
    hosts: {hosts}
    drives: {drives}
    region: eu-west-1
    console: true
    env:
      MINIO_API_REQUESTS_MAX: {requests}
      GOGC: 80
    limits: {{memory: 2GiB, cpu: 1.5}}
    tls: {{names: [s3.tenant-{number}.example.com]}}
    buckets:
      logs: {{versioning: true, quota: 10GiB, expire_days: 30}}
      site: {{public_read: true}}
      records: {{object_lock: true}}
    users:
      app: {{read_write: [logs, site]}}
      audit: {{read: [logs, records]}}
"""


def _tenant(number: int, hosts: int) -> str:
    """Of five: one on four hosts with a gateway, two on a named host, two left to be placed in a rack."""
    first, kind = number // 5 % hosts, number % 5
    shape = {"topology": "standalone", "hosts": f"node{first}", "drives": "/disk{1...4}/data"}
    if kind == 0:
        nodes = ", ".join(f"node{(first + step) % hosts}" for step in range(4))
        shape |= {"topology": "distributed", "hosts": f"[{nodes}]"}
    elif kind > 2:
        shape |= {"hosts": f"rack{first // RACK}", "drives": "/disk1/data"}
    text = _TENANT.format(number=number, requests=100 + number, **shape)
    return text + (f"    gateway: {{hosts: node{first}}}\n" if kind == 0 else "")


def write_fleet(folder: Path, tenants: int, hosts: int, tools: str = _TOOLS) -> None:
    lines = []
    for number in range(hosts):
        lines += [f"[rack{number // RACK}]"] * (number % RACK == 0)
        lines.append(f"node{number} ansible_host=127.1.{number // 250}.{number % 250 + 1}")
    (folder / "hosts.ini").write_text("\n".join(lines) + "\n")
    entries = "".join(_tenant(number, hosts) for number in range(tenants))
    (folder / "fleet.yml").write_text(f"{_HEAD}{tools}tenants:\n{entries}")
    for program in ("minio", "caddy"):
        (folder / program).write_text(f"#!/bin/sh\n# {program}\n")  # pinned, never started
        (folder / program).chmod(0o755)


def _old_code(folder: Path) -> Path:
    """With its own recorded.py. It runs on this environment's Python and libraries."""
    argv, checkout = ["git", "archive", _OLD_COMMIT], Path(__file__).resolve().parent.parent
    archive = subprocess.run(argv, cwd=checkout, stdout=subprocess.PIPE, check=False)
    if archive.returncode:
        raise SystemExit(f"this needs a clone that has commit {_OLD_COMMIT}; try `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def _run(code: Path, folder: Path, *arguments: str) -> dict[str, float]:
    """This process stays small, because a child's peak memory starts at its parent's."""
    environment = {**os.environ, "S3FLEET_PASSPHRASE": "scale", "XDG_CACHE_HOME": str(folder / "cache")}
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, *arguments],
        cwd=code,
        env=environment,
        stdout=subprocess.DEVNULL,
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"`{' '.join(arguments[2:])}` failed")
    return {
        "seconds": round(time.perf_counter() - began, 3),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 3),
        "peak_rss_mb": round(usage.ru_maxrss * 1024 / 1e6, 1),
    }


def measure(work: str, tenants: int, hosts: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="s3fleet-scale-") as name:
        folder, is_old = Path(name), work == "old-plan"
        write_fleet(folder, tenants, hosts, "" if is_old else _TOOLS)
        code = _old_code(folder / "code") if is_old else Path(__file__).parents[1]
        if work == "validate":
            return _run(code, folder, "-m", "orchestrator", "validate", "-f", str(folder / "fleet.yml"))
        _run(code, folder, "-c", _RECORDED, "record", name)
        first = _run(code, folder, "-c", _RECORDED, "replan", name)
        return first if work == "first-plan" else _run(code, folder, "-c", _RECORDED, "replan", name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__.partition("\n")[0])
    parser.add_argument("work", choices=("validate", "plan", "first-plan", "old-plan"))
    parser.add_argument("tenants", type=int)
    parser.add_argument("hosts", type=int, help="4 or more")
    asked = parser.parse_args()
    print(json.dumps(vars(asked) | measure(asked.work, asked.tenants, asked.hosts)))


if __name__ == "__main__":
    main()
