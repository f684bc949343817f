"""A rolling restart of a tenant with a few objects, and then of the same tenant with many."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import lab, serving
from bench.running import Figures, Invalid, Programs, output
from bench.serving import BUCKET
from bench.sides import S3fleet

_FOLDERS = 100
# A roll reads whatever was written in the half minute before it, which here would be most of the objects.
_REST_SECONDS = 35
# Uploads would take half an hour. An object's files do not hold its name, and the tenant has one erasure set.
_COPY = """
import glob, os
for bucket in glob.glob("/disk*/data/*/{bucket}"):
    owner = os.stat(bucket)
    os.setegid(owner.st_gid), os.seteuid(owner.st_uid)
    content = open(bucket + "/original/xl.meta", "rb").read()
    for number in range({count}):
        folder = "%s/%d/%d" % (bucket, number % {folders}, number)
        os.makedirs(folder)
        with open(folder + "/xl.meta", "wb") as file:
            file.write(content)
    os.seteuid(0)
os.sync()
"""


def _fill(fleet: S3fleet, count: int) -> None:
    s3, body = fleet.nodes[0].client(), os.urandom(4 << 10)
    s3.put_object(Bucket=BUCKET, Key="original", Body=body)
    script = _COPY.format(bucket=BUCKET, count=count, folders=_FOLDERS)

    def copy_on(host: str) -> None:
        output(["ssh", "-F", lab.STATE / "ssh_config", host, f"sudo python3 -c '{script}'"])

    with ThreadPoolExecutor() as pool:
        list(pool.map(copy_on, fleet.hosts))
    for number in (count - 1, *random.sample(range(count), 20)):
        if s3.get_object(Bucket=BUCKET, Key=f"{number % _FOLDERS}/{number}")["Body"].read() != body:
            raise Invalid("a copied object came back changed")


def _roll(fleet: S3fleet) -> float:
    seconds, tenants = fleet.run("restart", *fleet.tenants, "--yes")
    if any(entry["result"] != "done" for entry in tenants.values()):
        raise Invalid("the tenant was not restarted")
    serving.check(fleet.nodes)
    return seconds


def measure(programs: Programs, folder: Path, hosts: int, objects: int) -> Figures:
    fleet = S3fleet(programs, folder, hosts, 1)
    fleet.deploy(changes=True)
    time.sleep(_REST_SECONDS)  # or the first roll alone would wait for the nodes to find each other
    figures = {"nearly empty": [_roll(fleet)]}
    _fill(fleet, objects)
    time.sleep(_REST_SECONDS)
    return figures | {"full": [_roll(fleet)]}
