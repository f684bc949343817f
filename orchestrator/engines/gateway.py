"""HAProxy in front of a tenant: one HTTPS endpoint that outlives any node's restart."""

import re

from orchestrator.engines.templating import render
from orchestrator.model.generation import FOLDER, Instance, Process
from orchestrator.model.inventory import is_ip, url_host
from orchestrator.model.paths import GATEWAY

PROGRAM = "/usr/sbin/haproxy"
# Under the 60 s after which boto3 and the AWS CLI give up on a request.
LONGEST_WAIT = 50


def server_name(node: str) -> str:
    """HAProxy's name for a node. Inventory names may hold characters that it refuses."""
    return re.sub(r"[^A-Za-z0-9.-]", lambda match: f"_{ord(match[0]):x}_", node)


def process(instance: Instance, trust: str, health_path: str) -> Process:
    layout = instance.layout
    # HAProxy checks DNS names only, so for a node known by its IP it checks one of the tenant's names.
    # A generated CA signs for this tenant alone, so there a name would prove nothing more.
    names = instance.tenant.tls_names if instance.tenant.tls else ()
    named = min((name for name in names if not is_ip(name) and "*" not in name), default=None)
    nodes = [
        {
            "name": server_name(node),
            "address": url_host(instance.addresses[node]),
            "verify_name": named if is_ip(instance.addresses[node]) else instance.addresses[node],
        }
        for node in layout.nodes
    ]
    config = render(
        "haproxy/haproxy.cfg.j2",
        runtime=instance.paths.runtime(GATEWAY),
        ports=layout.ports,
        ipv6=any(":" in instance.addresses[host] for host in layout.gateways),
        nodes=nodes,
        health_path=health_path,
    )
    return Process(
        role=GATEWAY,
        command=(PROGRAM, "-W", "-db", "-f", f"{FOLDER}/haproxy.cfg"),
        check=(PROGRAM, "-c", "-q", "-f", "haproxy.cfg"),
        certificate_file="server.pem",
        key_file="server.pem.key",
        reload_signal="USR2",
        stop_seconds=10,
        ports=(layout.ports["gateway"],),
        files={
            "haproxy.cfg": config,
            "hold.lua": render("haproxy/hold.lua.j2", longest_wait=LONGEST_WAIT),
            "ca.crt": trust,
        },
        trust=trust,
        reloads_files=True,
        anchors={"node port": str(layout.ports["s3"])},
    )
