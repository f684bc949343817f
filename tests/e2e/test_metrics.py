"""`metrics-config`, judged by promtool and by a real Prometheus."""

import json
import re
import shutil
import subprocess

import pytest
import urllib3

from tests import prometheus
from tests.binaries import OLD_MINIO, minio
from tests.driver import LocalProject, Project, s3_client
from tests.prometheus import promtool


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with LocalProject(tmp_path_factory.mktemp("metrics"), "27000-27019", "new", "old") as project:
        project.tenants["new"] = {"drives": "/d{1...4}", "shared_drives": True, "buckets": {"logs": {}}}
        project.tenants["old"] = {"binary": {"path": str(minio(OLD_MINIO))}}
        project.deploy()
        project.written = project.run("metrics-config", "--json", "-v")
        project.metrics = project.folder / "fleet.metrics"
        yield project


def test_promtool_accepts_a_copy_of_the_folder(project, tmp_path):
    project.run("metrics-config", "--out", tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "moved")
    assert "1 rule files found" in promtool("check", "config", tmp_path / "moved/prometheus.yml")


def test_tokens_are_private_unprinted_and_ignored_by_git(project):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=project.metrics, text=True)

    git("init", "-q")
    visible = git("ls-files", "--others", "--exclude-standard").split()
    assert visible == ["ca/new.pem", "ca/old.pem", "prometheus.yml", "rules.yml"]
    for tenant in project.written.json["tenants"].values():
        token = project.metrics / tenant["token_file"]
        assert token.stat().st_mode & 0o777 == 0o600
        public = project.written.text + "".join((project.metrics / name).read_text() for name in visible)
        assert token.read_text() not in public


def test_a_token_reads_its_own_metrics_and_nothing_else(project):
    keys = project.credentials("new")
    s3_client(keys).put_object(Bucket="logs", Key="a", Body=b"private")

    def status(tenant, path):
        headers = {"Authorization": "Bearer " + (project.metrics / f"tokens/{tenant}.token").read_text()}
        with urllib3.PoolManager(ca_certs=keys["ca_bundle"]) as pool:
            return pool.request("GET", keys["endpoint"] + path, headers=headers).status

    assert status("new", "/minio/v2/metrics/node") == 200
    assert status("old", "/minio/v2/metrics/node") == 403
    for path in ("/logs/a", "/logs", "/minio/admin/v3/info"):
        assert status("new", path) in (400, 403)


def test_prometheus_has_every_metric_that_a_rule_names_on_both_releases(project, tmp_path):
    folder = shutil.copytree(project.metrics, tmp_path / "server")
    named = set(re.findall(r"minio_\w+", (folder / "rules.yml").read_text()))
    assert len(named) > 10
    with prometheus.running(folder, interval=2) as server:
        server.wait_for("up == 1", 4)
        for metric in named:
            assert sorted(labels["tenant"] for labels, _ in server.wait_for(metric, 2)) == ["new", "old"]
        # Cluster metrics come from the rules alone, and node metrics from the node's job alone.
        assert server.query('{__name__=~"minio_cluster_.*", instance!=""}') == []
        assert server.query('{__name__=~"minio_(node|s3)_.*", scope="cluster"}') == []
        assert [value for _, value in server.query("sum(minio_cluster_drive_total)")] == [5]
        assert [rule["name"] for rule in server.rules() if rule["health"] != "ok"] == []
        assert server.query('ALERTS{alertname=~".*(Quorum|Drives).*"}') == []


@pytest.mark.full
def test_alerts_notice_real_faults(tmp_path):
    with LocalProject(tmp_path, "27020-27029", "gone", "worn") as project:
        project.tenants["worn"] = {"drives": "/d{1...4}", "shared_drives": True}
        project.deploy()
        project.run("metrics-config")
        project.run("stop", "gone", "--yes")
        for drive in ("d3", "d4"):
            (project.root / drive).rename(project.root / f"{drive}.lost")
            (project.root / drive).touch()  # so that the server cannot make it anew
        with prometheus.running(tmp_path / "fleet.metrics", interval=2) as server:
            server.wait_for('ALERTS{tenant="gone", alertname=~"S3NodeDown|S3TenantDown"}', 2)
            server.wait_for('ALERTS{tenant="worn", alertname=~"S3WriteQuorumLost|S3DrivesOffline"}', 2)
            assert server.query('ALERTS{alertname="S3ReadQuorumLost"}') == []


