"""Rules for MinIO that need nothing but the request. docs/advisories.md says what each advisory is."""

from __future__ import annotations

import base64
import itertools
import json
import re
from typing import Any

from . import signature
from .request import Refused, Request, as_text, parse_form

# MinIO files each query parameter among a policy's condition values, where it looks for a key under
# its own spelling and under the one that Go gives a header. engines/minio/guard.py drops the headers.
SERVER_KEYS = (
    "CurrentTime", "DurationSeconds", "EpochTime", "LocationConstraint", "RequestObjectTagKeys",
    "SecureTransport", "SourceIp", "UserAgent", "authType", "groups", "object-lock-legal-hold",
    "object-lock-mode", "object-lock-remaining-retention-days", "object-lock-retain-until-date",
    "principaltype", "signatureAge", "signatureversion", "userid", "username", "versionid",
)  # fmt: skip
CLAIM_KEYS = (
    "address", "aud", "birthdate", "client_id", "email", "family_name", "gender", "given_name", "iss", "jti",
    "middle_name", "name", "nickname", "phone_number", "picture", "preferred_username", "profile", "scope",
    "sub", "upn", "user", "website",
)  # fmt: skip
LISTING_KEYS = ("delimiter", "max-keys", "prefix")

_SHADOWS = {*SERVER_KEYS, *(key.title() for key in SERVER_KEYS + LISTING_KEYS)}
_CLAIM_SHADOWS = {*CLAIM_KEYS, *(key.capitalize() for key in CLAIM_KEYS)}
_SHADOW_PREFIXES = (
    "existingobjecttag/",
    "requestobjecttag/",
    "x-amz-replication-status",  # MinIO takes metadata from the query too
    "x-minio-replication-",
)
_MOST_ELEMENTS = 10_000  # a bulk delete has at most 1,000 objects, with a few fields each
_OBJECT_SETTINGS = ("acl", "legal-hold", "retention", "tagging")
_NOT_ACTION = re.compile(rb'"NotAction"\s*:', re.IGNORECASE)
_READ_MULTIPLE = re.compile("/minio/storage/.*/(rmpl|readmultiple)", re.DOTALL)


def has_query_credentials(request: Request) -> bool:
    return any(name.lower() in ("x-amz-credential", "awsaccesskeyid") for name in request.query)


def changes_object_setting(request: Request) -> bool:
    """Whether MinIO's router certainly takes this PUT for one of tags, retention and so on."""
    return (
        any(request.query.get(name) == [""] for name in _OBJECT_SETTINGS)
        and "uploadId" not in request.query
        and "x-amz-copy-source" not in request.headers
    )


def writes_a_chosen_version(request: Request) -> bool:
    """SN-2026-016: such a write replaces the version in place, locked or not."""
    if not any(request.query.get("versionId", ())):
        return False
    if request.method == "POST":
        is_form = "form-data" in request.header("content-type").lower()
        return is_form or "uploads" in request.query or "uploadId" in request.query
    return request.method == "PUT" and not changes_object_setting(request)


def check_credentials(request: Request) -> None:
    """CVE-2026-41145 and SN-2026-011."""
    if len(request.headers.get("authorization", ())) > 1:
        raise Refused("AuthorizationHeaderMalformed", "The Authorization header is repeated.")
    if has_query_credentials(request) and "STREAMING" in request.header("x-amz-content-sha256").upper():
        raise Refused("AccessDenied", "A streamed upload cannot take its credentials from the query.")
    if "X-Amz-Credential" in request.query:
        signature.require_signed(request, request.query.get("X-Amz-SignedHeaders", [""])[0].split(";"))
    elif request.header("authorization").startswith(signature.ALGORITHM):
        # As loosely as MinIO reads it, since this covers requests to STS and odd clients too.
        fields = request.header("authorization").replace(" ", "").split(",")
        signature.require_signed(request, "".join(fields[1:2]).partition("=")[2].split(";"))
    if len(request.headers.get("x-amz-copy-source", ())) > 1:
        raise Refused("InvalidArgument", "The x-amz-copy-source header is repeated.")


def check_presigned_digest(request: Request, is_object: bool) -> None:
    """SN-2026-012: only an object's upload is compared with a digest that is not in the query."""
    if (
        "X-Amz-Credential" in request.query
        and "X-Amz-Content-Sha256" not in request.query
        and request.header("x-amz-content-sha256") not in ("", "UNSIGNED-PAYLOAD")
        and request.method in ("PUT", "POST")
        and request.header("content-length") != "0"
        and not (request.method == "PUT" and is_object and request.query.keys().isdisjoint(_OBJECT_SETTINGS))
    ):
        raise Refused("AccessDenied", "Put X-Amz-Content-Sha256 in the presigned query, not in a header.")


