"""Routes, TLS and the round trip, against a real server."""

import logging
import os
import pickle
import socket
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from orchestrator.engines.minio.admin.api import call
from orchestrator.model import PROBE_BUCKET
from orchestrator.s3 import routes
from orchestrator.s3.client import Network
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.probe import round_trip
from orchestrator.state.generate import new_keys, new_secrets
from tests.minio_server import ADMIN, free_port, running_minio


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_minio(tmp_path_factory.mktemp("s3"), region="eu-west-1") as server:
        yield server


def tunnel_to(server, calls=None):
    """Stands where SSH would: reaches the server whichever port was asked for."""

    def dial(*target):
        if calls is not None:
            calls.append(target)
        connection = socket.socket()
        connection.connect(("127.0.0.1", server.endpoint.port))
        return connection

    return dial


def failure_of(client):
    with pytest.raises(ProbeError) as caught:
        round_trip(client)
    return caught.value


@pytest.fixture
def silent_port(monkeypatch):
    """Linux drops connection attempts to a listener whose queue is full."""
    monkeypatch.setattr(routes, "_TIMEOUT_BEFORE_TUNNEL", 0.2)
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener, ExitStack() as stack:
        stack.enter_context(socket.create_connection(listener.getsockname()))
        yield listener.getsockname()[1]


@pytest.fixture
def direct_tries(monkeypatch):
    tries, connect = [], socket.create_connection

    def counted(address, *rest):
        tries.append(address)
        return connect(address, *rest)

    monkeypatch.setattr(socket, "create_connection", counted)
    return tries


def test_first_probes_race_to_make_the_bucket_and_leave_it_empty(server):
    with ThreadPoolExecutor(8) as pool:
        assert all(seconds > 0 for seconds in pool.map(round_trip, [server.client] * 8))
    assert server.client.s3.list_objects_v2(Bucket=PROBE_BUCKET)["KeyCount"] == 0


def test_a_reachable_server_is_not_tunnelled(server):
    calls = []
    with Network(tunnel_to(server, calls)) as network:
        client = network.client(server.endpoint, server.access)
        assert network.client(server.endpoint, server.access) is client
        round_trip(client)
        assert client.served_certificate().split() == server.certificate.split()
        assert (client.tunnelled, calls) == (False, [])


def test_a_closed_port_is_tunnelled(server):
    endpoint, calls = replace(server.endpoint, port=free_port()), []
    with Network(tunnel_to(server, calls)) as network:
        client = network.client(endpoint, server.access)
        round_trip(client)
        assert ADMIN.report(client).drives
        assert client.tunnelled
        assert calls == [("node1", "127.0.0.1", endpoint.port)]


def test_case_22_a_tunnel_still_verifies_the_name(server):
    endpoint = replace(server.endpoint, address="127.0.0.2", port=free_port())
    with Network(tunnel_to(server)) as network:
        error = failure_of(network.client(endpoint, server.access))
    assert error.kind == "tls"
    assert "not valid for '127.0.0.2'" in str(error)


def test_a_silent_host_costs_one_time_out(server, silent_port, direct_tries):
    with Network(tunnel_to(server)) as network:
        for port in (silent_port, free_port()):
            client = network.client(replace(server.endpoint, port=port), server.access)
            round_trip(client)
            client.served_certificate()
            assert client.tunnelled
    assert direct_tries == [("127.0.0.1", silent_port)]


def test_a_host_that_was_silent_is_tried_again_when_ssh_cannot_forward(server, silent_port, monkeypatch):
    def forbidden(*_):
        raise OSError("forwarding is disabled")

    with Network(forbidden) as network:
        error = failure_of(network.client(replace(server.endpoint, port=silent_port), server.access))
        assert str(error) == "write: connection timed out; through SSH: forwarding is disabled"
        monkeypatch.setattr(routes, "_SILENCE_RECHECK", 0)
        assert round_trip(network.client(server.endpoint, server.access))


def test_a_preferred_tunnel_is_used_without_trying_directly(server, direct_tries):
    with Network(tunnel_to(server), prefer_tunnel=lambda host: host == "node1") as network:
        client = network.client(server.endpoint, server.access)
        round_trip(client)
        assert (client.tunnelled, direct_tries) == (True, [])


def test_a_server_that_starts_between_the_two_tries_is_reached_directly(tmp_path):
    with running_minio(tmp_path) as starting:
        starting.stop()

        def dial(*target):
            starting.start()
            return tunnel_to(starting)(*target)

        with Network(dial) as network:
            client = network.client(starting.endpoint, starting.access)
            round_trip(client)
            assert not client.tunnelled


