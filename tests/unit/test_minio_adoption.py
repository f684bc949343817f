"""Reading a hand-installed MinIO: facts in, settings and pools or a refusal out."""

import json
import shlex
from dataclasses import replace

import pytest

from orchestrator.engines.adoption import Unadoptable
from orchestrator.engines.minio.adoption import cluster
from orchestrator.engines.minio.adoption import node as minio_node
from orchestrator.engines.minio.adoption import settings as minio_adoption
from orchestrator.engines.minio.adoption.process import DEFAULT_KEYS
from orchestrator.engines.minio.endpoints import expand
from orchestrator.model.errors import Refusal
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Build
from orchestrator.model.unmanaged import (
    UnmanagedFile,
    UnmanagedFiles,
    UnmanagedProcess,
    UnmanagedUnit,
    Unread,
)
from playbooks.module_utils.s3fleet_host import envfile

CA = "-----BEGIN CERTIFICATE-----\nQ0E=\n-----END CERTIFICATE-----\n"


def with_files(decide, texts):
    files = UnmanagedFiles()
    while True:
        try:
            return decide(files)
        except Unread as unread:
            for path in unread.paths:
                inside = {
                    name[len(path) + 1 :].split("/")[0] for name in texts if name.startswith(f"{path}/")
                }
                files[path] = (
                    UnmanagedFile(texts.get(path, ""), tuple(inside)) if inside or path in texts else None
                )


def unit_of(command, env=None, properties=None, **facts):
    facts = {"sha256": "abc", "user": "minio", "group": "minio", "ports": (9000, 9100), **facts}
    process = UnmanagedProcess(
        ("minio", *shlex.split(command)), env or {}, cwd="/srv", home="/home/m", **facts
    )
    return UnmanagedUnit("minio.service", properties or {}, (process,), ("minio",))


def node_of(command="server /data", env=None, files=None, **more):
    return with_files(lambda found: minio_node.read_node(unit_of(command, env, **more), found), files or {})


def pools_of(node, damage=lambda formats: None):
    """As if each name were a host, and its drives had been formatted in the order given."""
    hosts = {name: name for name in cluster.names_in(node)} or {None: "n1"}
    formats = {}
    for pool in node.pools:
        ids = tuple(map(str, pool))
        for drive in pool:
            formats.setdefault(hosts[drive.name], {})[drive.path] = minio_node.Format(
                "id", str(drive), (ids,)
            )
    damage(formats)
    return cluster.build_pools(node, hosts, formats)[0]


@pytest.mark.parametrize(
    ("argument", "expanded"),
    [
        ("/data", "/data"),
        ("/d{9...11}", "/d9 /d10 /d11"),
        ("/d{08...10}/x", "/d08/x /d09/x /d10/x"),
        ("/d{001...2}", "/d1 /d2"),
        ("/d{1...002}", "/d001 /d002"),
        ("/d{0...1}", "/d0 /d1"),
        ("h{1...2}/d{1...2}/{5...6}", "h1/d1/5 h2/d1/5 h1/d2/5 h2/d2/5 h1/d1/6 h2/d1/6 h1/d2/6 h2/d2/6"),
    ],
)
def test_ellipses_expand_as_in_the_server(argument, expanded):
    assert expand(argument) == expanded.split()


