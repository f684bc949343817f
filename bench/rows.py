"""The table's rows: which figures each compares, and its target."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Trial:
    """One piece of work, on a fresh lab if it has hosts. Rows that need the same trial share it."""

    kind: str
    hosts: int = 0
    tenants: int = 0
    delay: int = 0  # milliseconds
    objects: int = 0

    def __str__(self) -> str:
        shape = f" {self.hosts}x{self.tenants}" if self.tenants else ""
        shape += f" of {self.objects:,}" if self.objects else ""
        return f"{self.kind}{shape}" + (f" +{self.delay} ms" if self.delay else "")


@dataclass(frozen=True)
class Figure:
    trial: Trial
    name: str
    label: str = ""


@dataclass(frozen=True)
class Row:
    name: str  # selects it, with others of that name
    work: str
    ours: Figure
    baseline: Figure | None
    # The limit is on: our time over theirs, their time over ours, our time less theirs, our rate over
    # theirs, or our own figure.
    target: Literal["as long", "as fast", "s more", "the rate", "under"]
    limit: float | None
    unit: str = "s"

    @property
    def figures(self) -> list[Figure]:
        return [self.ours, self.baseline] if self.baseline else [self.ours]


_LABELS = {"floor": "floor", "peer": "peer", "mitogen": "peer with Mitogen"}
_DELAY = 50
START, PLAN, THROUGHPUT = Trial("start"), Trial("plan", hosts=24), Trial("throughput")
MIGRATION, DURABILITY = Trial("migration"), Trial("durability", hosts=4)
EDGE, PUBLISHED = Trial("edge"), 1000
BACKUP, UNCHANGED = Trial("backup"), (10_000, 100_000)
ROLLS = {count: Trial("roll", hosts=4, objects=count) for count in (10_000, 100_000)}
DEAD_HOST, ONE_MORE = Trial("dead-host", hosts=4), Trial("one-more", hosts=21, tenants=60)
DEATHS = ("dropping packets", "hanging", "powered off")
WAYS_TO_ADD = ("deploy", "deploy -t")
STORAGE = Trial("storage", hosts=1)
STORAGE_SIDES = {"MinIO": ("size", "size-encryption", "encryption"), "Garage": ("size", "size-encryption")}
# The engine, its hosts and their drives. The lab's / is on ext4, and its other drives are XFS.
DURABLE_LAYOUTS = {
    "MinIO, one drive, ext4": ("minio", 1, "/data"),
    "MinIO, one drive, XFS": ("minio", 1, "/disk1/data"),
    "MinIO, 4 hosts of 4 drives, XFS": ("minio", 4, "/disk{1...4}/data"),
    "Garage, one drive, ext4": ("garage", 1, "/data"),
    "Garage, 3 hosts, XFS": ("garage", 3, "/disk1/data"),
}
WORKLOADS = {
    "GET 4 KiB": ("get_object", 4 << 10),
    "PUT 4 KiB": ("put_object", 4 << 10),
    "GET 4 MiB": ("get_object", 4 << 20),
    "PUT 4 MiB": ("put_object", 4 << 20),
}
# Each repeats its work within one lab, whose set-up takes longer than that work.
SHARING_A_LAB = (PLAN, DEAD_HOST, ONE_MORE)


def _deploy(name: str, run: str, side: str, limit: float | None, *shape: int) -> Row:
    ours, theirs = Trial("s3fleet", *shape), Trial(side, *shape)
    work = f"{'First deploy' if run == 'first' else 'No change'}, {ours.hosts} x {ours.tenants}"
    work += f", {ours.delay} ms away" if ours.delay else ""
    baseline = Figure(theirs, run, _LABELS[side])
    return Row(name, work, Figure(ours, run), baseline, "as long" if side == "floor" else "as fast", limit)


def _scale() -> list[Row]:
    def figure(kind: str, name: str = "seconds", label: str = "") -> Figure:
        return Figure(Trial(f"scale-{kind}", 200, 1000), name, label)

    small, old = (
        Figure(Trial("scale-validate", 20, 100), "seconds", "20 x 100"),
        figure("old-plan", label="129b447"),
    )
    return [
        Row("scale", "`validate`, 200 x 1,000", figure("validate"), small, "as long", 12),
        Row("scale", "Planning, 200 x 1,000", figure("plan"), old, "as fast", 3),
        Row(
            "scale", "Planning, 200 x 1,000, with no cached keys", figure("first-plan"), old, "as fast", None
        ),
        Row("scale", "Planning, 200 x 1,000: memory", figure("plan", "MB"), None, "under", 200, "MB"),
    ]


def _migration(objects: str) -> list[Row]:
    ours, theirs = Figure(MIGRATION, f"{objects}, migrate"), Figure(MIGRATION, f"{objects}, rclone", "rclone")
    work = f"`migrate`, {objects} objects"
    return [
        Row("migration", f"{work}: the copy", ours, theirs, "as long", 1.5),
        Row("migration", f"{work}: memory", Figure(MIGRATION, f"{objects}, MB"), None, "under", 300, "MB"),
    ]


def _backup(objects: str) -> list[Row]:
    def row(work: str, ours: str, theirs: str) -> Row:
        figures = (
            Figure(BACKUP, f"{objects}, {ours}"),
            Figure(BACKUP, f"{objects}, rclone {theirs}", "rclone"),
        )
        return Row("backup", f"{work}, {objects} objects", *figures, "as long", 1.5)

    return [
        row("A first `backup`", "backup", "out"),
        row("`restore`, with its reading back", "restore", "back"),
    ]


def _unchanged(count: int) -> Row:
    ours, listing = (
        Figure(BACKUP, f"{count:,}, unchanged"),
        Figure(BACKUP, f"{count:,}, listing", "a listing"),
    )
    return Row("backup", f"`backup` of {count:,} unchanged objects", ours, listing, "as long", None)


def _throughput(workload: str) -> Row:
    ours = Figure(THROUGHPUT, f"{workload}, s3fleet")
    theirs = Figure(THROUGHPUT, f"{workload}, bare", "bare MinIO")
    return Row("throughput", f"S3 {workload}", ours, theirs, "the rate", None, "/s")


def _edge(workload: str) -> Row:
    ours, theirs = Figure(EDGE, f"{workload}, edge"), Figure(EDGE, f"{workload}, port", "its own port")
    return Row("edge", f"Through the edge, {workload}", ours, theirs, "the rate", None, "/s")


def _cpu(workload: str) -> Row:
    ours = Figure(THROUGHPUT, f"{workload}, s3fleet CPU")
    theirs = Figure(THROUGHPUT, f"{workload}, bare CPU", "bare MinIO")
    return Row("throughput", f"S3 {workload}: CPU for each request", ours, theirs, "as long", None, "ms")


def _durability(layout: str) -> list[Row]:
    def figure(side: str, label: str = "") -> Figure:
        return Figure(DURABILITY, f"{layout}, {side}", label)

    others = [figure("relaxed", "relaxed"), *[figure("chattr", "`chattr +S`")] * layout.startswith("Garage")]
    work = f"PUT 4 KiB, {layout}"
    return [Row("durability", work, figure("strict"), other, "the rate", None, "/s") for other in others]


def _storage(engine: str, side: str, workload: str) -> Row:
    ours = Figure(STORAGE, f"{engine}, {workload}, {side}")
    plain = Figure(STORAGE, f"{engine}, {workload}, plain", "without")
    work = f"{engine} with `{side.replace('-', '` and `')}`, {workload}"
    return Row("storage", work, ours, plain, "the rate", None, "/s")


def _roll(count: int, limit: float) -> Row:
    ours, empty = Figure(ROLLS[count], "full"), Figure(ROLLS[count], "nearly empty", "nearly empty")
    return Row("roll", f"Rolling restart, {count:,} objects", ours, empty, "as long", limit)


def _dead_host(death: str, when: str) -> Row:
    ours, healthy = Figure(DEAD_HOST, f"{death}, {when}"), Figure(DEAD_HOST, "healthy", "healthy")
    return Row("dead-host", f"`status`, 4 x 1, a host {death}, {when}", ours, healthy, "s more", 5)


def _one_more(way: str) -> Row:
    empty = Figure(ONE_MORE, "empty", "to an empty fleet")
    return Row(
        "one-more", f"Adding a tenant to 20 x 60, `{way}`", Figure(ONE_MORE, way), empty, "as long", 1.5
    )


ROWS = [
    _deploy("first-4x1", "first", "floor", 1.6, 4, 1),
    _deploy("first-4x1", "first", "mitogen", 1.8, 4, 1),
    _deploy("plain-peer", "first", "peer", None, 4, 1),
    _deploy("first-4x3", "first", "floor", 1.4, 4, 3),
    _deploy("first-1x20", "first", "floor", 1.4, 1, 20),
    _deploy("again-4x1", "again", "mitogen", 15, 4, 1),
    _deploy("plain-peer", "again", "peer", None, 4, 1),
    Row(
        "again-1x20",
        "No change, 1 x 20",
        Figure(Trial("s3fleet", 1, 20), "again"),
        Figure(Trial("s3fleet", 1, 1), "again", "1 x 1"),
        "as long",
        1.5,
    ),
    _deploy("first-delayed", "first", "floor", 1.6, 4, 1, _DELAY),
    _deploy("first-delayed", "first", "mitogen", 1.8, 4, 1, _DELAY),
    _deploy("again-delayed", "again", "mitogen", 10, 4, 1, _DELAY),
    *(_dead_host(death, "at once") for death in DEATHS),
    _dead_host(DEATHS[-1], "later"),
    *map(_one_more, WAYS_TO_ADD),
    Row(
        "plan", "`plan`, 24 hosts", Figure(PLAN, "24 hosts"), Figure(PLAN, "4 hosts", "4 hosts"), "as long", 3
    ),
    _roll(10_000, 1.3),
    _roll(100_000, 1.5),
    *_scale(),
    Row(
        "help",
        "`--help`",
        Figure(START, "help"),
        Figure(START, "pass", "`python -c pass`"),
        "as long",
        10,
        "ms",
    ),
    *map(_throughput, WORKLOADS),
    *map(_cpu, WORKLOADS),
    *map(_edge, (*WORKLOADS, f"GET 4 KiB among {PUBLISHED:,}")),
    Row("edge", f"The edge with {PUBLISHED:,} tenants: a reload", Figure(EDGE, "reload"), None, "under", 15),
    Row(
        "edge", f"The edge with {PUBLISHED:,} tenants: memory", Figure(EDGE, "MB"), None, "under", 1000, "MB"
    ),
    *(row for layout in DURABLE_LAYOUTS for row in _durability(layout)),
    *(_storage(e, side, work) for e, sides in STORAGE_SIDES.items() for side in sides for work in WORKLOADS),
    *_migration("small"),
    *_migration("large"),
    *_backup("small"),
    *_backup("large"),
    *map(_unchanged, UNCHANGED),
    Row(
        "backup",
        "`backup` and `restore`: the largest process",
        Figure(BACKUP, "MB"),
        None,
        "under",
        300,
        "MB",
    ),
]
