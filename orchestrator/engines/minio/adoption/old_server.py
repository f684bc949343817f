"""Asks a hand-installed MinIO about itself. Requests are signed here, and sent from its own host."""

import base64
import json
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.engines.adoption import Ask
from orchestrator.engines.minio.admin.api import decrypted
from orchestrator.engines.minio.adoption.node import Node
from orchestrator.engines.minio.adoption.settings import Report, has_default_keys
from orchestrator.model import PROBE_BUCKET
from orchestrator.model.inventory import url_host
from orchestrator.s3.errors import ProbeError
from orchestrator.s3.pool import Reply
from orchestrator.s3.probe import compare

_ADMIN = "/minio/admin/v3"


@dataclass(frozen=True)
class OldServer:
    """Its methods fail with ProbeError."""

    ask: Ask
    host: str
    node: Node

    def _send(self, *requests: Sequence[str], region: str = "us-east-1") -> list[Reply]:
        """Each is a method, a target and perhaps a body."""
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        settings = self.node.settings
        address, root = settings.listen or "127.0.0.1", settings.root
        place = f"{url_host(address)}:{settings.port}"
        messages = []
        for method, target, *rest in requests:
            body = "".join(rest)
            request = AWSRequest(method, f"http://{place}{target}", {"Host": place}, body.encode())
            S3SigV4Auth(Credentials(root.access_key, root.secret_key), "s3", region).add_auth(request)
            messages.append(
                {"method": method, "target": target, "body": body, "headers": dict(request.headers)}
            )
        asked = {"address": address, "port": settings.port, "certificate": settings.certificate}
        answer = self.ask("unmanaged-ask", {self.host: {**asked, "messages": messages}})
        replies = answer[self.host]["replies"]
        for reply in (reply for reply in replies if "fault" in reply):
            raise ProbeError(reply["fault"], "connection")
        return [Reply(reply["status"], base64.b64decode(reply["body"])) for reply in replies]

    def _body(self, reply: Reply) -> bytes:
        if reply.status >= 300:
            root = self.node.settings.root
            raise reply.error((root.access_key, root.secret_key))
        return reply.body

    def _decrypted(self, reply: Reply) -> str:
        return decrypted(self._body(reply), self.node.settings.root.secret_key).decode(errors="replace")

    def report(self) -> Report:
        """Writes nothing. Fails unless the tenant is whole, with no data on the move between pools."""
        calls = ("info", "config", "list-service-accounts", "pools/list")
        about, config, accounts, pools = self._send(*(("GET", f"{_ADMIN}/{call}") for call in calls))
        try:
            info = json.loads(self._body(about))
            drives = [drive for server in info["servers"] for drive in server.get("drives") or ()]
            count = sum(map(len, self.node.pools))
            if (good := sum(d.get("state") == "ok" and not d.get("healing") for d in drives)) < count:
                raise ProbeError(f"only {good} of its {count} drives are online and healed")
            for pool in json.loads(pools.body) if pools.status == 200 else ():
                drain = pool.get("decommissionInfo") or {}
                if not drain.get("startTime", "0001").startswith("0001") and not drain.get("canceled"):
                    raise ProbeError(f"its pool {pool['id'] + 1} is being decommissioned, or has been")
            stored = (line for line in self._decrypted(config).split("\n") if not line.startswith("#"))
            folders = re.findall(r'\b\w+_dir=(?:"(/[^"]+)"|(/\S+))', "\n".join(stored))
            owned = has_default_keys(self.node) and json.loads(self._decrypted(accounts)).get("accounts")
            return Report(
                parity=max(info["backend"].get("standardSCParity", 0), 0) if count > 1 else 0,
                region=info.get("region", ""),
                writable=tuple(sorted({quoted or bare for quoted, bare in folders})),
                root_has_service_accounts=bool(owned),
            )
        except (ValueError, KeyError, TypeError):
            raise ProbeError("its reply was not understood") from None

    def round_trip(self, deployment_id: str) -> None:
        key, body = f"/{PROBE_BUCKET}/probe/{secrets.token_hex(16)}", secrets.token_hex(512)
        (about,) = self._send(("GET", f"{_ADMIN}/info"))  # the admin API takes any region, and S3 does not
        named = re.search(rb'"region":"([\w-]+)"', self._body(about))
        if f'"deploymentID":"{deployment_id}"'.encode() not in about.body:
            raise ProbeError("it runs another deployment than the adopted one; check its data paths")
        steps = ("PUT", f"/{PROBE_BUCKET}"), ("PUT", key, body), ("GET", key), ("DELETE", key)
        _, *replies = self._send(*steps, region=named[1].decode() if named else "us-east-1")
        _, read, _ = map(self._body, replies)
        compare(read, body.encode())
