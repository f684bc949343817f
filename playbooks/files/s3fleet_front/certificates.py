"""When certificates end, for Prometheus. Python's ssl module tells that only of a peer's."""

from __future__ import annotations

import base64
import re
from collections.abc import Mapping
from datetime import datetime, timezone

# In DER, the validity is the first sequence of two times: UTCTime, or GeneralizedTime from 2050 on.
_TIME = rb"(?:\x17\x0d|\x18\x0f)([0-9]{12,14})Z"
_VALIDITY = re.compile(rb"\x30[\x1e\x20\x22]" + _TIME * 2)
_WARN_AHEAD = 30 * 86400


def _seconds(written: bytes) -> int:
    form = "%Y%m%d%H%M%S" if len(written) == 14 else "%y%m%d%H%M%S"
    return int(datetime.strptime(written.decode(), form).replace(tzinfo=timezone.utc).timestamp())


def validity(pem: str) -> tuple[int, int]:
    """Of the first certificate: when it is overdue for renewal, and when it ends."""
    body = pem.partition("-----BEGIN CERTIFICATE-----")[2].partition("-----END")[0]
    found = _VALIDITY.search(base64.b64decode(body))
    if not found:
        raise ValueError("no certificate")
    start, end = map(_seconds, found.groups())
    # ACME renews with a third of the life left, so a short-lived one is not overdue before that.
    return end - min(_WARN_AHEAD, (end - start) // 4), end


def as_metrics(by_labels: Mapping[str, str]) -> str:
    times = {labels: validity(pem) for labels, pem in by_labels.items()}
    return "".join(
        f"s3fleet_certificate_{name}_timestamp_seconds{labels} {pair[index]}\n"
        for index, name in enumerate(("overdue", "expiry"))
        for labels, pair in times.items()
    )
