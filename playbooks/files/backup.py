"""Starts a task of a tenant's backups. Its folder has the modules that resources.py lists."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FOLDER = Path(os.path.abspath(__file__)).parent
sys.path.insert(0, str(FOLDER))

from s3fleet_host import stored_keys  # noqa: E402
from s3fleet_host.site import Site  # noqa: E402

from orchestrator.backup.on_host import main  # noqa: E402


def search(directory: str) -> Iterator[tuple[str, Any]]:
    os.stat(f"{directory}/.minio.sys/format.json")  # an empty or unmounted drive proves nothing
    site, cursor = Site(""), ""
    while cursor is not None:
        request = {"bucket": "", "hidden_only": True, "limit": 5000, "seconds": 60}
        page = stored_keys.search(site, {**request, "after": {directory: cursor}})["drives"][directory]
        names, cursor = [name for name, _ in page["found"]], page["after"]
        copies = stored_keys.inspect(site, {"directories": [directory], "names": names})["drives"][directory]
        for name, versions in zip(names, copies):
            yield from ((name, version) for version in ([None] if versions is None else versions))


if __name__ == "__main__":
    sys.exit(main(FOLDER, search))
