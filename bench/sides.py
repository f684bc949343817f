"""The tools that deploy the same tenants: one drive each on a lone host, else four on every host."""

import json
import sys
from pathlib import Path
from typing import Any

from bench import floor, lab, serving
from bench.running import Invalid, Programs, plain_environment, timed
from bench.serving import Keys, Node


class Side:
    patience = 0.0

    def __init__(self, programs: Programs, folder: Path, hosts: int, tenants: int) -> None:
        self.programs, self.folder, self.hosts = programs, folder, lab.names(hosts)
        self.keys = self._keys(range(floor.FIRST_PORT, floor.FIRST_PORT + tenants))
        self.env = plain_environment(folder)

    def _keys(self, ports: range) -> dict[int, Keys]:
        return dict.fromkeys(ports, Keys())

    @property
    def nodes(self) -> list[Node]:
        return [
            Node(f"https://{host}:{port}", keys) for port, keys in self.keys.items() for host in self.hosts
        ]

    def deploy(self, changes: bool) -> float:
        seconds, changed = self._deploy()
        if changes and not changed:
            raise Invalid("the first deploy changed nothing")
        if changed and not changes:
            raise Invalid(f"a second deploy made changes: {'; '.join(changed)}")
        serving.check(self.nodes, self.patience)
        return seconds

    def _deploy(self) -> tuple[float, list[str]]:
        """The seconds, and what changed."""
        raise NotImplementedError


class Floor(Side):
    def _deploy(self) -> tuple[float, list[str]]:
        keys = self.keys[floor.FIRST_PORT]
        env = self.env | {"MINIO_ROOT_USER": keys.access, "MINIO_ROOT_PASSWORD": keys.secret}
        argv = [sys.executable, floor.__file__, self.programs.minio, len(self.hosts), len(self.keys)]
        return timed(argv, self.folder, env)[0], ["everything"]


class S3fleet(Side):
    def __init__(self, programs: Programs, folder: Path, hosts: int, tenants: int) -> None:
        super().__init__(programs, folder, hosts, tenants)
        self.env["S3FLEET_PASSPHRASE"] = Keys().secret
        self.tenants: dict[str, dict[str, Any]] = {}
        for port, keys in self.keys.items():
            (folder / f"{port}.key").write_text(keys.secret)
            self.tenants[f"t{port}"] = {
                "topology": "distributed" if hosts > 1 else "standalone",
                "hosts": self.hosts,
                "drives": "/disk{1...4}/data" if hosts > 1 else "/disk1/data",
                "port": port,
                "durability": "strict",
                "root": {"access_key": keys.access, "secret_key_file": f"{port}.key"},
            }

    def _keys(self, ports: range) -> dict[int, Keys]:
        return {port: Keys() for port in ports}

    def run(self, *arguments: str) -> tuple[float, dict[str, Any]]:
        """The seconds, and each tenant's part of the answer."""
        seconds, answer = self.answer(*arguments)
        return seconds, answer["tenants"]

    def answer(self, *arguments: str, code: int = 0) -> tuple[float, dict[str, Any]]:
        lines = (lab.STATE / "inventory.ini").read_text().splitlines()
        used = [line for line in lines if "ansible_host=" not in line or line.split()[0] in self.hosts]
        spec = {
            "version": 1,
            "name": "bench",
            "inventory": "hosts.ini",
            "defaults": {"binary": {"path": self.programs.minio}},
            "tools": {"caddy": {"path": self.programs.caddy}},
            "tenants": self.tenants,
        }
        (self.folder / "hosts.ini").write_text("\n".join(used))
        (self.folder / "fleet.yml").write_text(json.dumps(spec, indent=2))
        seconds, answer = timed([self.programs.s3fleet, *arguments, "--json"], self.folder, self.env, code)
        return seconds, json.loads(answer)

    def _deploy(self) -> tuple[float, list[str]]:
        seconds, tenants = self.run("deploy", "--yes")
        if not all("tunnelled" in entry for entry in tenants.values()):  # said only of one that was probed
            raise Invalid("the deploy did not probe every tenant")
        return seconds, [f"{c['host']}: {c['what']}" for entry in tenants.values() for c in entry["changes"]]
