"""The connector for `inventory: local`: the host code in child processes, as the operator."""

import socket
from pathlib import Path

from orchestrator.connectors import session
from orchestrator.connectors.outages import Outages
from orchestrator.connectors.pipe import spawn
from orchestrator.connectors.session_connector import Purpose, SessionConnector


def dial_directly(address: str, port: int) -> socket.socket:
    direct = socket.create_connection((address, port), 5)
    direct.settimeout(None)
    return direct


class LocalConnector(SessionConnector):
    def __init__(self, host: str, folder: Path, outages: Outages) -> None:
        super().__init__(host, outages)
        self._folder = folder

    def dial(self, host: str, address: str, port: int) -> socket.socket:
        return dial_directly(address, port)

    def _open(self, purpose: Purpose) -> session.Session:
        pipe = spawn(self._host, session.LOCAL_COMMAND, self._folder)
        return self._start(pipe, purpose, session.START_SECONDS)
