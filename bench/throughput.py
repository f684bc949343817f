"""S3 requests a second: a deployed tenant against MinIO started by hand on the same host and drives.

Short bursts alternate between the two, so that whatever else the machine does hits both alike.
"""

from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from bench import floor, serving
from bench.load import Load
from bench.rows import WORKLOADS
from bench.running import Figures, Programs
from bench.serving import Node
from bench.sides import S3fleet

_ROUNDS = 20
_BURST_SECONDS = 0.2

# The tenant's own executable and certificate, with no unit, sandbox or account of its own.
_START_BY_HAND = """
pid=$(systemctl show --value -p MainPID s3fleet-bench.t{port}.service)
cp -rL "$(tr '\\0' '\\n' </proc/$pid/cmdline | grep -A1 -x -e --certs-dir | tail -1)" certs
export MINIO_ROOT_USER={keys.access} MINIO_ROOT_PASSWORD={keys.secret} MINIO_UPDATE=off MINIO_BROWSER=off
setsid --fork "$(readlink /proc/$pid/exe)" server --quiet --certs-dir certs --address :{other_port} \\
    '/disk{{1...4}}/by-hand' </dev/null >minio.log 2>&1
"""


def measure(programs: Programs, folder: Path) -> Figures:
    fleet = S3fleet(programs, folder, hosts=1, tenants=1)
    [tenant], [host], [(port, keys)] = fleet.tenants.values(), fleet.hosts, fleet.keys.items()
    tenant["drives"] = "/disk{1...4}/data"
    fleet.deploy(changes=True)
    script = _START_BY_HAND.format(port=port, other_port=port + 1, keys=keys)
    floor.ssh(host, "sudo sh -e", input=script.encode())
    nodes = {"s3fleet": fleet.nodes[0], "by hand": Node(f"https://{host}:{port + 1}", keys)}
    serving.check(list(nodes.values()), patience=60)

    figures: Figures = defaultdict(list)
    for workload, (operation, size) in WORKLOADS.items():
        with ExitStack() as stack:
            loads = [(side, stack.enter_context(Load(node, operation, size))) for side, node in nodes.items()]
            for _, load in loads:
                load.burst(_BURST_SECONDS)  # to warm up
            for _ in range(_ROUNDS):
                for side, load in loads:
                    rate, cores = load.burst(_BURST_SECONDS)
                    figures[f"{workload}, {side}"].append(rate)
                    figures[f"{workload}, client cores"].append(cores)
                loads.reverse()
    return figures
