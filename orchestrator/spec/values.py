"""Single values of the spec: text as written goes in, a checked value comes out."""

import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from urllib.parse import urlsplit

from orchestrator.model import PROBE_BUCKET
from orchestrator.model.spec import PublicAccess
from orchestrator.model.wording import format_size
from orchestrator.spec.directories import RANGE
from orchestrator.spec.document import Null
from orchestrator.spec.files import CONTROL, fitting_a_variable
from orchestrator.spec.mistakes import Invalid, quoted, unknown

NAME = r"[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?"
NO_DOMAIN = "none"
MIN_MEMORY = 256 * 1024**2
_HOURS = {"h": 1, "hr": 1, "hour": 1, "d": 24, "day": 24, "w": 168, "week": 168, "y": 8760, "year": 8760}
_DNS_LABEL = r"[a-z0-9_]([a-z0-9_-]{0,61}[a-z0-9_])?"
_KEPT_BY_S3 = re.compile(r"^(xn--|sthree-|amzn-s3-demo-)|(-s3alias|--ol-s3|\.mrap|--x-s3|--table-s3)$")


def line(value: object) -> str:
    """One line of text, without the spaces around it. Never quoted back: it may be a secret."""
    if not isinstance(value, str):
        found = "a list" if isinstance(value, list) else "a mapping"
        raise Invalid(f"expected one value, found {found}", "write one value, in quotes if it has [ or {")
    text = value.strip()
    if not text or isinstance(value, Null):
        raise Invalid("the value is empty", "fill it in or remove it")
    if CONTROL.search(text) or "\t" in text or len(text.splitlines()) > 1:
        raise Invalid("the value holds a line break, tab or other control character", "write it on one line")
    return text


def choice(text: str, choices: Sequence[str]) -> str:
    word = text.lower()
    spelt = {each.lower(): each for each in choices}
    if word not in spelt:
        raise unknown(f"unknown value {quoted(text)}", text, choices)
    return spelt[word]


def version(text: str) -> str:
    if text not in ("1", "1.0"):
        raise Invalid(f"version {quoted(text)} is not known", "write `version: 1`, or upgrade s3fleet")
    return text


def name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        fix = "use up to 40 lower-case letters, digits and inner hyphens"
        tidied = re.sub(r"[\s_.]+", "-", text.lower()).strip("-")
        raise Invalid("not a valid name", f"{fix}, such as `{tidied}`" if re.fullmatch(NAME, tidied) else fix)
    return text


def bucket_name(text: str) -> str:
    if text in (PROBE_BUCKET, "minio"):
        raise Invalid(f"the bucket name `{text}` is reserved", "choose another name")
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", text) or re.search(r"\.[.-]|-\.", text):
        fix = "use 3 to 63 lower-case letters, digits, hyphens and dots, with a letter or digit at each end"
        raise Invalid("not a valid bucket name", f"{fix} and on both sides of a dot")
    if re.fullmatch(r"\d+(\.\d+){3}", text):
        raise Invalid("a bucket name may not look like an IP address", "choose another name")
    if kept := _KEPT_BY_S3.search(text):
        raise Invalid(f"S3 reserves bucket names with `{kept[0]}`", "choose another name")
    return text


def env_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", text):
        fix = "write `NAME: value`; a name has letters, digits and underscores, and no digit first"
        raise Invalid("not a valid variable name", fix)
    return text


def env_text(value: object) -> str:
    if not isinstance(value, str):
        raise Invalid("expected text or {file: PATH}, found a list", "quote a value that starts with `[`")
    if isinstance(value, Null) and not value:
        # Usually the tail of `{NAME: a,b}`, which YAML splits at the comma.
        raise Invalid("the variable has no value", 'write "" for an empty one; quote a value that has commas')
    if CONTROL.search(value):
        raise Invalid("the value holds a control character", "remove it; only tab and newline are allowed")
    return fitting_a_variable(str(value))


def host_pattern(text: str) -> str:
    if RANGE.search(text):
        problem = "an Ansible pattern cannot hold a range such as {1...4}"
        raise Invalid(problem, "name a group, or list the hosts")
    return text


