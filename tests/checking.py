"""Puts questions to the checker as the front does, with a stand-in for the engine."""

import base64
import re

from orchestrator.model.health import RESERVE
from playbooks.files.s3fleet_front import checker
from playbooks.files.s3fleet_front.accounts import Accounts
from playbooks.files.s3fleet_front.minio_api import Account
from playbooks.files.s3fleet_front.minio_joining import Joining
from playbooks.files.s3fleet_front.minio_room import MinioRoom
from playbooks.files.s3fleet_front.minio_rules import MinioRules
from playbooks.files.s3fleet_front.request import Refused, as_bytes

TRAILER = "STREAMING-UNSIGNED-PAYLOAD-TRAILER"


class Engine:
    """Stands for MinioApi where a test needs what no MinIO here does: an outage, or a later build."""

    root = "root", "root-secret"

    def __init__(self, later_build=False):
        self.secrets = {"app": "app-secret", "other": "other-secret"}
        self.exports = 0
        self.failing = set()
        self.checks_uploads = lambda: later_build
        self.may_replicate = lambda *_: False
        self.has_object_lock = lambda bucket: bucket == "vault"
        self.has_default_retention = lambda _: False

    def accepts(self, access_key, secret):
        if "accepts" in self.failing:
            raise Refused("SlowDown", "")
        if access_key not in self.secrets:
            raise Refused("InvalidAccessKeyId", "")
        return self.secrets[access_key] == secret

    def export_accounts(self):
        self.exports += 1
        if "export" in self.failing:
            raise Refused("SlowDown", "")
        return {key: Account(secret) for key, secret in self.secrets.items() if key != "unlisted"}


def rules(engine=None, room=None, **options):
    engine = engine or Engine()
    room = room or MinioRoom({"reserve": RESERVE, "pools": [{"sets": []}]}, dict)
    accounts = Accounts(engine, sleep=lambda _: None)
    return MinioRules(engine, accounts, room, Joining(engine, 1), ["s3.test"], **options).check


def subrequest(method, target, headers=(), body=b""):
    """`headers` are pairs. Like Caddy, this passes on neither the body's framing nor its length."""
    length = next((value for name, value in headers if name.lower() == "content-length"), "")
    lines = [(n, v) for n, v in headers if n.lower() not in ("content-length", "transfer-encoding")]
    own = {"Method": method, "Target": target, "Length": length, "Client": "127.0.0.1"}
    own["Body"] = base64.b64encode(body).decode()
    lines += [(f"S3fleet-{name}", value) for name, value in own.items()]
    return as_bytes("\r\n".join(["GET /_check HTTP/1.1", *(f"{name}: {value}" for name, value in lines)]))


def verdict(head, check):
    """The error's code, or "pass"."""
    reply = checker.answer(head, check)
    return "pass" if reply == checker.PASS else re.search(rb"<Code>(\w+)<", reply)[1].decode()
