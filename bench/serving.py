"""Checks, off the clock and in the same way for every side, that what was deployed serves S3."""

import contextlib
import functools
import os
import secrets
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import boto3
import urllib3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from bench.running import Invalid

if TYPE_CHECKING:
    from mypy_boto3_s3 import S3Client

BUCKET = "bench"
REGION = "us-east-1"
_session = functools.cache(boto3.Session)


@dataclass(frozen=True)
class Keys:
    access: str = field(default_factory=lambda: secrets.token_hex(10))
    secret: str = field(default_factory=lambda: secrets.token_hex(20))


@dataclass(frozen=True)
class Node:
    url: str
    keys: Keys

    def client(self) -> "S3Client":
        # Each side has its own authority, and the lab has no one to impersonate a host.
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
        config = Config(
            signature_version="s3v4", retries={"total_max_attempts": 1}, read_timeout=10, proxies={}
        )
        return _session().client(
            "s3",
            REGION,
            endpoint_url=self.url,
            aws_access_key_id=self.keys.access,
            aws_secret_access_key=self.keys.secret,
            verify=False,
            config=config,
        )


def _round_trip(s3: "S3Client", deadline: float) -> None:
    key, body = secrets.token_hex(8), os.urandom(1024)
    while True:
        try:
            with contextlib.suppress(s3.exceptions.BucketAlreadyOwnedByYou):
                s3.create_bucket(Bucket=BUCKET)
            s3.put_object(Bucket=BUCKET, Key=key, Body=body)
            if s3.get_object(Bucket=BUCKET, Key=key)["Body"].read() != body:
                raise Invalid(f"{s3.meta.endpoint_url} returned other bytes than it was given")
            return
        except (BotoCoreError, ClientError) as error:
            if time.monotonic() > deadline:
                raise Invalid(f"{s3.meta.endpoint_url} does not serve S3: {error}") from None
            time.sleep(0.1)


def check(nodes: Sequence[Node], patience: float = 0) -> None:
    """An object goes in and out through every node. Only a side that promises no such thing gets patience."""
    clients, deadline = [node.client() for node in nodes], time.monotonic() + patience
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda s3: _round_trip(s3, deadline), clients))
