"""Work that a plan will need, begun while the inventory and the hosts are being read.

Each result is cached where it is made. A fault is dropped here, and met again where it is reported.
"""

import os
from collections.abc import Collection
from functools import partial

from orchestrator.binaries.cache import Cache
from orchestrator.run import Fleet
from orchestrator.templating import compile_ahead
from orchestrator.threads import in_background, in_parallel


def get_a_head_start(fleet: Fleet, names: Collection[str]) -> None:
    tenants = [fleet.spec.tenants[name] for name in names if name in fleet.spec.tenants]
    local_files = {
        fleet.spec.resolve(tenant.binary.location)
        for tenant in tenants
        if tenant.binary.kind == "path" and not tenant.kubernetes
    }
    for path in filter(os.path.isfile, local_files):
        in_background(partial(Cache(path.name).identify, path))
    if fleet.store.has_passphrase_at_hand():
        in_background(lambda: in_parallel(fleet.store.load, names, os.cpu_count() or 1))
    in_background(partial(compile_ahead, "systemd/service.j2", "systemd/env.j2"))