@pytest.mark.parametrize(
    ("command", "env", "files", "expected"),
    [
        (
            "server /data",
            {},
            {},
            {"pools": (("/data",),), "port": 9000, "console": ("", 0), "root": DEFAULT_KEYS},
        ),
        (
            "--json server data --address=0.0.0.0:9100",
            {},
            {},
            {"pools": (("/srv/data",),), "flags": ("--json",)},
        ),
        ("server -address [fd00::1]:9100 /a /b", {}, {}, {"listen": "fd00::1", "pools": (("/a", "/b"),)}),
        ("server /ignored", {"MINIO_VOLUMES": " /a\n/b "}, {}, {"pools": (("/a", "/b"),)}),
        ("server /a{1...2} /b{1...2}", {}, {}, {"pools": (("/a{1...2}",), ("/b{1...2}",))}),
        ("server http://h{1...4}/d", {}, {}, {"pools": (("https://h{1...4}/d",),)}),
        (
            "server /d",
            {"MINIO_ADDRESS": ":9100", "MINIO_BROWSER": "off"},
            {},
            {"port": 9100, "console": None},
        ),
        ("server /d --address :9000", {"MINIO_ADDRESS": ":9100"}, {}, {"port": 9000}),
        ("server /d --ftp address=:21 --ftp=a=b", {}, {}, {"flags": ("--ftp=address=:21", "--ftp=a=b")}),
        ("server /d", {"MINIO_ACCESS_KEY": "a", "MINIO_SECRET_KEY": "b"}, {}, {"root": Keys("a", "b")}),
        ("server /d --sftp=ssh-private-key=k/id", {}, {}, {"flags": ("--sftp=ssh-private-key=/srv/k/id",)}),
        ("server /d", {"MINIO_ROOT_USER": "alone"}, {}, {"root": DEFAULT_KEYS}),
        (
            "server /d",
            {"MINIO_ROOT_USER": "a", "MINIO_ROOT_USER_FILE": "gone", "MINIO_ROOT_PASSWORD_FILE": "key"},
            {"/run/secrets/key": ' "b"\n', "/srv/key": "other"},
            {"root": Keys("a", '"b"')},
        ),
        (
            "server",
            {"MINIO_CONFIG_ENV_FILE": "/env", "MINIO_ROOT_USER": "loses"},
            {
                "/env": "#A=b\r\nexport MINIO_ROOT_USER='a'\r\nMINIO_ROOT_PASSWORD=$b \\#\n"
                "MINIO_VOLUMES=/d\nMINIO_ADDRESS=:1"
            },
            {"root": Keys("a", "$b \\#"), "pools": (("/d",),), "port": 9000},
        ),
        (
            "server --config c.yml",
            {},
            {
                "/srv/c.yml": "version: v2\naddress: ':9100'\nrootUser: a\nrootPassword: 012\n"
                "pools: [{args: [/a, /b]}]\noptions: {ftp: {address: ':21', force-tls: true}, "
                "sftp: {address: ''}}"
            },
            {
                "root": Keys("a", "012"),
                "pools": (("/a", "/b"),),
                "port": 9100,
                "flags": ("--ftp=address=:21",),
            },
        ),
        (
            "server /d",
            {},
            {
                f"/home/m/.minio/certs/{name}": text
                for name, text in {
                    "public.crt": "C",
                    "private.key": "K",
                    "CAs/x.pem": f"# ours\r\n{CA}",
                    "b/public.crt": "C",
                    "b/private.key": "K",
                }.items()
            },
            {"certificate": "C", "key": "K", "cas": CA, "other_certificates": ("/home/m/.minio/certs/b",)},
        ),
        ("server /d -C /etc/m", {}, {"/etc/m/certs/public.crt": "C"}, {"certificate": ""}),
    ],
)
def test_settings(command, env, files, expected):
    settings = node_of(command, env, files).settings
    assert {name: getattr(settings, name) for name in expected} == expected


def test_variables_are_divided_between_the_spec_and_the_vault():
    plain = {"MINIO_DOMAIN": "s3.example", "GOGC": "50", "MINIO_KMS_KES_KEY_FILE": "/etc/kes.key"}
    secret = {
        "MINIO_IDENTITY_LDAP_LOOKUP_BIND_PASSWORD": "x",
        "MINIO_KMS_KES_API_KEY": "x",
        "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_FILE_UPLOADS": "x",
        "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_QUEUE_DIR": "/x",
        "MINIO_IDENTITY_OPENID_CLIENT_SECRET_ACTIVE_DIR": "/x",
        "MINIO_NOTIFY_POSTGRES_CONNECTION_STRING_FILE_INDEX": "x",
        "MINIO_NOTIFY_AMQP_URL_ONE": "amqp://u:p@host",
        "MINIO_NOTIFY_WEBHOOK_ENDPOINT_CHAT": "https://chat.example/hook/x",
        "MINIO_NOTIFY_POSTGRES_CONNECTION_STRING": "host=db",
        "https_proxy": "http://u:p@proxy",
    }
    dropped = {"MINIO_OPTS": "x", "MINIO_ROOT_USER": "x", "PATH": "/bin", "DATA": "/d", "MINIO_EMPTY": ""}
    moved = {"MINIO_KMS_SECRET_KEY_FILE": "/kms", "MINIO_SERVER_URL": "http://s3.example:9000"}
    node = node_of("server /d --log-dir logs", plain | secret | dropped | moved, {"/kms": "k:v\n"})
    assert minio_adoption.divide_env(node) == (
        plain | {"MINIO_LOG_DIR": "/srv/logs", "MINIO_SERVER_URL": "https://s3.example:9000"},
        secret | {"MINIO_KMS_SECRET_KEY": "k:v"},
    )
    origin = minio_adoption.origin_of({"n1": node}, {}, minio_adoption.Report(0, "", ("/queue",)))
    assert origin.writable == ("/queue", "/srv/logs")
    assert "left out: DATA." in "".join(with_files(lambda f: list(minio_node.differences(node, f)), {}))


