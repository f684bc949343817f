"""S3 requests a second: a deployed tenant against MinIO started by hand on the same host and drives.

The load is curl with URLs signed beforehand, which leaves most of the CPU to the server. Short bursts
alternate between the two, so that whatever else the machine does hits both alike.
"""

import os
import resource
from collections import defaultdict
from pathlib import Path

from bench import floor, serving
from bench.rows import WORKLOADS
from bench.running import Figures, Invalid, Programs, timed
from bench.serving import Node
from bench.sides import S3fleet

_ROUNDS = 12
_BURST_SECONDS = 0.3
_CONNECTIONS = 8
_OBJECTS = 32

# The tenant's own executable and certificate, with no unit, sandbox or account of its own.
_START_BY_HAND = """
pid=$(systemctl show --value -p MainPID s3fleet-bench.t{port}.service)
cp -rL "$(tr '\\0' '\\n' </proc/$pid/cmdline | grep -A1 -x -e --certs-dir | tail -1)" certs
export MINIO_ROOT_USER={keys.access} MINIO_ROOT_PASSWORD={keys.secret} MINIO_UPDATE=off MINIO_BROWSER=off
setsid --fork "$(readlink /proc/$pid/exe)" server --quiet --certs-dir certs --address :{other_port} \\
    '/disk{{1...4}}/by-hand' </dev/null >minio.log 2>&1
"""


class _Load:
    def __init__(self, node: Node, folder: Path, operation: str, size: int) -> None:
        s3, self._folder = node.client(), folder
        body = folder / f"body-{size}"
        body.write_bytes(os.urandom(size))
        upload = f'upload-file = "{body}"\n' if operation == "put_object" else ""
        self._answer = f"200 {0 if upload else size}"
        self._requests = []
        for number in range(_OBJECTS):
            key = f"{operation}/{size}/{number}"
            if not upload:
                s3.put_object(Bucket=serving.BUCKET, Key=key, Body=body.read_bytes())
            url = s3.generate_presigned_url(operation, {"Bucket": serving.BUCKET, "Key": key})
            self._requests.append(f'url = "{url}"\noutput = "{os.devnull}"\n{upload}')

    def burst(self, count: int) -> tuple[float, float]:
        """Requests a second, and the cores that curl took."""
        (self._folder / "requests").write_text("".join(self._requests[n % _OBJECTS] for n in range(count)))
        curl = ["curl", "--disable", "--silent", "--insecure", "--http1.1", "--header", "Expect:"]
        curl += ["--parallel", "--parallel-immediate", "--parallel-max", str(_CONNECTIONS)]
        curl += ["--write-out", "%{http_code} %{size_download}\\n", "--config", "requests"]
        before = _children_cpu()
        seconds, answers = timed(curl, self._folder)
        if (good := answers.splitlines().count(self._answer)) != count:
            raise Invalid(f"only {good} of {count} requests succeeded")
        return count / seconds, (_children_cpu() - before) / seconds


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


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
        loads = [(side, _Load(node, folder, operation, size)) for side, node in nodes.items()]
        warm_rate = max(load.burst(2 * _OBJECTS)[0] for _, load in loads)
        count = max(_OBJECTS, round(warm_rate * _BURST_SECONDS))
        for _ in range(_ROUNDS):
            for side, load in loads:
                rate, cores = load.burst(count)
                figures[f"{workload}, {side}"].append(rate)
                figures["client cores"].append(cores)
            loads.reverse()
    return figures
