"""A connection to a pod's port, through the API server. Imported only once the extra is known to be there."""

import socket
from contextlib import suppress
from typing import Any

from kubernetes.stream import ws_client


class _QuietForward(ws_client.PortForward):
    def _proxy(self) -> None:
        """The library's thread prints a traceback, and leaks both ends, when either hangs up abruptly."""
        with suppress(Exception):  # whoever uses the connection sees it close
            super()._proxy()  # type: ignore[no-untyped-call]
        for port in self.local_ports.values():
            port.python.close()
        self.websocket.shutdown()


def connect(settings: Any, url: str, headers: dict[str, str], port: int) -> socket.socket:
    headers = {**headers, "sec-websocket-protocol": "v4.channel.k8s.io"}
    stream = ws_client.create_websocket(settings, url, headers)  # type: ignore[no-untyped-call]
    forward = _QuietForward(stream, [port])  # type: ignore[no-untyped-call]
    return socket.socket(fileno=forward.socket(port).detach())  # type: ignore[no-untyped-call]
