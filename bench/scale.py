"""One measurement on a large fleet that exists only on paper.

    python -m bench.scale validate|plan TENANTS HOSTS

`validate` is the whole command. `plan` goes from the files to each tenant's steps: see recorded.py.
Either runs in a fresh process, whose wall time, CPU time and peak memory are printed as JSON.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RACK = 10  # hosts
_HEAD = """\
version: 1
name: scale
inventory: hosts.ini
defaults:
  binary: {path: ./minio}
tools:
  caddy: {path: ./caddy}
tenants:
"""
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


def write_fleet(folder: Path, tenants: int, hosts: int) -> None:
    lines = []
    for number in range(hosts):
        lines += [f"[rack{number // RACK}]"] * (number % RACK == 0)
        lines.append(f"node{number} ansible_host=127.1.{number // 250}.{number % 250 + 1}")
    (folder / "hosts.ini").write_text("\n".join(lines) + "\n")
    (folder / "fleet.yml").write_text(_HEAD + "".join(_tenant(n, hosts) for n in range(tenants)))
    for program in ("minio", "caddy"):
        (folder / program).write_text(f"#!/bin/sh\n# {program}\n")  # pinned, never started
        (folder / program).chmod(0o755)


def _run(folder: Path, *arguments: str) -> dict[str, float]:
    """This process stays small, because a child's peak memory starts at its parent's."""
    environment = {**os.environ, "S3FLEET_PASSPHRASE": "scale", "XDG_CACHE_HOME": str(folder / "cache")}
    began = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-m", *arguments],
        cwd=Path(__file__).parents[1],
        env=environment,
        stdout=subprocess.DEVNULL,
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"`python -m {' '.join(arguments)}` failed")
    return {
        "seconds": round(time.perf_counter() - began, 3),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 3),
        "peak_rss_mb": round(usage.ru_maxrss * 1024 / 1e6, 1),
    }


def measure(work: str, tenants: int, hosts: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="s3fleet-scale-") as name:
        folder = Path(name)
        write_fleet(folder, tenants, hosts)
        if work == "validate":
            return _run(folder, "orchestrator", "validate", "-f", str(folder / "fleet.yml"))
        _run(folder, "bench.recorded", "record", name)
        return _run(folder, "bench.recorded", "replan", name)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__.partition("\n")[0])
    parser.add_argument("work", choices=("validate", "plan"))
    parser.add_argument("tenants", type=int)
    parser.add_argument("hosts", type=int, help="4 or more")
    asked = parser.parse_args()
    print(json.dumps(vars(asked) | measure(asked.work, asked.tenants, asked.hosts)))


if __name__ == "__main__":
    main()
