"""A service that the fleet shares goes through `carry_out`, as tenants do. This one only answers a text."""

import json
from dataclasses import replace
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest

from orchestrator.cli.plan import plan_lines
from orchestrator.cli.text import plain
from orchestrator.commands.deploy import Deploy
from orchestrator.model.errors import Refusal
from orchestrator.model.events import Reporter
from orchestrator.model.generation import Process, SharedService
from orchestrator.model.paths import GATEWAY, SHARED
from orchestrator.model.secrets import ServerTls
from orchestrator.phases.carry_out import carry_out
from orchestrator.phases.decide import decide
from orchestrator.phases.observe import observe_for_change
from orchestrator.phases.plan import plan, with_shared, without_shared
from orchestrator.phases.preflight import preflight
from orchestrator.run import open_run
from orchestrator.s3.errors import ProbeError
from orchestrator.services.front import caddy
from orchestrator.services.front.launcher import launched
from orchestrator.spec.load import load_spec
from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue
from tests.driver import LocalProject
from tests.lab.project import fetch, standalone

NAME, BROKEN = f"{SHARED}hello", "broken"


class Hello:
    def __init__(self, project, addresses, port):
        """`addresses` are by host."""
        self.project, self.addresses, self.port = project, addresses, port
        now = datetime.now(UTC)
        keys = new_secrets("test", "hello", now)
        certificate = issue(keys.authority, keys.server_key, list(addresses.values()), now)
        self.tls = ServerTls(certificate, keys.server_key, keys.authority.certificate)
        self.bundle = project.folder / "hello.pem"
        self.bundle.write_text(self.tls.trust)

    def answer(self, address):
        with fetch(f"https://{address}:{self.port}/", self.bundle) as reply:
            return reply.read().decode()

    def answers(self):
        return {self.answer(address) for address in self.addresses.values()}

    def saying(self, text):
        def process(paths, build):
            reply = {"handler": "static_response", "headers": {"Via": ["test"]}, "body": text}
            listen = f"{'127.0.0.1' if paths.root else '0.0.0.0'}:{self.port}"
            servers = {"hello": caddy.server([listen], [caddy.route(reply)])}
            bare = Process(GATEWAY, (self.port,), reloads_files=True)
            return launched(paths, build, bare, servers, finish_seconds=1, nodes={}, slots=0)

        def check(endpoint):
            try:
                if self.answer(endpoint.address) == BROKEN:
                    raise ProbeError("it gives the wrong answer")
            except OSError as error:
                raise ProbeError(str(error)) from None

        return SharedService(NAME, tuple(self.addresses), self.port, self.tls, process, check)

    def deploy(self, service, confirm=None, timeout=90, **flags):
        """With the spec's tenants. No `service` removes it."""
        self.project.save()
        spec, self.reporter = load_spec(self.project.folder / "fleet.yml"), Reporter(confirm=confirm)
        with open_run(spec, self.reporter, 4, timeout, self.project.env["S3FLEET_PASSPHRASE"]) as run:
            seen = observe_for_change(run, [*spec.tenants, NAME], also=self.addresses)
            preflight(run, wanted := decide(run, seen, ()))
            plans = plan(run, wanted)
            plans = with_shared(run, plans, service) if service else without_shared(run, plans, NAME)
            return carry_out(run, Deploy(**flags), plans)

    def outcomes(self, service, **options):
        result = self.deploy(service, **options)
        assert self.reporter.errors == []
        return {name: entry.result for name, entry in (result.tenants | (result.services or {})).items()}


def live_and_go(hello):
    """Beside the tenant acme."""
    project, first = hello.project, hello.saying("one")
    with pytest.raises(Refusal, match="would change 1 tenant and 1 shared service"):
        hello.deploy(first, confirm=Mock(return_value=None))
    shown = [plain(*line) for line in plan_lines(hello.reporter.result, asked=True)]
    assert any(line.startswith("shared service hello") for line in shown)

    assert hello.outcomes(first) == {"acme": "done", "hello": "done"}
    assert hello.answers() == {"one"}
    assert hello.outcomes(hello.saying("two")) == {"acme": "unchanged", "hello": "done"}
    assert hello.answers() == {"two"}
    assert hello.outcomes(hello.saying("two")) == {"acme": "unchanged", "hello": "unchanged"}

    for command in ("status", "plan", "lock"):
        assert list(project.run(command, "--json").json["tenants"]) == ["acme"]
    assert list(json.loads((project.folder / "fleet.lock").read_text())["tenants"]) == ["acme"]
    assert "there is no tenant" in project.run("destroy", NAME, "--yes", code=2).err

    with pytest.raises(Refusal, match="needs an outage"):
        hello.deploy(None)
    assert hello.outcomes(None, allow_downtime=True) == {"acme": "unchanged", "hello": "done"}
    with pytest.raises(OSError, match="refused"):
        hello.answers()
    assert hello.outcomes(None) == {"acme": "unchanged"}
    history = project.run("history", "--json").json["tenants"][NAME]["history"]
    assert [entry["outcome"] for entry in history] == ["done"] * 3
    assert history[-1]["changes"] == ["remove it"]


@pytest.fixture
def local(tmp_path):
    with LocalProject(tmp_path, "26700-26709", "acme") as project:
        yield Hello(project, {"localhost": "127.0.0.1"}, 26710)


def test_it_is_deployed_changed_and_removed_beside_a_tenant(local):
    live_and_go(local)
    assert [path.name for path in (local.project.root / "etc/s3fleet/test").iterdir()] == ["acme"]


def test_a_change_that_fails_its_check_is_rolled_back(local):
    local.project.tenants.clear()
    local.deploy(local.saying("one"))
    result = local.deploy(local.saying(BROKEN), timeout=2)
    assert result.services["hello"].result == "rolled-back", local.reporter.errors
    assert local.answers() == {"one"}
    assert local.outcomes(local.saying("one")) == {"hello": "unchanged"}


def test_its_port_is_no_tenants_and_no_other_fleets(local):
    project, service = local.project, local.saying("one")
    project.tenants["acme"] = {"port": local.port}
    with pytest.raises(Refusal, match="tenant acme of fleet test has port 26710"):
        local.deploy(service)
    project.tenants.clear()
    local.deploy(service)
    with pytest.raises(Refusal, match="shared service hello of fleet test has port 26710"):
        local.deploy(replace(service, name=f"{SHARED}other"))
    project.tenants["acme"] = {"port": local.port}
    assert "shared service hello both use port 26710" in project.deploy(code=2).text
    project.spec["name"] = "rival"
    assert "shared service hello of fleet test" in project.deploy(code=2).text


@pytest.mark.lab
@pytest.mark.full
def test_it_runs_under_systemd_on_several_hosts(lab, lab_project):
    lab_project.tenants["acme"] = standalone("pt1")
    live_and_go(Hello(lab_project, {host: lab.address(host) for host in ("pt1", "pt2")}, 443))
    places = f"{lab_project.home(NAME)} /etc/systemd/system/{{,*/}}s3fleet-scratch.{NAME}.*"
    assert not any(
        lab_project.everywhere(f"ls -d {places}; grep s3f-{NAME} /etc/passwd", check=False).values()
    )
