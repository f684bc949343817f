"""The one file that holds a bucket's settings. No heal visits it, and each node answers from its memory."""

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, call
from orchestrator.s3.client import Client
from orchestrator.s3.documents import parse_xml


def settings_name(bucket: str) -> str:
    return f".minio.sys/buckets/{bucket}/.metadata.bin"


def _update_nothing(client: Client, bucket: str, year: str) -> None:
    """The server reads the file, and saves it again unless the update is older than the bucket."""
    update = {"bucket": bucket, "updatedAt": f"{year}-01-02T00:00:00Z"}
    call(client, "PUT", "site-replication/peer/bucket-meta", {}, update)


def read_from_drives(client: Client, bucket: str) -> None:
    _update_nothing(client, bucket, "0001")


def load(client: Client, bucket: str) -> None:
    _update_nothing(client, bucket, "9999")


def not_loaded(client: Client) -> list[str]:
    """The time of its creation is one of a bucket's settings."""
    with client.attempt("list buckets", ADMIN_TIMEOUT):
        listed = parse_xml(client.fetch("GET", "/")).iter("Bucket")
        return [b.findtext("Name", "") for b in listed if b.findtext("CreationDate", "").startswith("0001")]
