"""The data that the other layers exchange."""

from typing import Any

Json = dict[str, Any]

PROBE_BUCKET = "s3fleet-probe"
DEFAULT_FORKS = 20
DEFAULT_TIMEOUT = 90
ACCESS_SUFFIX = ".access"  # of a file that gives read-only access
