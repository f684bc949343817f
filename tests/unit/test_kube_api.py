"""The Kubernetes client's settings, which the lab's certificate logins do not cover."""

import json
import socket
from contextlib import closing

from kubernetes.config import kube_config

from orchestrator.platforms.kubernetes.api import Api
from tests.https_server import serving


def test_with_a_token_every_request_still_takes_the_tunnel(tmp_path, monkeypatch):
    with serving(tmp_path) as server, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        (tmp_path / "ca.crt").write_text(server.trust)
        cluster = {
            "server": f"https://127.0.0.1:{closed.getsockname()[1]}",
            "certificate-authority": "ca.crt",
        }
        config = {
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": {"token": "abc"}}],
        }
        (tmp_path / "config").write_text(json.dumps(config))
        monkeypatch.setattr(kube_config, "KUBE_CONFIG_DEFAULT_LOCATION", str(tmp_path / "config"))
        with closing(Api(None, lambda *_: socket.create_connection(server.server_address))) as api:
            assert [api.get("Namespace", "", name) for name in "ab"] == [{}, {}]
        assert [headers["Authorization"] for headers in server.requests] == ["Bearer abc"] * 2
