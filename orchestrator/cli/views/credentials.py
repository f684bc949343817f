"""A tenant's keys in the form that each client reads."""

import json
import os
import shlex
import stat
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress

from orchestrator.cli.screen import Screen
from orchestrator.model.errors import Failure
from orchestrator.model.results import Credentials, Result, to_json


def _exports(variables: Mapping[str, str | None]) -> str:
    """None unsets one, which another tenant's credentials may have left in the shell."""
    return "\n".join(
        f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}"
        for name, value in variables.items()
    )


def _checksum_settings(found: Credentials) -> dict[str, str]:
    names = ("request_checksum_calculation", "response_checksum_validation")
    return dict.fromkeys(names, found.checksums) if found.checksums else {}


def _env(alias: str, found: Credentials) -> str:
    return _exports(
        {
            "AWS_ACCESS_KEY_ID": found.access_key,
            "AWS_SECRET_ACCESS_KEY": found.secret_key,
            "AWS_REGION": found.region,
            "AWS_DEFAULT_REGION": found.region,
            "AWS_ENDPOINT_URL": found.endpoint,
            "AWS_CA_BUNDLE": found.ca_bundle,
            "RESTIC_CACERT": found.ca_bundle,
            **{f"AWS_{name.upper()}": value for name, value in _checksum_settings(found).items()},
        }
    )


def _aws(alias: str, found: Credentials) -> str:
    return (
        f"[profile {alias}]\n"
        f"aws_access_key_id = {found.access_key}\n"
        f"aws_secret_access_key = {found.secret_key}\n"
        f"region = {found.region}\n"
        f"endpoint_url = {found.endpoint}\n"
        + (f"ca_bundle = {found.ca_bundle}\n" if found.ca_bundle else "")
        + "".join(f"{name} = {value}\n" for name, value in _checksum_settings(found).items())
        + "s3 =\n    addressing_style = path\n    signature_version = s3v4"
    )


def _rclone(alias: str, found: Credentials) -> str:
    if found.secret_key.startswith(("`", '"""')):
        raise _cannot_hold("rclone's config file", "begins with a quote")
    no_check = (
        "# A user without the right to create buckets fails rclone's check for one.\nno_check_bucket = true\n"
    )
    trust = f"# Before rclone 1.71, pass this file with --ca-cert.\noverride.ca_cert = {found.ca_bundle}"
    return (
        f"[{alias}]\ntype = s3\nprovider = Minio\n"
        f"access_key_id = {found.access_key}\n"
        f"secret_access_key = {found.secret_key}\n"
        f"region = {found.region}\n"
        f"endpoint = {found.endpoint}\n"
        f"{'' if found.creates_buckets else no_check}"
        f"{trust if found.ca_bundle else ''}"
    ).rstrip()


def _mc(alias: str, found: Credentials) -> str:
    if ":" in found.secret_key:
        raise _cannot_hold("mc's MC_HOST variable", "has a colon")
    url = found.endpoint.replace("://", f"://{found.access_key}:{found.secret_key}@", 1)
    trust = {"SSL_CERT_FILE": found.ca_bundle} if found.ca_bundle else {}  # other programs read it too
    return _exports({f"MC_HOST_{alias.replace('-', '_')}": url, **trust})


def _cannot_hold(place: str, flaw: str) -> Failure:
    problem = f"{place} cannot hold a secret key that {flaw}"
    return Failure.at("--format", problem, "use --format env, or choose another secret key", "unsupported")


_FORMATS: dict[str, Callable[[str, Credentials], str]] = {
    "env": _env,
    "json": lambda _, found: json.dumps(to_json(found), indent=2),
    "aws": _aws,
    "rclone": _rclone,
    "mc": _mc,
}


def keep_output_private() -> None:
    """The shell makes the file of `credentials > FILE` readable by everyone."""
    with suppress(OSError):  # such as another user's file, or a filesystem without modes
        mode = os.fstat(sys.stdout.fileno()).st_mode
        if stat.S_ISREG(mode):
            os.fchmod(sys.stdout.fileno(), stat.S_IMODE(mode) & stat.S_IRWXU)


def printer(form: str, user: str | None) -> Callable[[Screen, Result[Credentials]], None]:
    def show(screen: Screen, result: Result[Credentials]) -> None:
        for name, found in result.tenants.items():
            print(_FORMATS[form](f"{name}-{user}" if user else name, found))

    return show