def test_files_that_would_restart_it_differently_are_named():
    assert list(minio_node.restart_hazards(node_of())) == []
    node = node_of(program="/bin/minio", program_replaced=True, properties={"NeedDaemonReload": "yes"})
    edited, unloaded, replaced = minio_node.restart_hazards(
        replace(node, unit=replace(node.unit, edited=("A",)))
    )
    assert "set A otherwise" in edited and "was edited" in unloaded and "/bin/minio" in replaced


def test_the_limits_of_the_unit_become_the_tenants():
    node = node_of(properties={"MemoryMax": str(2**31), "CPUQuotaPerSecUSec": "1s 500ms"})
    assert minio_adoption.limits_of(node) == {"memory": "2048MiB", "cpu": "1.5"}


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"command": "gateway nas /data"}, "does not run `minio server`"),
        ({"command": "server /d --novel"}, "flag --novel"),
        ({"command": "server /d --address :9200"}, "does not listen there"),
        ({"command": "server /d --address :https"}, "no port number"),
        ({"command": "server /d{a...f}"}, "decimal"),
        ({"command": "server /d{1...999999}"}, "decimal"),
        ({"command": "server http://h{1...2}:900{0...1}/d"}, "several servers on a host"),
        ({"command": "server --config /gone"}, "no longer a valid"),
        ({"command": "server"}, "no longer say where"),
        ({"env": {"MINIO_KMS_SECRET_KEY_FILE": "/gone"}}, "KMS key file"),
        ({"env": {"MINIO_KMS_KES_KEY_FILE": "/run/credentials/m/k"}}, "exists only while"),
        ({"properties": {"KillMode": "process", "MainPID": "7"}}, "leave the server running"),
        ({"contained": True}, "container"),
        ({"user": None}, "no lasting name"),
        ({"properties": {"DynamicUser": "yes"}}, "no lasting name"),
        ({"properties": {"RequiredBy": "multi-user.target app.service"}}, "^..app.service is tied"),
        ({"properties": {"IPAddressDeny": "0.0.0.0/0"}}, "IPAddressDeny"),
        ({"properties": {"LoadState": "not-found"}}, "no unit"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(how, said):
    with pytest.raises(Unadoptable, match=said):
        node_of(**how)


@pytest.mark.parametrize(
    ("count", "programs", "said"),
    [(0, (), "not running"), (0, ("docker",), "container"), (2, ("minio", "minio"), "several servers")],
)
def test_the_unit_must_run_one_server(count, programs, said):
    unit = unit_of("server /d")
    with pytest.raises(Unadoptable, match=said):
        minio_node.read_node(
            replace(unit, processes=unit.processes * count, programs=programs), UnmanagedFiles()
        )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (json.dumps({"version": "1", "format": "fs", "fs": {}}), "old FS format"),
        ("[", "damaged"),
        ("", "missing"),
    ],
)
def test_formats_that_are_refused(text, said):
    with pytest.raises(Unadoptable, match=said):
        with_files(lambda files: minio_node.read_formats(["/d"], files), {"/d/.minio.sys/format.json": text})


