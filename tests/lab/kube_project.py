"""A project whose tenants run on the lab's cluster, and ways to look at them from the cluster's side."""

import contextlib
import hashlib
import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

import urllib3
from minio import MinioAdmin
from minio.credentials import StaticProvider

from tests.driver import Project, s3_client
from tests.lab.kube import NEW_IMAGE

_PROXIES = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")


def pool(servers=4, **more):
    return {"servers": servers, "size": "1Gi", **more}


def cloud(image=NEW_IMAGE, kubernetes=None, main=None, **more):
    settings = {"image": image, **(kubernetes or {})}
    keys = {"topology": "cloud-scale", "kubernetes": settings, "pools": {"main": main or pool()}}
    return {**keys, "accept_known_holes": True, **more}  # the lab's images are MinIO's


class KubeProject(Project):
    """s3fleet runs as `user`, never as the admin. Leaving the `with` block deletes the namespaces."""

    def __init__(self, kube, folder, name, user="deployer", **tenants):
        self.kube, self.name, self.far = kube, name, False
        super().__init__(folder, name, tenants=tenants)
        del self.spec["inventory"]
        self.save()
        self.env |= {"KUBECONFIG": str(kube.state / f"{user}.kubeconfig"), **dict.fromkeys(_PROXIES)}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kube.kubectl("delete", "namespace", "--wait=false", "-l", f"s3fleet/fleet={self.name}")

    def start(self, *arguments):
        return subprocess.Popen(
            [*self.kube.wrapper(self.far), self.program, *map(str, arguments)],
            cwd=self.folder,
            env={name: value for name, value in (os.environ | self.env).items() if value is not None},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, code=0):
        began = time.monotonic()
        result = super().run(*arguments, code=code)
        if arguments[0] != "credentials":  # pytest shows this when a test fails
            shown = result.err if "--json" in arguments else result.text
            took = f"exit {result.code}, {time.monotonic() - began:.1f} s"
            print(f"\n$ s3fleet {' '.join(map(str, arguments))}  # {took}\n{shown}", end="")
        return result

    def status(self, tenant):
        return self.run("status", "--json", "-t", tenant, code=None).json["tenants"][tenant]

    def kubectl(self, tenant, *arguments, **options):
        return self.kube.kubectl("-n", f"{self.name}-{tenant}", *arguments, **options)

    def objects(self, tenant, kinds):
        found = self.kube.get("-n", f"{self.name}-{tenant}", kinds)["items"]
        return {each["metadata"]["name"]: each for each in found}

    def pods(self, tenant):
        """What tells a pod's server from the next one, by the pod's name."""
        return {
            name: (
                pod["metadata"]["uid"],
                [c["restartCount"] for c in pod["status"].get("containerStatuses", ())],
            )
            for name, pod in self.objects(tenant, "pods").items()
        }

    def await_ready(self, tenant):
        self.kubectl(tenant, "wait", "--for=condition=Ready", "--timeout=120s", "pods", "--all")

    def environments(self, tenant):
        """Of the servers' processes, by pod."""
        return {env["HOSTNAME"]: env for env in self.processes(tenant).values()}

    def processes(self, tenant):
        """Each server's environment, by its process id on this machine."""
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                command = (process / "cmdline").read_bytes()
                if command.startswith(b"/usr/bin/minio\0") and f".{self.name}-{tenant}.".encode() in command:
                    text = (process / "environ").read_text()
                    env = dict(entry.split("=", 1) for entry in text.split("\0") if entry)
                    found[int(process.name)] = env
        return found

    def serving(self, tenant):
        """The pods that the Service sends clients to."""
        slices = self.objects(tenant, "endpointslices")
        listed = (each for name in slices if name.startswith("s3-") for each in slices[name]["endpoints"])
        return sorted(each["targetRef"]["name"] for each in listed if each["conditions"]["ready"])

    def copy_state_to(self, other):
        shutil.copy(self.folder / "fleet.lock", other.folder)
        shutil.copytree(self.folder / "fleet.secrets", other.folder / "fleet.secrets")

    def backend(self, tenant):
        """The erasure layout, as the server reports it."""
        keys = self.credentials(tenant)
        admin = MinioAdmin(
            endpoint=keys["endpoint"].removeprefix("https://"),
            credentials=StaticProvider(keys["access_key"], keys["secret_key"]),
            region=keys["region"],
            http_client=urllib3.PoolManager(ca_certs=keys["ca_bundle"]),
        )
        return json.loads(admin.info())["backend"]

    def client(self, tenant, *arguments):
        """Through the Service, and with retries: its proxies learn of a pod's end a moment late."""
        retries = {"mode": "standard", "total_max_attempts": 6}
        return s3_client(self.credentials(tenant, *arguments), retries=retries)

    def fill(self, tenant, bucket="kept", seed=0):
        """Objects small enough to be inlined, and larger. Returns a check that all are intact."""
        s3, numbers = self.client(tenant), random.Random(seed)
        s3.create_bucket(Bucket=bucket)
        digests = {}
        for index, size in enumerate([1, 3_000_000, *(numbers.randrange(1, 400_000) for _ in range(22))]):
            body = numbers.randbytes(size)
            s3.put_object(Bucket=bucket, Key=f"object {index}", Body=body)
            digests[f"object {index}"] = hashlib.sha256(body).digest()

        def check():
            s3 = self.client(tenant)
            keys = [entry["Key"] for entry in s3.list_objects_v2(Bucket=bucket)["Contents"]]
            bodies = {key: s3.get_object(Bucket=bucket, Key=key)["Body"].read() for key in keys}
            assert {key: hashlib.sha256(body).digest() for key, body in bodies.items()} == digests

        return check