def size(text: str) -> int:
    found = re.fullmatch(r"(?ai)(\d{1,19}(?:\.\d{1,9})?)(?u:\s)*(?:([kmgtp])(i)?)?b?", text)
    if not found:
        raise Invalid(f"{quoted(text)} is not a size", "write a number and a unit, such as 10GiB or 1.5TB")
    number, prefix, binary = found.groups()
    if "." in number and not prefix:
        raise Invalid(f"{quoted(text)} has no unit, and bytes are whole", f"add one, as in {number}GiB")
    power = "kmgtp".index(prefix.lower()) + 1 if prefix else 0
    count = int(Decimal(number) * (1024 if binary else 1000) ** power)
    if not 0 < count < 2**63:
        problem = f"{quoted(text)} is out of range"
        raise Invalid(problem, "give a size above zero, or remove the key for no limit")
    return count


def memory(text: str) -> int:
    count = size(text)
    if count < MIN_MEMORY:
        problem = f"{format_size(count)} is too little memory for a server"
        raise Invalid(problem, f"give at least {format_size(MIN_MEMORY)}, with a unit, such as 2GiB")
    return count


def days(value: object) -> object:
    """Refuses a duration with the right number, which its digits alone are not."""
    text = value.strip() if isinstance(value, str) else ""
    if re.fullmatch(r"(?i)[-+]?0+|never|none|false|off|no", text):
        problem = f"{quoted(text)} is not a number of days"
        raise Invalid(problem, "give 1 or more, or remove the key for no expiry")
    if not text or re.fullmatch(r"[-+]?[0-9]+(\.0)?", text):
        return value
    fix = "write a whole number of days, with no unit or separator"
    found = re.fullmatch(r"([0-9]{1,9})\s*([a-z]+)", text.lower())
    if found and (hours := _HOURS.get(found[2].removesuffix("s"))):
        count = -(-int(found[1]) * hours // 24)  # rounded up, so that nothing goes early
        fix = f"this key counts whole days: write {count}"
    raise Invalid(f"{quoted(text)} is not a number of days", fix)


def cores(value: object) -> object:
    if isinstance(value, str) and (found := re.fullmatch(r"([0-9]{1,9})\s*(m|%)", value.strip())):
        count = Decimal(found[1]) / (1000 if found[2] == "m" else 100)
        raise Invalid(f"{quoted(value)} is not a number of cores", f"write {count}")
    return value


def port_range(text: str) -> range:
    found = re.fullmatch(r"([0-9]{1,5})\s*[-\u2013]\s*([0-9]{1,5})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]) <= 65535:
        fix = "write LOW-HIGH within 1-65535, such as 9001-9999"
        raise Invalid(f"{quoted(text)} is not a range of ports", fix)
    return range(int(found[1]), int(found[2]) + 1)


def region(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{1,62}", text):
        fix = "use 2 to 63 letters, digits, hyphens and underscores, a letter first, such as eu-west-1"
        raise Invalid(f"{quoted(text)} is not a region name", fix)
    return text


def _is_dns_name(host: str, pattern: str, longest: int) -> bool:
    return bool(
        len(host) <= longest and re.fullmatch(pattern, host) and not host.rpartition(".")[2].isdigit()
    )


def tls_name(text: str) -> str:
    if "%" not in text:  # a certificate cannot name an IPv6 zone
        with suppress(ValueError):
            return str(ipaddress.ip_address(text.strip("[]")))
    host = text.lower().removesuffix(".")
    if not _is_dns_name(host, rf"(\*\.)?({_DNS_LABEL}\.)*{_DNS_LABEL}", 253):
        fix = "write one ASCII name per item, without scheme or port: s3.example.com, *.example.com, 10.0.0.5"
        raise Invalid(f"{quoted(text)} is not a DNS name or an IP address", fix)
    return host


def domain(text: str) -> str:
    host = text.lower().removesuffix(".")
    # It needs a dot, since clients ignore the likes of *.lan, and leaves room for the longest bucket name.
    if host != NO_DOMAIN and not _is_dns_name(host, rf"({_DNS_LABEL}\.)+{_DNS_LABEL}", 189):
        fix = "write `none`, or one ASCII name with a dot and no scheme, port or `*.`: s3.example.com"
        raise Invalid(f"{quoted(text)} is not a domain", fix)
    return host


def edge_domain(text: str) -> str:
    host = text.lower().removesuffix(".")
    # It leaves room for the longest names of a tenant and a bucket.
    if "_" in host or not _is_dns_name(host, rf"({_DNS_LABEL}\.)+{_DNS_LABEL}", 148):
        fix = "write one ASCII name with a dot and no scheme, port or `*.`: s3.example.com"
        raise Invalid(f"{quoted(text)} is not a domain", fix)
    return host


def email(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._%+'=-]+@([A-Za-z0-9-]+\.)+[A-Za-z0-9-]+", text):
        raise Invalid(f"{quoted(text)} is not an email address", "write one, such as ops@example.com")
    return text


def acme_directory(text: str) -> str:
    if not re.fullmatch(r"https://[A-Za-z0-9.:\[\]-]+(/[A-Za-z0-9._~/-]*)?", text):
        raise Invalid(
            "not the https URL of an ACME directory", "write https://HOST/PATH, with no login or query"
        )
    return url(text)


def origin(text: str) -> str:
    """As browsers send it."""
    found = re.fullmatch(
        r"(https?)://((?:\*\.)?[a-z0-9_.-]+|\[[0-9a-f:]+\])(?::([0-9]{1,5}))?/?", text.lower()
    )
    if not found:
        if text == "*":
            return text
        fix = 'write one in each item, with no path: https://app.example.com, https://*.example.com or "*"'
        raise Invalid(f"{quoted(text)} is not an origin", fix)
    scheme, host, port = found.groups()
    is_usual = port is None or int(port) == {"http": 80, "https": 443}[scheme]
    return f"{scheme}://{host}" + ("" if is_usual else f":{int(port)}")


def suspension(text: str) -> PublicAccess:
    word = re.sub(r"[\s_-]", "", text.lower())
    if word == "readonly":
        return "read-only"
    if word not in ("true", "yes", "on", "false", "no", "off"):
        raise Invalid(f"{quoted(text)} is not known", "write `true`, `false` or `read-only`")
    return "suspended" if word in ("true", "yes", "on") else "open"


def url(text: str) -> str:
    """Never quoted back: it may carry a token."""
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and " " not in text
    except ValueError:
        valid = False
    if not valid:
        raise Invalid("not an http or https URL", "write https://HOST/PATH, or use `path` for a local file")
    if parts.username is not None:  # it would be copied to the lock file and to every host
        raise Invalid("the URL holds a login", "download the file yourself and use `path`")
    return text


def sha256(text: str) -> str:
    digest = text.lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", digest):
        raise Invalid("not a SHA-256 digest", "give the 64 hexadecimal digits that `sha256sum` prints")
    return digest


def conda_package(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9_][a-z0-9._-]{0,63}", text.lower()):
        fix = "write only the name, such as silo; its version goes under `conda`"
        raise Invalid(f"{quoted(text)} is not the name of a conda package", fix)
    return text.lower()


def conda_version(text: str) -> str:
    if not re.fullmatch(r"latest|[0-9][a-z0-9._]*", text.lower()):
        problem = f"{quoted(text)} is not a conda version"
        raise Invalid(problem, "write `latest` or a version such as 2025.01.20")
    return text.lower()


def duration(text: str) -> int:
    """In seconds."""
    units = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60}
    units |= {unit: 3600 * hours for unit, hours in _HOURS.items()}
    found = re.fullmatch(r"([0-9]{1,6})\s*([a-z]+)", text.lower())
    size = found and units.get(found[2] if found[2] in ("s", "ms") else found[2].removesuffix("s"))
    if not (found and size and 0 < int(found[1]) * size <= 100 * 365 * 86400):
        fix = "write a whole number and one unit of s, m, h, d, w and y, such as 6h or 30d"
        raise Invalid(f"{quoted(text)} is not a length of time from 1s to 100y", fix)
    return int(found[1]) * size


def interval(text: str) -> int:
    seconds = duration({"hourly": "1h", "daily": "1d", "weekly": "7d"}.get(text.lower(), text))
    if not 10 <= seconds <= 28 * 86400:
        raise Invalid(f"{quoted(text)} is out of range", "give from 10s to 28d")
    return seconds


def store_url(text: str) -> str:
    """Never quoted back: it may hold keys."""
    with suppress(ValueError):
        parts = urlsplit(text)
        is_bare = not (parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc)
        if (
            parts.scheme in ("https", "http")
            and is_bare
            and re.fullmatch(r"[\w.:-]+", parts.hostname or "", re.ASCII)
        ):
            usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
            host = parts.netloc.rpartition(":")[0] if parts.port and usual else parts.netloc
            return f"{parts.scheme}://{host.lower()}"
    raise Invalid(
        "not a server's address", "write https://HOST or https://HOST:PORT, and name the bucket apart"
    )