def test_failures_have_a_kind_and_no_key(server, caplog):
    caplog.set_level(logging.DEBUG)
    other_ca = new_secrets("test", "other", datetime.now(UTC)).authority.certificate
    wrong_secret = replace(server.secrets.root, secret_key=new_keys().secret_key)
    for endpoint, access, kind, words in [
        (replace(server.endpoint, port=free_port()), server.access, "connection", "connection refused"),
        (server.endpoint, replace(server.access, trust=other_ca), "tls", "certificate rejected"),
        (server.endpoint, replace(server.access, trust=None), "tls", "certificate rejected"),
        (server.endpoint, replace(server.access, trust="junk"), "tls", "no readable certificate"),
        (server.endpoint, replace(server.access, keys=new_keys()), "denied", "InvalidAccessKeyId"),
        (server.endpoint, replace(server.access, keys=wrong_secret), "denied", "SignatureDoesNotMatch"),
    ]:
        error = failure_of(server.network.client(endpoint, access))
        assert error.kind == kind
        assert words in str(error)
        shown = "".join(traceback.format_exception(error)) + caplog.text
        assert access.keys.access_key not in shown
        assert access.keys.secret_key not in shown


def test_a_listener_that_never_answers_times_out(server, monkeypatch):
    monkeypatch.setattr(routes, "TIMEOUT", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        endpoint = replace(server.endpoint, port=listener.getsockname()[1])
        assert (
            str(failure_of(server.network.client(endpoint, server.access))) == "write: connection timed out"
        )


def test_wrong_bytes_fail_the_probe_which_still_cleans_up(server):
    def overwrite_first(method, path, *more, **named):
        if method == "GET":
            server.client.request("PUT", path, body=b"other")
        return server.client.request(method, path, *more, **named)

    client = server.client.with_keys(server.secrets.root)
    client.request = overwrite_first
    assert str(failure_of(client)) == "read: the object differs from what was written"
    assert server.client.s3.list_objects_v2(Bucket=PROBE_BUCKET)["KeyCount"] == 0


def test_a_kept_connection_that_the_server_dropped_is_replaced(server):
    server.client.s3.create_bucket(Bucket="private")
    for _ in range(3):
        server.client.s3.put_object(Bucket="private", Key="a", Body=b"data")
        assert server.client.request("GET", "/private/a", signed=False).status == 403
    assert server.client.request("GET", "/private/a").body == b"data"


def test_a_network_that_has_ended_opens_no_connection(server, direct_tries):
    with Network() as network:
        used = network.client(server.endpoint, server.access)
        round_trip(used)
    for client in (used, network.client(replace(server.endpoint, host="other"), server.access)):
        assert str(failure_of(client)) == "write: the command has ended"
        with pytest.raises(ProbeError, match="has ended"):
            client.connect()
    assert len(direct_tries) == 1


def test_admin_calls_log_no_key_and_leave_the_loggers_alone(server, caplog):
    caplog.set_level(logging.DEBUG)
    with Network() as network:
        client, key = network.client(server.endpoint, server.access), new_keys().access_key
        with pytest.raises(ProbeError, match="NoSuchUser"):
            call(client, "GET", "user-info", {"accessKey": key})
        assert ADMIN.access_keys(client) == set()
    assert key not in caplog.text and server.access.keys.access_key not in caplog.text
    assert [logging.getLogger(name).level for name in ("botocore", "urllib3")] == [logging.NOTSET] * 2


def test_many_tenants_do_not_use_up_open_files(server):
    before = len(os.listdir("/dev/fd"))
    with Network() as network:
        for number in range(100):
            assert ADMIN.service(network.client(replace(server.endpoint, host=f"n{number}"), server.access))
        assert len(os.listdir("/dev/fd")) - before < 80


def test_broken_aws_settings_are_ignored(server, tmp_path):
    (tmp_path / ".aws/models/s3/2006-03-01").mkdir(parents=True)
    for name in ("config", "credentials", "models/s3/2006-03-01/service-2.json"):
        (tmp_path / ".aws" / name).write_text("[broken")
    nowhere = f"http://127.0.0.1:{free_port()}"
    environment = {
        "HOME": str(tmp_path),
        "AWS_EC2_METADATA_DISABLED": "true",
        **dict.fromkeys(("AWS_ENDPOINT_URL", "AWS_EC2_METADATA_SERVICE_ENDPOINT", "HTTPS_PROXY"), nowhere),
        **dict.fromkeys(("AWS_USE_FIPS_ENDPOINT", "AWS_USE_DUALSTACK_ENDPOINT"), "true"),
        **dict.fromkeys(
            ("AWS_PROFILE", "AWS_CA_BUNDLE", "AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN"), "missing"
        ),
        **dict.fromkeys(("AWS_MAX_ATTEMPTS", "AWS_RETRY_MODE", "AWS_DEFAULTS_MODE"), "nonsense"),
    }
    program = (
        "import pickle, sys\n"
        "from orchestrator.s3.client import Network\n"
        "from orchestrator.s3.probe import round_trip\n"
        "round_trip(Network().client(*pickle.load(sys.stdin.buffer)))\n"
    )
    given = pickle.dumps((server.endpoint, server.access))
    run = subprocess.run(
        [sys.executable, "-c", program], input=given, env=environment, capture_output=True, check=False
    )
    assert (run.returncode, run.stderr) == (0, b"")
