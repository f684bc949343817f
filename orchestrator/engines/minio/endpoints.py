"""MinIO's endpoint arguments: reading them as it does, and writing an adopted tenant's as they were."""

import itertools
import math
import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

from orchestrator.engines.minio import erasure
from orchestrator.model.errors import Refusal
from orchestrator.model.generation import Instance
from orchestrator.model.layout import Pool
from orchestrator.model.spec import Tenant

FIRST_WITH_POOL_FILE = "2023-12-09"
FIRST_WITH_POOL_FILE_V2 = "2024-05-07"
# pool.bin remembers each pool's argument. At first the server would not start with any other, then it
# allowed another scheme, and since then it rewrites the file, forgetting only the state of a drain.
_FIRST_WITH_POOL_BIN = "2022-01-25"
FIRST_WITH_FREE_SCHEME = "2022-04-29"
FIRST_WITH_FREE_ARGUMENTS = "2022-11-17"
SET_SIZE = "MINIO_ERASURE_SET_DRIVE_COUNT"
_RANGE = re.compile(r"\{([0-9]{1,9})\.\.\.([0-9]{1,9})\}")
_MOST_DRIVES = 100_000


class Drive(NamedTuple):
    name: str | None  # of its host; None for a bare path
    port: int | None
    path: str


def holds_arguments(release: str | None, until: str) -> bool:
    return _FIRST_WITH_POOL_BIN <= (release or "") < until


def has_ellipsis(argument: str) -> bool:
    return "..." in argument or ("{" in argument and "}" in argument)


def expand(argument: str) -> list[str]:
    """The first range turns fastest, and a padded one is as wide as its end."""
    parts = _RANGE.split(argument)
    texts, ends = parts[::3], list(zip(parts[1::3], parts[2::3], strict=True))
    count = math.prod(max(0, int(last) - int(first) + 1) for first, last in ends)
    if any(map(has_ellipsis, texts)) or not 0 < count <= _MOST_DRIVES:
        raise ValueError("only rising ranges of decimal numbers are understood")
    runs = []
    for first, last in reversed(ends):
        padded = (first.startswith("0") and len(first) > 1) or last.startswith("0")
        runs.append([str(n).zfill(len(last) * padded) for n in range(int(first), int(last) + 1)])
    return [
        "".join(text + number for text, number in zip(texts, (*reversed(numbers), ""), strict=True))
        for numbers in itertools.product(*runs)
    ]


def is_url(argument: str) -> bool:
    return bool(re.match("https?://", argument, re.IGNORECASE))


def drives_of(arguments: Sequence[str]) -> list[Drive]:
    drives = []
    for endpoint in (endpoint for argument in arguments for endpoint in expand(argument)):
        url = urlsplit(endpoint) if is_url(endpoint) else None
        path = "/" + posixpath.normpath(unquote(url.path) if url else endpoint).lstrip("/")
        drives.append(Drive(url.hostname, url.port, path) if url else Drive(None, None, path))
    return drives


def _says_it(instance: Instance, pool: Pool) -> bool:
    """Whether the pool's old arguments still name its drives: a host, address or port may have changed."""
    found, port = drives_of(pool.arguments), instance.layout.ports["s3"]
    lone = instance.layout.topology == "standalone"
    return len(found) == pool.drive_count and all(
        drive.path == path
        and drive.port in (None, port)
        and (lone or drive.name == instance.addresses[host].lower())
        for drive, (host, path) in zip(found, pool.drives, strict=True)
    )


def adopted_arguments(instance: Instance, release: str | None) -> tuple[str, ...] | None:
    """None when the pools go in a file. Whatever the form, each drive keeps its place in the order."""
    layout = instance.layout
    if all(_says_it(instance, pool) for pool in layout.pools):
        return tuple(argument for pool in layout.pools for argument in pool.arguments)
    sizes = {pool.set_size for pool in layout.pools}
    usual_sizes = all(pool.set_size == erasure.set_size(pool.drive_count) for pool in layout.pools)
    fix = "undo that change, deploy a later `binary`, then make it again"
    if held := holds_arguments(release, until=FIRST_WITH_FREE_ARGUMENTS):
        fault = f"releases before {FIRST_WITH_FREE_ARGUMENTS} do not start once a pool's endpoints differ"
    elif any(pool.order for pool in layout.pools):
        fault = "its drives were listed in an order that MinIO accepts only for a single pool"
        fix = "remove the new pool; to grow, deploy a larger tenant and `s3fleet migrate` to it"
    elif release and release < FIRST_WITH_POOL_FILE:
        fault = f"releases before {FIRST_WITH_POOL_FILE} cannot read pools from a file"
    elif release and release < FIRST_WITH_POOL_FILE_V2 and len(sizes) > 1 and not usual_sizes:
        fault = f"releases before {FIRST_WITH_POOL_FILE_V2} cannot be told each pool's set size"
    else:
        return None
    if held or len(layout.pools) > 1:
        problem = f"the endpoints of {instance.tenant.name} cannot change like this: {fault}"
        raise Refusal.at(instance.tenant.where("pools"), problem, fix, "unsupported")
    if layout.topology == "standalone":
        return layout.pools[0].directories
    return tuple(instance.endpoint(host).url + quote(path) for host, path in layout.pools[0].drives)


def takes_any_region(instance: Instance) -> bool:
    """It had no region, and naming one would turn away the clients that sign for another."""
    origin = instance.layout.origin
    return bool(origin and origin.any_region and instance.tenant.region == Tenant.region)


def adopted_environment(instance: Instance, release: str | None) -> dict[str, str]:
    """The server would otherwise choose a set size by the form of its arguments."""
    sizes = {pool.set_size for pool in instance.layout.pools}
    env = {SET_SIZE: str(min(sizes))} if len(sizes) == 1 and sizes != {1} else {}
    if instance.tenant.shared_drives and release and release < "2024":
        env["MINIO_ROOTDISK_THRESHOLD_SIZE"] = "1B"  # its earlier name
    if release and release < "2022" and not takes_any_region(instance):
        env["MINIO_REGION_NAME"] = instance.tenant.region  # likewise
    return env