def views(online=4, total=4, write=3, read=2, healing=0, free=50, hosts="abcd"):
    """What some nodes of one tenant report."""
    of_set = {"online_drives": online, "write_quorum": write, "read_quorum": read, "healing_drives": healing}
    values = {(f"health_erasure_set_{name}", ',pool="0",set="0"'): value for name, value in of_set.items()}
    values["drive_offline_total", ""] = total - online
    values["capacity_usable_total_bytes", ""], values["capacity_usable_free_bytes", ""] = 100, free
    return {
        f'minio_view_{name}{{fleet="test",tenant="t",host="{host}"{labels}}}': value
        for host in hosts
        for (name, labels), value in values.items()
    }


def up(**hosts):
    return {
        f'up{{fleet="test",tenant="t",host="{host}",scope="{scope}"}}': value
        for host, value in hosts.items()
        for scope in ("node", "cluster")
    }


ALERTS = {
    "whole": (views() | up(a=1, b=1), {}),
    "a single drive": (views(1, 1, 1, 1, hosts="a"), {}),
    "one node sees no others": (views(hosts="abc") | views(1, hosts="d"), {}),
    "a drive lost, with some to spare": (views(15, 16, 12, 12), {"S3DrivesOffline": 1}),
    "3 of 4": (views(3), {"S3DrivesOffline": 1, "S3WriteQuorumAtRisk": 1}),
    "2 of 4": (views(2), {"S3DrivesOffline": 1, "S3WriteQuorumLost": 1}),
    "1 of 4": (views(1), {"S3DrivesOffline": 1, "S3WriteQuorumLost": 1, "S3ReadQuorumLost": 1}),
    "healing": (views(healing=1), {"S3DrivesHealing": 1}),
    "filling": (views(free=14), {"S3CapacityLow": 1}),
    "full": (views(free=0), {"S3CapacityLow": 1, "S3CapacityCritical": 1}),
    "a node is down": (up(a=1, b=0), {"S3NodeDown": 1}),
    "all are down": (up(a=0, b=0), {"S3NodeDown": 2, "S3TenantDown": 1}),
}


@pytest.mark.parametrize(("series", "firing"), ALERTS.values(), ids=ALERTS)
def test_each_fault_fires_its_alerts_once(project, tmp_path, series, firing):
    def check(time, expected):
        samples = [{"labels": f'{{alertname="{name}"}}', "value": n} for name, n in expected.items()]
        expression = 'count by (alertname) (ALERTS{alertstate="firing", tenant="t"})'
        return {"expr": expression, "eval_time": time, "exp_samples": samples}

    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value}+0x70"} for name, value in series.items()],
        "promql_expr_test": [check("0m", {}), check("65m", firing)],
    }
    path = tmp_path / "test.yml"
    path.write_text(json.dumps({"rule_files": [str(project.metrics / "rules.yml")], "tests": [test]}))
    assert "SUCCESS" in promtool("test", "rules", path)


def test_a_rerun_drops_the_tenants_that_are_no_longer_chosen(project, tmp_path):
    folder = shutil.copytree(project.metrics, tmp_path / "out")
    (folder / "ca/mine.pem").write_text("mine")
    project.run("metrics-config", "-t", "new", "--out", folder)
    assert sorted(path.name for path in folder.glob("[ct]*/[!.]*")) == ["mine.pem", "new.pem", "new.token"]
    assert (folder / "tokens/new.token").read_text() == (project.metrics / "tokens/new.token").read_text()


def test_someone_elses_config_is_never_replaced(project, tmp_path):
    (tmp_path / "prometheus.yml").write_text("mine")
    assert "s3fleet did not write it" in project.run("metrics-config", "--out", tmp_path, code=2).err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_tenant_without_secrets_is_refused(tmp_path):
    project = LocalProject(tmp_path, "27020-27029", "acme")
    assert "s3fleet deploy -t acme" in project.run("metrics-config", code=2).err
    assert not (tmp_path / "fleet.metrics").exists()


def test_an_empty_fleet_gives_a_valid_config(tmp_path):
    Project(tmp_path).run("metrics-config")
    assert "SUCCESS" in promtool("check", "config", tmp_path / "fleet.metrics/prometheus.yml")
