import hashlib
import json
from dataclasses import replace

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from orchestrator.model.layout import Origin
from orchestrator.model.spec import EnvValue
from orchestrator.planning.generations import name_of
from orchestrator.planning.render import render_tenant
from orchestrator.templating import unit_command
from playbooks.module_utils.s3fleet_host import envfile
from tests.cases.world import FOUR, ONE, World, pem


def instance_of(folder, tenant, **addresses):
    world = World(folder, {"a": tenant})
    world.addresses.update(addresses)
    return world.instance("a", world.lay_out()["a"])


def server(instance, **keys):
    return render_tenant(replace(instance, tenant=replace(instance.tenant, **keys)), pem("CA"))[
        "n1", "server"
    ]


@pytest.fixture(scope="module")
def lone(tmp_path_factory):
    return instance_of(tmp_path_factory.mktemp("spec"), ONE)


TEXT = st.text(st.sampled_from("'\"\\`$#=%{} \t\r\nA") | st.characters(codec="utf-8", min_codepoint=1))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(TEXT, TEXT)
@example("x'\nMINIO_ROOT_USER='y", "{{ 7 * 7 }}\\")
def test_any_text_reaches_the_server_as_written(lone, plain, secret):
    generation = server(lone, env={"A": EnvValue(plain), "B": EnvValue(f"HIDDEN{secret}", secret=True)})
    usual = envfile.parse(server(lone).contents["env"])
    assert envfile.parse(generation.contents["env"]) == {**usual, "A": plain, "B": f"HIDDEN{secret}"}
    assert "HIDDEN" not in repr(generation)


@pytest.mark.parametrize(
    "name", ["MINIO_KMS_SECRET_KEY", "MINIO_AUDIT_WEBHOOK_AUTH_TOKEN_X", "MINIO_NOTIFY_MYSQL_DSN_STRING"]
)
def test_a_secret_written_inline_is_masked_and_still_counts_as_a_change(lone, name):
    first, second = (server(lone, env={name: EnvValue(f"HIDDEN{n}")}) for n in (1, 2))
    assert "HIDDEN" not in repr(first)
    assert first.id != second.id


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(TEXT, TEXT, max_size=4))
def test_a_generation_keeps_the_name_that_hosts_know_it_by(shown):
    assert name_of(shown) == hashlib.sha256(json.dumps(shown, sort_keys=True).encode()).hexdigest()[:12]


def test_each_node_gets_its_own_files_and_a_unit_that_names_its_own_generation(tmp_path):
    generations = render_tenant(instance_of(tmp_path, FOUR), pem("CA")).values()
    assert len({generation.contents["front.json"] for generation in generations}) == 4
    for each in generations:
        assert f"/server/{each.id}/env" in each.contents["unit"]
        assert each.contents["unit"] == each.shown["unit"].replace("GENERATION", each.id)


def test_words_of_a_command_are_not_specifiers_or_variables():
    assert unit_command(("/a b", "%h", "$HOME", ";", "")) == '"/a b" %%h $$HOME ";" ""'


def test_pools_are_listed_in_order_with_their_set_size_and_parity_pinned(tmp_path):
    tenant = {**FOUR, "hosts": ["n10", "n1"], "drives": ["/d2", "/d1"]}
    generation = server(instance_of(tmp_path, tenant, n10="fd00::1"))
    hosts = ("10.0.0.1", "[fd00::1]")
    drives = [f"https://{host}:9001/{drive}/a" for host in hosts for drive in ("d2", "d1")]
    config = yaml.safe_load(generation.contents["config.yaml"])
    assert config == {"version": "v2", "pools": [{"args": drives, "set-drive-count": 4}]}
    assert envfile.parse(generation.contents["env"])["MINIO_STORAGE_CLASS_STANDARD"] == "EC:2"


def test_an_early_release_gets_the_pool_file_that_it_reads(lone):
    early = replace(lone, builds={"n1": replace(lone.builds["n1"], release="2024-02-06")})
    config = yaml.safe_load(server(early).contents["config.yaml"])
    assert config == {"version": "v1", "pools": [["/data/a"]]}


def test_a_gateway_checks_each_node_by_the_address_that_it_calls(tmp_path):
    instance = instance_of(tmp_path, {**ONE, "gateway": {"hosts": "edge"}})
    gateway = render_tenant(instance, pem("CA"))["edge", "gateway"]
    assert json.loads(gateway.contents["front.json"])["nodes"] == {"n1": "10.0.0.1:9001"}
    routes = json.loads(gateway.contents["caddy.json"])["apps"]["http"]["servers"]["s3"]["routes"]
    proxies = [each for route in routes for each in route["handle"] if each["handler"] == "reverse_proxy"]
    # With no `server_name` and no way to skip, Go verifies the address that it dialled.
    only_the_ca = {"ca": {"provider": "file", "pem_files": ["config/ca.crt"]}, "handshake_timeout": "5s"}
    assert proxies and all(proxy["transport"]["tls"] == only_the_ca for proxy in proxies)
    assert gateway.contents["ca.crt"] == pem("CA")


def test_no_secret_file_is_shown_or_planned(tmp_path):
    world = World(tmp_path, {"a": {**FOUR, "console": True, "gateway": {"hosts": "edge"}}})
    secrets, said = set(), []
    for root in (1, 2):  # the proxy's token changes with the root keys, so the second plan has diffs
        world.versions["root"] = root
        plan = world.deploy()["a"]
        generations = render_tenant(world.instance("a", plan.record.layout), pem("CA"))
        node, gateway = (generations[key].contents for key in (("n1", "server"), ("edge", "gateway")))
        secrets |= {node["engine-name"], node["proxy-token"], gateway["proxy-token"]}
        secrets |= {node[f"certs/front/{name}"].splitlines()[1] for name in ("private.key", "public.crt")}
        said += [repr(plan), *(repr(each) + "".join(each.shown.values()) for each in generations.values())]
    assert "gateway/proxy-token" in said[-len(generations) - 1]
    assert [secret for secret in secrets if secret in "".join(said)] == []


def test_a_front_keeps_the_header_that_carries_the_clients_address(lone):
    assert "XFF" not in server(lone, env={"_MINIO_API_XFF_HEADER": EnvValue("off")}).contents["env"]


def test_single_sign_on_returns_to_the_consoles_public_address(tmp_path):
    instance = instance_of(tmp_path, {**FOUR, "console": True}, n1="10.0.0.1")
    oidc, variable = {"MINIO_IDENTITY_OPENID_CLIENT_ID": EnvValue("s3")}, "MINIO_BROWSER_REDIRECT_URL"

    def redirect(env):
        return envfile.parse(server(instance, env=env).contents["env"]).get(variable)

    assert redirect({}) is None
    assert redirect(oidc) == f"https://10.0.0.1:{instance.layout.ports['console']}"
    assert redirect({**oidc, variable: EnvValue("https://own.example")}) == "https://own.example"


def test_an_adopted_server_keeps_its_address_and_its_ftp_certificate(lone):
    origin = Origin(
        "minio.service", "minio", "minio", "", listen={"n1": "10.0.0.1"}, flags=("--ftp=address=:21",)
    )
    generation = server(replace(lone, layout=replace(lone.layout, origin=origin)))
    listen = json.loads(generation.contents["caddy.json"])["apps"]["http"]["servers"]["s3"]["listen"]
    assert listen == ["10.0.0.1:9001", "127.0.0.1:9001", "[::1]:9001"]
    assert any(
        word.startswith("--ftp=tls-private-key=") and "server.pem" in word for word in generation.command
    )
