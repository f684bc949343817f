"""`migrate` beside `rclone copy -M`, from a local MinIO tenant to a local Garage tenant.

Prints one JSON object. Progress goes to standard error.
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from orchestrator.model import DEFAULT_FORKS, Json
from tests import awkward_objects, binaries, driver

# The tests' helpers have no annotations.
Bucket: Any = awkward_objects.Bucket
LocalProject: Any = driver.LocalProject
garage: Any = binaries.garage
rclone: Any = binaries.rclone

Figures = dict[str, float]

SMALL, SMALL_SIZE = 1000, 4096
LARGE, LARGE_PARTS = 4, [16 << 20] * 8


def fill(bucket: Any, kind: str) -> None:
    def put(number: int) -> None:
        metadata = {"Content-Type": "text/plain", "x-amz-meta-number": str(number)}
        seed = f"{bucket.name} {number}"  # Garage stores equal blocks once, so no run may repeat another's
        if kind == "small":
            bucket.put(f"{number % 20}/{number}", random.Random(seed).randbytes(SMALL_SIZE), metadata)
        else:
            bucket.put_parts(str(number), LARGE_PARTS, metadata, seed=seed)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(put, range(SMALL if kind == "small" else LARGE)))


def listing(bucket: Any) -> dict[str, int]:
    pages = bucket.s3.get_paginator("list_objects_v2").paginate(Bucket=bucket.name)
    return {item["Key"]: item["Size"] for page in pages for item in page.get("Contents", ())}


def measure(command: list[Any], folder: Path, environment: dict[str, str]) -> tuple[Figures, str]:
    """Returns the figures and the output."""
    peak = folder / "peak"
    # A child's peak RSS starts at its parent's, so a small process has to stand between.
    launcher = (
        "import resource, subprocess, sys, time\n"
        "began = time.monotonic()\n"
        "code = subprocess.call(sys.argv[2:])\n"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN)\n"
        "figures = time.monotonic() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6\n"
        "print(*figures, file=open(sys.argv[1], 'w'), flush=True)\n"
        "sys.exit(code)"
    )
    done = subprocess.run(
        [sys.executable, "-c", launcher, peak, *command],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stderr}")
    seconds, cpu, rss = map(float, peak.read_text().split())
    return {"copy_seconds": seconds, "cpu_seconds": cpu, "peak_rss_mb": rss}, done.stdout


def with_migrate(project: Any, keys: Json, bucket: str) -> Figures:
    command = [project.program, "migrate", "old", "new", "--bucket", bucket, "--yes", "--json"]
    figures, out = measure(command, project.folder, project.env)
    verify = json.loads(out)["tenants"]["new"]["seconds"]["verify"]
    # Start-up and the examination count as copying. CPU time and memory are the whole command's.
    return {**figures, "copy_seconds": figures["copy_seconds"] - verify, "verify_seconds": verify}


def with_rclone(project: Any, keys: Json, bucket: str) -> Figures:
    words = ["copy", "-M", f"old:{bucket}", f"new:{bucket}"]
    words += [f"--transfers={DEFAULT_FORKS}", f"--checkers={DEFAULT_FORKS}"]
    words += ["--s3-upload-cutoff=16M", "--s3-chunk-size=16M"]  # or it would send no parts side by side
    return run_rclone(project, keys, *words)


def run_rclone(project: Any, keys: Json, *words: str) -> Figures:
    """Each tenant is a remote."""
    command, environment = [rclone(), *words], {"RCLONE_CONFIG": str(project.folder / "no-rclone.conf")}
    for name, found in keys.items():
        settings = {
            "TYPE": "s3",
            "PROVIDER": "Other" if project.tenants[name].get("engine") else "Minio",
            "ENDPOINT": found["endpoint"],
            "REGION": found["region"],
            "ACCESS_KEY_ID": found["access_key"],
            "SECRET_ACCESS_KEY": found["secret_key"],
        }
        environment |= {f"RCLONE_CONFIG_{name.upper()}_{key}": value for key, value in settings.items()}
        command.append(f"--ca-cert={found['ca_bundle']}")
    return measure(command, project.folder, environment)[0]


def summary(runs: list[Figures]) -> Json:
    columns = {name: [run[name] for run in runs] for name in runs[0]}
    return {
        name: {
            "median": round(statistics.median(got), 2),
            "min": round(min(got), 2),
            "max": round(max(got), 2),
        }
        for name, got in columns.items()
    }


def compare(project: Any, keys: Json, kind: str, repeats: int) -> Json:
    tools = {"migrate": with_migrate, "rclone": with_rclone}
    runs: dict[str, list[Figures]] = {tool: [] for tool in tools}
    for repeat in range(repeats):
        for tool in sorted(tools, reverse=bool(repeat % 2)):
            source = Bucket(keys["old"], f"{kind}-{repeat}-{tool}").create()
            fill(source, kind)
            os.sync()
            runs[tool].append(tools[tool](project, keys, source.name))
            print(kind, tool, {k: round(v, 2) for k, v in runs[tool][-1].items()}, file=sys.stderr)
            copy, sizes = Bucket(keys["new"], source.name), listing(source)
            if listing(copy) != sizes:
                sys.exit(f"{tool} did not copy every {kind} object")
    figures = {tool: summary(found) for tool, found in runs.items()}
    ours, theirs = (figures[tool]["copy_seconds"]["median"] for tool in tools)
    return {"objects": len(sizes), "bytes": sum(sizes.values()), **figures, "ratio": round(ours / theirs, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    for name in [name for name in os.environ if name.startswith(("AWS_", "RCLONE_"))]:
        del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    began = time.monotonic()
    with (
        tempfile.TemporaryDirectory(dir="/var/tmp") as folder,
        LocalProject(Path(folder), "27330-27339", "old") as project,
    ):
        project.tenants["new"] = {"engine": "garage", "binary": {"path": str(garage())}}
        project.deploy()
        keys = {name: project.credentials(name) for name in project.tenants}
        figures = {kind: compare(project, keys, kind, repeats) for kind in ("small", "large")}
    about = {"repeats": repeats, "concurrency": DEFAULT_FORKS, "seconds": round(time.monotonic() - began)}
    print(json.dumps({**about, **figures}, indent=2))


if __name__ == "__main__":
    main()