def test_the_fs_format_is_named_when_it_keeps_the_server_from_starting():
    unit = UnmanagedUnit("minio.service", folders=("/etc/certs", "/data/"))
    with pytest.raises(Unadoptable, match="/data/ is in the old FS format"):
        with_files(
            lambda f: minio_node.read_node(unit, f), {"/data/.minio.sys/format.json": '{"format":"fs"}'}
        )


@pytest.mark.parametrize(
    ("endpoints", "refused", "accepted"),
    [
        ("/d{1...4}", "2021-06-17", "2022-03-01"),
        ("http://h{1...4}/d", "2022-04-26", "2022-04-29"),
        ("http://h{1...4}/d", "2022-01-25", "2022-01-08"),
        ("d{1...4}", "2022-10-24", "2022-11-17"),
    ],
)
def test_releases_that_would_not_start_are_refused(endpoints, refused, accepted):
    node = node_of(f"server {endpoints}")
    minio_adoption.check_release("n1", Build("a", "x86_64", "minio", accepted), node)
    with pytest.raises(Refusal, match="upgrade it first"):
        minio_adoption.check_release("n1", Build("a", "x86_64", "minio", refused), node)


def test_nodes_that_disagree_are_named_without_their_values():
    other = node_of(
        env={"MINIO_X": "HIDDEN", "MINIO_ROOT_USER": "a", "MINIO_ROOT_PASSWORD": "HIDDEN"}, sha256="d"
    )
    with pytest.raises(Refusal, match="n3: it disagrees with n1 on: binary, root keys, MINIO_X") as refusal:
        cluster.check_agreement({"n1": node_of(), "n2": node_of(env={"NODE": "2"}), "n3": other})
    assert len(refusal.value.problems) == 1 and "HIDDEN" not in str(refusal.value)


@pytest.mark.parametrize(
    ("names", "own", "said"),
    [
        ([], {"n1": [], "n2": []}, "each run a standalone"),
        (["a", "b"], {"n1": ["a"]}, "host b is none of n1"),
        (["a"], {"n1": ["a"], "n2": ["a"]}, "host a is n1 and n2"),
        (["a"], {"n1": ["a"], "n2": []}, "n2: none of its endpoints"),
        (["a", "b"], {"n1": ["a", "b"]}, "call it a and b"),
    ],
)
def test_endpoints_that_cannot_be_matched(names, own, said):
    with pytest.raises(Refusal, match=said):
        cluster.match_hosts(names, own)


def test_the_order_of_a_list_is_kept():
    (pool,) = pools_of(node_of("server http://b/2 http://b/1 http://a/2 http://a/1"))
    assert pool.drives == [("b", "/2"), ("b", "/1"), ("a", "/2"), ("a", "/1")]


def test_a_config_file_deals_its_drives_out():
    config = "version: v1\npools: [[http://a/1, http://a/2, 'http://b/{1...2}'], ['http://c{1...2}/1']]"
    first, second = pools_of(node_of("server --config /c", files={"/c": config}))
    assert first.drives == [("a", "/1"), ("b", "/1"), ("a", "/2"), ("b", "/2")]
    assert (first.arguments, first.order, second.name, second.hosts) == ((), (), "pool-2", ("c1", "c2"))


@pytest.mark.parametrize(
    ("command", "damage", "said"),
    [
        ("server /a{1...2} /b{1...2}", {}, "several pools on one host"),
        ("server http://a/1 http://b/2", {}, "same data paths"),
        ("server /1 /2", {"deployment_id": "other"}, "n1: /2: its format.json"),
        ("server /1 /2", {"drive_id": "other"}, "n1: /2: its format.json"),
    ],
)
def test_pools_that_are_refused(command, damage, said):
    def edit(formats):
        if damage:
            formats["n1"]["/2"] = replace(formats["n1"]["/2"], **damage)

    with pytest.raises(Refusal, match=said):
        pools_of(node_of(command), edit)


def test_environment_files_read_as_in_systemd():
    text = '# A=no\n;B=no\nC = one \\\ntwo  \r\nD="a\nb \\" \\n\\\nc"\nE=\'$x\\\' "y"z"\nF=\nG=a # b\n'
    assert envfile.parse(text) == {"C": "one two", "D": 'a\nb " \\nc', "E": '$x\\yz"', "F": "", "G": "a # b"}
