"""Drives the `kubelab` script from tests: a real cluster of four nodes, with no route out."""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests import binaries
from tests.driver import Project
from tests.lab.harness import Lab, network_of

SCRIPT = Path(__file__).with_name("kubelab")
OLD_IMAGE, NEW_IMAGE = (f"kubelab.invalid/minio:{tag}" for tag in (binaries.OLD_MINIO, binaries.NEW_MINIO))
_KUBERNETES = "1.34.3"
_FROM_CONDA = {
    "kube-apiserver": ("kubernetes-server", _KUBERNETES),
    "kube-controller-manager": ("kubernetes-server", _KUBERNETES),
    "kube-scheduler": ("kubernetes-server", _KUBERNETES),
    "kubelet": ("kubernetes-node", _KUBERNETES),
    "kube-proxy": ("kubernetes-node", _KUBERNETES),
    "kubectl": ("kubernetes-client", _KUBERNETES),
    "coredns": ("coredns", "1.8.4"),
}
_FROM_DEBIAN = {
    "etcd": "etcd-server",
    "containerd": "containerd",
    "runc": "runc",
    "/usr/lib/cni/bridge": "containernetworking-plugins",
    "iptables": "iptables",
    "ip": "iproute2",
    "busybox": "busybox-static",
    "openssl": "openssl",
    "pgrep": "procps",
    "/usr/sbin/sshd": "openssh-server",
}


def why_unavailable():
    if sys.platform != "linux" or not Path("/etc/debian_version").exists():
        return "the cluster needs Debian"
    if os.geteuid() != 0:
        return "the cluster needs root"
    if missing := [package for program, package in _FROM_DEBIAN.items() if not shutil.which(program)]:
        return f"the cluster needs: apt-get install {' '.join(missing)}"
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True, check=False).returncode:
        return "the cluster needs to create namespaces, which this container forbids"
    if not os.access("/sys/fs/cgroup/memory", os.W_OK):
        return "the cluster needs writable cgroups of version 1, or hybrid ones"
    return None


def programs():
    def fetch(name):
        package, version = _FROM_CONDA[name]
        return name, binaries.conda_program(package, name, version)

    with ThreadPoolExecutor(3) as pool:
        return dict(pool.map(fetch, _FROM_CONDA))


class KubeLab:
    def __init__(self, scratch):
        self._scratch = scratch
        self._name = f"{os.environ.get('TEST_LAB_PREFIX', 'pt')}kube"
        self.state = Path("/var/tmp/s3fleet-lab") / f"state-{self._name}"
        self._settings = {
            "KUBELAB_NAME": self._name,
            "KUBELAB_STATE": str(self.state),
            "KUBELAB_BIN": str(scratch / "bin"),
        }

    @contextlib.contextmanager
    def running(self):
        """With both images on every node, and the roles that `render` writes bound to `deployer`."""
        (self._scratch / "bin").mkdir()
        for name, path in programs().items():
            (self._scratch / "bin" / name).symlink_to(path)
        self.state.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{Lab().state}.lock", "w") as lock, ThreadPoolExecutor() as pool:
            archives = pool.map(self._build_image, (OLD_IMAGE, NEW_IMAGE))
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.control("down")
            try:
                self.control("up")
                self.control("bastion")
                for archive in archives:
                    self.control("import-image", archive)
                    archive.unlink()
                self.kubectl("apply", "-f", SCRIPT.parents[2] / "templates/kubernetes/rbac.yml")
                for role in ("s3fleet-deployer", "s3fleet-policy"):
                    self.kubectl(
                        "create", "clusterrolebinding", role, "--clusterrole", role, "--user=deployer"
                    )
                yield self
            finally:
                self.control("down")

    def _build_image(self, reference):
        version = reference.rpartition(":")[2]
        project = Project(self._scratch / version, defaults={"binary": {"conda": version}})
        project.run("image", "--out", "image.tar", "--tag", reference)
        return project.folder / "image.tar"

    def control(self, *arguments, check=True, text=None):
        argv, env = [SCRIPT, *map(str, arguments)], os.environ | self._settings
        done = subprocess.run(argv, env=env, input=text, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), f"kubelab {arguments}: {done.stderr}"
        return done

    def kubectl(self, *arguments, **options):
        """As the cluster's admin."""
        return self.control("exec", "kubectl", *arguments, **options)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", "-o", "json", *arguments).stdout)

    def address(self, name):
        return self.control("exec", "getent", "ahostsv4", name).stdout.split()[0]

    def inside(self):
        return network_of(f"/run/netns/{self._name}")

    def wrapper(self, far=False):
        """Runs a command on the cluster's network, or `far` from it. Each part execs the next."""
        bind = 'mount --bind "$0" /etc/resolv.conf && exec "$@"'
        network = f"--net=/run/netns/{self._name}{'-far' if far else ''}"
        return ["nsenter", network, "unshare", "--mount", "sh", "-c", bind, self.state / "resolv.conf"]
