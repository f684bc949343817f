"""The Ansible role ricsanfre/ansible-role-minio, tuned as far as settings go, with or without Mitogen."""

import functools
import hashlib
import json
import platform
import re
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bench import floor, lab, serving
from bench.running import Programs, timed
from bench.sides import Side

_RELEASE = "bench"
_SETTINGS = {
    "ANSIBLE_FORKS": "20",
    "ANSIBLE_PIPELINING": "True",
    "ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=300s",
    "ANSIBLE_NOCOLOR": "True",
}


class _Downloads(SimpleHTTPRequestHandler):
    def copyfile(self, source: Any, outputfile: Any) -> None:
        self.connection.sendfile(source)  # the mirror's CPU is not the role's to pay for

    def log_message(self, *_: Any) -> None: ...


def _mirror(programs: Programs, folder: Path) -> str:
    """The role only downloads, so the controller serves it the same binary until this process ends."""
    cpu = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
    for kind, name, program in (("server", "minio", programs.minio), ("client", "mc", programs.mc)):
        archive = folder / f"{kind}/{name}/release/linux-{cpu}/archive"
        archive.mkdir(parents=True)
        (archive / f"{name}.{_RELEASE}").symlink_to(program)
        digest = hashlib.sha256(Path(program).read_bytes()).hexdigest()
        (archive / f"{name}.{_RELEASE}.sha256sum").write_text(f"{digest} {name}")
    server = ThreadingHTTPServer((lab.CONTROLLER, 0), functools.partial(_Downloads, directory=str(folder)))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://{lab.CONTROLLER}:{server.server_port}"


def _with_a_wait(role: str, port: int) -> list[dict[str, Any]]:
    """The role's own three parts. Its last one fails unless the first node serves, and it does not wait."""

    def part(name: str) -> dict[str, Any]:
        return {"ansible.builtin.import_role": {"name": role, "tasks_from": name}}

    # A loop on the host, since each of Ansible's own retries would cost a task and a whole second.
    loop = f"until curl -fsk https://127.0.0.1:{port}/minio/health/cluster; do sleep 0.1; done"
    wait = {"ansible.builtin.command": {"argv": ["timeout", "120", "sh", "-c", loop]}}
    once = {"run_once": True}
    return [part("install_server"), part("install_client"), wait | once, part("configure_server") | once]


class Peer(Side):
    patience = 60.0  # the role does not wait until every node serves

    def __init__(self, programs: Programs, folder: Path, hosts: int, tenants: int) -> None:
        super().__init__(programs, folder, hosts, tenants)
        self.env |= _SETTINGS
        [(port, keys)] = self.keys.items()  # it runs one server on a host
        floor.certify(self.hosts, folder)
        variables = {
            "minio_download_base_url": _mirror(programs, folder / "mirror"),
            "minio_server_version": _RELEASE,
            "minio_mc_version": _RELEASE,
            "minio_root_user": keys.access,
            "minio_root_password": keys.secret,
            "minio_server_port": str(port),
            "minio_site_region": serving.REGION,
            "minio_enable_tls": True,
            "minio_key": (folder / "private.key").read_text(),
            "minio_cert": (folder / "public.crt").read_text(),
            "minio_validate_certificate": False,
            "minio_server_datadirs": [f"/disk{number}/data" for number in range(1, 5)],
            "minio_server_cluster_nodes": [f"https://{lab.name_range(hosts)}:{port}/disk{{1...4}}/data"],
            "minio_server_env_extra": "MINIO_UPDATE=off\nMINIO_BROWSER=off",
        }
        play = {"hosts": "lab", "become": True, "gather_subset": ["min"], "vars": variables}
        (folder / "first.yml").write_text(json.dumps([play | {"tasks": _with_a_wait(programs.peer, port)}]))
        (folder / "again.yml").write_text(json.dumps([play | {"roles": [programs.peer]}]))
        self._play = "first.yml"

    def _deploy(self) -> tuple[float, list[str]]:
        argv = [
            Path(sys.executable).with_name("ansible-playbook"),
            "-i",
            lab.STATE / "inventory.ini",
            self._play,
        ]
        seconds, log = timed(argv, self.folder, self.env)
        self._play = "again.yml"
        return seconds, re.findall(r"\S+ +: ok=\d+ +changed=[1-9]\d*", log)


class PeerWithMitogen(Peer):
    def __init__(self, programs: Programs, folder: Path, hosts: int, tenants: int) -> None:
        super().__init__(programs, folder, hosts, tenants)
        self.env["ANSIBLE_STRATEGY"] = "mitogen_linear"
        self.env["ANSIBLE_STRATEGY_PLUGINS"] = f"{programs.mitogen}/ansible_mitogen/plugins/strategy"
