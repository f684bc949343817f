"""Settings that open a bucket or shorten its objects' life. Manifests list those that were replaced."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, order=True)
class Exposure:
    kind: Literal["public", "expiry", "unversioned", "user", "read", "write", "policy"]
    bucket: str = ""
    days: int = 0
    user: str = ""
    key: str = ""  # the mask of that user's access key
    policy: str = ""  # a digest
