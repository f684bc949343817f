"""The edge with the operator's own certificate, and with Pebble as its ACME server."""

import re

import pytest

from tests import binaries
from tests.driver import LocalProject, s3_client
from tests.edge import DOMAIN, Pebble, own_certificate, resolving
from tests.lab.project import eventually, served_certificate

PORT = 26739


@pytest.fixture
def project(tmp_path):
    edge = {"hosts": "localhost", "domain": DOMAIN, "port": PORT}
    with resolving("127.0.0.1"), LocalProject(tmp_path, "26720-26729", edge=edge) as project:
        garage = {"engine": "garage", "binary": {"path": str(binaries.garage())}}
        project.tenants["acme"] = {**garage, "publish": True, "buckets": {"site": {}, "dotted.name": {}}}
        yield project


def serial(keys):
    return served_certificate(keys["endpoint"], keys["ca_bundle"])["serialNumber"]


def test_a_wildcard_must_cover_the_tenant_and_is_replaced_without_a_restart(project):
    project.spec["edge"]["tls"] = own_certificate(project.folder, "edge", "*.example.test")
    assert f"the edge's certificate lacks acme.{DOMAIN}" in project.deploy(code=2).err
    own_certificate(project.folder, "edge", f"*.{DOMAIN}")
    assert "must use path style" in project.deploy().err
    old, pid = serial(project.credentials("acme")), project.pid("_edge.gateway")
    own_certificate(project.folder, "edge", f"*.{DOMAIN}", f"*.acme.{DOMAIN}")
    assert serial(project.credentials("acme")) == old
    assert "must use path style" not in project.deploy().err
    keys = project.credentials("acme")
    assert serial(keys) != old and project.pid("_edge.gateway") == pid
    s3_client(keys, s3={"addressing_style": "virtual"}).put_object(Bucket="site", Key="k", Body=b"")


def test_acme_names_what_stops_it_asks_only_for_declared_names_and_renews_by_itself(project):
    pebble, name = (
        Pebble(project.folder, "127.0.0.1", 26730, "127.0.0.1", PORT, lifetime=32),
        f"acme.{DOMAIN}",
    )
    project.spec["edge"]["tls"] = {"acme": pebble.acme}
    with pebble.running():
        pebble.tell_dns("set-servfail", host=f"{name}.")
        assert "because of DNS" in project.deploy(code=1).err
        pebble.tell_dns("clear-servfail", host=f"{name}.")
        pebble.tell_dns("add-a", host=f"{name}.", addresses=["127.0.0.2"])
        assert "because of the port" in project.deploy(code=1).err
        assert project.run("status", "--json", code=1).json["errors"][0]["code"] == "certificate"
        pebble.tell_dns("clear-a", host=f"{name}.")
        project.deploy()
        keys = project.credentials("acme")
        s3_client(keys, s3={"addressing_style": "virtual"}).put_object(Bucket="site", Key="k", Body=b"")
        with pytest.raises(OSError, match="alert"):
            serial({**keys, "endpoint": f"https://undeclared.{name}:{PORT}"})
        first = serial(keys)
        eventually(lambda: serial(keys) != first, seconds=60)
    assert set(re.findall(r'Value:"([^"]+)"', pebble.log.read_text())) == {name, f"site.{name}"}