def _is_login(request: Request) -> bool:
    action = request.query.get("Action", [""])[0]
    return (request.method, request.path) == ("POST", "/") and action.startswith("AssumeRole")


def check_condition_keys(request: Request, is_admin: bool) -> None:
    """SN-2026-003, and the query's part in SN-2026-008."""
    # Links to public objects carry all sorts of parameters, and an anonymous caller has no claims.
    signed = "authorization" in request.headers or has_query_credentials(request)
    for name, values in request.query.items():
        if name == "DurationSeconds" and len(values) == 1 and _is_login(request):
            continue  # there it is the real value
        is_claim = name in _CLAIM_SHADOWS and not (name.islower() and (is_admin or values == [""]))
        if name in _SHADOWS or name.lower().startswith(_SHADOW_PREFIXES) or (signed and is_claim):
            raise Refused("AccessDenied", "A query parameter is named like a value that the server sets.")
        if name in LISTING_KEYS and len(values) > 1:
            raise Refused("InvalidArgument", "A listing's parameter is repeated.")
        if name == "versionId" and values[0] != values[0].strip():  # trimmed only after the policy's check
            raise Refused("InvalidArgument", "The version id is not valid.")


def check_internode_read(request: Request) -> None:
    """CVE-2026-42600. Releases before 2024-08-17 need this call to complete an upload in parts.

    Its paths are in MessagePack, which has no escapes. The front passes the body only for a node's call.
    """
    if request.method == "POST" and _READ_MULTIPLE.fullmatch(request.path):
        paths = request.body()
        if not paths or b".." in paths:
            raise Refused("AccessDenied", "This call between nodes may read only inside a drive.")


def check_bulk_delete(request: Request) -> None:
    """SN-2026-020: MinIO stores no such key, but deletes what it resolves to as a path."""
    if request.method == "POST" and "delete" in request.query:
        for key in _keys(request.body()):
            segments = [segment.strip() for segment in key.split("/")]
            if "." in segments or ".." in segments or "//" in key.lstrip("/"):
                raise Refused("InvalidArgument", "A key to delete has an empty, '.' or '..' segment.")


def _keys(document: bytes) -> list[str]:
    """As in Go, a key is its element's own text, joined across comments and inner elements."""
    from xml.parsers import expat  # here, since loading it would delay every start

    malformed = Refused("MalformedXML", "The list of keys is not well-formed XML in UTF-8.")
    texts: list[list[str]] = []
    keys: list[str] = []

    elements = itertools.count(1)

    def start(*_: object) -> None:
        if next(elements) > _MOST_ELEMENTS:  # anyone may send this, and each costs memory
            raise malformed
        texts.append([])

    def add(text: str) -> None:
        texts[-1].append(text)

    def end(name: str) -> None:
        text = "".join(texts.pop())
        if name.rpartition(":")[2] == "Key":
            keys.append(text)

    def refuse(*_: object) -> None:
        raise malformed

    parser = expat.ParserCreate("utf-8")
    parser.StartElementHandler = start
    parser.buffer_text = True
    parser.CharacterDataHandler = add
    parser.EndElementHandler = end
    parser.StartDoctypeDeclHandler = refuse
    try:
        if b"\0" in document:  # or expat would take it for UTF-16
            raise malformed
        parser.Parse(document.lstrip(), True)
    except expat.ExpatError:
        raise malformed from None
    return keys


def check_identity_token(request: Request) -> None:
    """CVE-2026-33322: MinIO takes a token that is signed with the OIDC client's secret."""
    if request.method != "POST":
        return
    forms = [request.query]
    if "x-www-form-urlencoded" in request.header("content-type").lower():
        forms.append(parse_form(as_text(request.body())))
    actions = {action for form in forms for action in form.get("Action", ())}
    if actions.isdisjoint(("AssumeRoleWithWebIdentity", "AssumeRoleWithClientGrants")):
        return
    tokens = [
        token for form in forms for name in ("Token", "WebIdentityToken") for token in form.get(name, ())
    ]
    for token in filter(None, tokens):
        if str(decode_json(token.partition(".")[0]).get("alg", "HS")).upper().startswith("HS"):
            raise Refused("AccessDenied", "The identity token must be a JWT signed with a private key.")


def check_new_policy(request: Request) -> None:
    """MinIO would store it, and from then on fail to list its policies and to export its keys."""
    is_new_policy = (request.method, request.path) == ("PUT", "/minio/admin/v3/add-canned-policy")
    if is_new_policy and _NOT_ACTION.search(request.body()):
        raise Refused(
            "MalformedPolicy",
            "MinIO cannot read back a policy with NotAction. Name the actions under Action.",
        )


def decode_json(encoded: str) -> dict[str, Any]:
    """An object in either kind of base64. Anything else is empty."""
    try:
        value = json.loads(base64.urlsafe_b64decode(f"{encoded}=="))
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
