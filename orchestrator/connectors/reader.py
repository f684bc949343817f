"""The connector of somebody who has only a file from `share`. The other end is s3fleet_host/reader.py."""

import os
import socket
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.connectors.errors import NoReply
from orchestrator.connectors.inventory import LoadedInventory
from orchestrator.connectors.session import START_SECONDS, Session
from orchestrator.connectors.session_connector import Purpose, SessionConnector
from orchestrator.connectors.ssh.access import HostAccess
from orchestrator.connectors.ssh.network import SshNetwork
from orchestrator.connectors.ssh.route import BadRoute, Resolver, Route, dash_o, quoted
from orchestrator.model.errors import Refusal
from orchestrator.model.inventory import Host, Inventory, url_host
from orchestrator.model.paths import reader_user
from orchestrator.state.access_file import ReadAccess
from orchestrator.threads import in_parallel

NEW_FILE = "ask the fleet's operator for a new file from `s3fleet share`"


def reader_inventory(access: ReadAccess, folder: Path, like: Mapping[str, HostAccess]) -> LoadedInventory:
    """`folder` is private, and takes the keys. `like` are the operator's own ways past any bastion."""
    key, known, user = folder / "key", folder / "known_hosts", reader_user(access.fleet)
    with open(os.open(key, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        file.write(access.key)
    aliases = {name: f"s3fleet-{number}" for number, name in enumerate(access.hosts)}
    known.write_text(
        "".join(f"{aliases[n]} {k}\n" for n, host in access.hosts.items() for k in host.host_keys)
    )
    resolver = Resolver(folder)

    def route(name: str) -> Route:
        *bastions, (address, port) = access.hosts[name].hops
        settings = [
            *(f"User={user}", f"HostName={address}", f"Port={port}", f"HostKeyAlias={aliases[name]}"),
            *(f"IdentityFile={quoted(key)}", "IdentitiesOnly=yes", "IdentityAgent=none", "ForwardAgent=no"),
            *(f"UserKnownHostsFile={quoted(known)}", "CheckHostIP=no", "PreferredAuthentications=publickey"),
        ]
        theirs = like[name].route if name in like else None
        if theirs and theirs.proxied and not theirs.jump:
            settings.append(f"ProxyCommand={theirs.get('proxycommand')}")
        elif bastions:
            settings.append("ProxyJump=" + ",".join(f"{url_host(at)}:{number}" for at, number in bastions))
        try:
            found = resolver.resolve("ssh", dash_o(*settings), address)
        except BadRoute as error:
            fix = "install OpenSSH's client, or correct your ssh_config"
            raise Refusal.at(name, f"ssh cannot reach it: {error}", fix, "inventory") from None
        return replace(found, jump=theirs.jump, folder=theirs.folder) if theirs and theirs.proxied else found

    routes = dict(zip(access.hosts, in_parallel(route, access.hosts), strict=True))
    hosts = {name: Host(name, each.address, routes[name].port, user) for name, each in access.hosts.items()}
    ways = {name: HostAccess(each, needs_ansible=False, reads_only=True) for name, each in routes.items()}
    return LoadedInventory(Inventory(hosts, {}, tuple(hosts)), ways, folder)


class ReaderConnector(SessionConnector):
    _sends_code = False

    def __init__(self, host: str, access: HostAccess, network: SshNetwork) -> None:
        super().__init__(host, network.outages)
        assert access.route
        self._route, self._network = access.route, network

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        raise ConnectionError("a reader has no tunnel")

    def _open(self, purpose: Purpose) -> Session:
        try:
            with self._network.gate(self._route.first_hop):
                pipe = self._network.ssh(self._host, self._route, ["ControlPath=none"], "true")
                return self._start(pipe, purpose, self._route.timeout + START_SECONDS)
        except NoReply as failure:
            found = failure.error.problem
            if "login refused" in found.problem and not self._route.jump:
                found = replace(found, problem="it refuses this file's key, which may have been revoked")
            elif failure.error.kind == "host-key" and not self._route.jump:
                found = replace(found, problem="its SSH host key is not the one in this file")
            reach = (
                "SSH reaches it, through its bastion as yourself" if self._route.jump else "SSH reaches it"
            )
            fix = f"check that {reach}; if the fleet has changed, {NEW_FILE}"
            raise NoReply(replace(failure.error, problem=replace(found, fix=fix))) from None
