"""`backup` and `restore` beside `rclone copy -M`, between local MinIO tenants, and unchanged runs."""

import io
import os
import sys
import tarfile
from pathlib import Path
from typing import Any

from bench import migration
from bench.rows import UNCHANGED
from bench.running import Figures, Invalid
from orchestrator.model import DEFAULT_FORKS
from tests import backups

helpers: Any = backups  # the tests' helpers have no annotations
SMALL, _AT_ONCE = 5000, 2500


def _fill(s3: Any, bucket: str, numbers: range, size: int) -> None:
    """MinIO unpacks an archive several times as fast as it takes single uploads."""
    for first in numbers[::_AT_ONCE]:
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
            for number in range(first, min(first + _AT_ONCE, numbers.stop)):
                member = tarfile.TarInfo(f"{number % 100}/{number}")
                member.size = size
                archive.addfile(member, io.BytesIO(os.urandom(size)))
        s3.put_object(
            Bucket=bucket, Key="all.tar", Body=packed.getvalue(), Metadata={"snowball-auto-extract": "true"}
        )


class _Bench:
    def __init__(self, project: Any) -> None:
        self.project, self.figures = project, Figures()
        self.keys = {name: project.credentials(name) for name in project.tenants}
        self.s3 = {
            name: helpers.s3_client(keys, read_timeout=300, request_checksum_calculation="when_required")
            for name, keys in self.keys.items()
        }

    def note(self, name: str, found: dict[str, float]) -> None:
        self.figures[name] = [found["copy_seconds"]]
        print(f"backup: {name}: {found}", file=sys.stderr)
        os.sync()

    def s3fleet(self, name: str, *words: str) -> None:
        found = migration.measure([self.project.program, *words], self.project.folder, self.project.env)[0]
        self.figures["MB"] = [max([found["peak_rss_mb"], *self.figures.get("MB", ())])]
        self.note(name, found)

    def rclone(self, name: str, *words: str) -> None:
        self.note(name, migration.run_rclone(self.project, self.keys, *words))

    def copies(self, kind: str) -> None:
        for side in ("source", "target"):
            self.s3[side].create_bucket(Bucket=kind if side == "source" else f"{kind}-plain")
        if kind == "small":
            _fill(self.s3["source"], kind, range(SMALL), migration.SMALL_SIZE)
        else:
            migration.fill(migration.Bucket(self.keys["source"], kind), kind)
        os.sync()
        copy = ("copy", "-M", f"--transfers={DEFAULT_FORKS}", f"--checkers={DEFAULT_FORKS}")
        self.rclone(f"{kind}, rclone out", *copy, f"source:{kind}", f"store:plain/{kind}")
        self.s3fleet(f"{kind}, backup", "backup", "source")
        self.rclone(f"{kind}, rclone back", *copy, f"store:plain/{kind}", f"target:{kind}-plain")
        self.s3fleet(f"{kind}, restore", "restore", "target", "--from", "source", "--bucket", kind, "--yes")
        sizes = (migration.listing(migration.Bucket(self.keys[side], kind)) for side in ("source", "target"))
        if next(sizes) != next(sizes):
            raise Invalid(f"the {kind} objects did not come back")

    def unchanged(self) -> None:
        self.s3["many"].create_bucket(Bucket="many")
        for had, count in zip((0, *UNCHANGED), UNCHANGED, strict=False):
            _fill(self.s3["many"], "many", range(had, count), 100)
            self.s3fleet(f"{count:,}, first", "backup", "many")
            self.rclone(f"{count:,}, listing", "size", "--fast-list", "--s3-versions", "many:many")
            self.s3fleet(f"{count:,}, unchanged", "backup", "many")


def measure(folder: Path) -> Figures:
    with migration.LocalProject(folder, "27340-27349", "store", tools=helpers.tools()) as project:
        project.spec["defaults"]["durability"] = "relaxed"
        project.tenants["store"]["buckets"] = {"vault": {}, "plain": {}}
        project.deploy()
        helpers.bucket_store(project, "vault", project.credentials("store"), "vault")
        project.spec["backup_stores"]["disk"] = {"host": "localhost", "path": str(folder / "disk")}
        project.tenants.update(source={"backup": {"to": "vault"}}, many={"backup": {"to": "disk"}}, target={})
        project.deploy()
        bench = _Bench(project)
        for kind in ("large", "small"):
            bench.copies(kind)
        bench.unchanged()
        return bench.figures
