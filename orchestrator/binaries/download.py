"""One HTTP download, bounded in time and size."""

import hashlib
import http.client
import ipaddress
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit, urlunsplit

from orchestrator.binaries.identify import Unusable
from orchestrator.model.wording import format_size

SILENCE_SECONDS = 30.0
DEADLINE_SECONDS = 1800.0
SIZE_LIMIT = 1024**3


def _unavailable(problem: str) -> Unusable:
    return Unusable(problem, "check the URL, the network and any proxy", offer_file=True)


def download(url: str, target: Path) -> str:
    """Saves the file and returns its sha256."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    digest, size = hashlib.sha256(), 0
    with _open(url) as response, target.open("wb") as file:
        promised = response.length or 0
        while chunk := _read(response):
            size += len(chunk)
            if max(size, promised) > SIZE_LIMIT:
                raise Unusable(f"is larger than {format_size(SIZE_LIMIT)}", "check the URL")
            if time.monotonic() > deadline:
                raise _unavailable(f"was still downloading after {DEADLINE_SECONDS:g} seconds")
            digest.update(chunk)
            file.write(chunk)
    if size < promised:
        raise Unusable(f"the download was cut short at {size} of {promised} bytes", "try again")
    return digest.hexdigest()


class _ProxyUnlessLoopback(urllib.request.ProxyHandler):
    def proxy_open(self, req: urllib.request.Request, proxy: str, type: str) -> Any:
        host = urlsplit(req.full_url).hostname or ""
        try:
            loopback = ipaddress.ip_address(host).is_loopback
        except ValueError:
            loopback = host == "localhost"
        return None if loopback else super().proxy_open(req, proxy, type)


def _request(url: str) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "@" in parts.netloc:
        raise ValueError
    path, query = (quote(part, safe="%/:=&?~+!$,;'@()*[]") for part in (parts.path, parts.query))
    address = urlunsplit((parts.scheme, parts.netloc, path, query, ""))
    return urllib.request.Request(address, headers={"User-Agent": "s3fleet"})


def _open(url: str) -> http.client.HTTPResponse:
    # Causes are dropped, since their text can hold the URL's signature.
    try:
        opener = urllib.request.build_opener(_ProxyUnlessLoopback())
        response = opener.open(_request(url), timeout=SILENCE_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        status = f"HTTP {error.code} {http.client.responses.get(error.code, '')}".strip()
        if error.code in (404, 410):
            fix = "the file is not there; use another `url`, a `path`, or `conda: latest`"
            raise Unusable(f"the server answered {status}", fix) from None
        raise _unavailable(f"the server answered {status}") from None
    except (OSError, http.client.HTTPException, ValueError) as error:
        raise _broken(error) from None
    if not isinstance(response, http.client.HTTPResponse):
        response.close()
        raise _unavailable("redirects to something other than HTTP")
    return response


def _read(response: http.client.HTTPResponse) -> bytes:
    try:
        return response.read1(1024**2)  # returns what has come, so a trickle meets the deadline
    except (OSError, http.client.HTTPException) as error:
        raise _broken(error) from None


def _broken(error: Exception) -> Unusable:
    cause = error.reason if isinstance(error, urllib.error.URLError) else error
    if isinstance(cause, TimeoutError):
        return _unavailable(f"the server was silent for {SILENCE_SECONDS:g} seconds")
    if isinstance(cause, http.client.IncompleteRead):
        return Unusable("the download was cut short", "try again")
    if isinstance(cause, OSError):
        return _unavailable(f"cannot be downloaded: {cause.strerror or cause}")
    if isinstance(cause, ValueError | http.client.InvalidURL):
        return Unusable("is not a valid http or https URL", "correct it")
    return _unavailable("cannot be downloaded: the answer is not HTTP")
