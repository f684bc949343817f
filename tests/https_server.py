"""A small HTTPS server on loopback, with a certificate like a tenant's, for what stands in front of one."""

import http.server
import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime

from orchestrator.state.generate import new_secrets
from orchestrator.tls.certificates import issue


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.headers)
        self.send_response(200)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"{}")

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Has `trust` and `requests`. Leaves its certificate, which names only 127.0.0.1, in server.pem."""
    now = datetime.now(UTC)
    secrets = new_secrets("prod", "a", now)
    certificate = issue(secrets.authority, secrets.server_key, ["127.0.0.1"], now)
    (folder / "server.pem").write_text(certificate + secrets.server_key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.trust, server.requests = secrets.authority.certificate, []
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
