"""What MinIO's front drops from a request, and which requests it shows to the checker."""

from orchestrator.services.front.caddy import Json, ask_checker, query_names, route

# MinIO lets a header with one of these names replace the value of a policy's condition key.
# The checker's minio_forms.py refuses them in the query.
CONDITION_HEADERS = (
    "address", "aud", "authtype", "birthdate", "client_id", "currenttime", "delimiter", "durationseconds",
    "email", "epochtime", "family_name", "gender", "given_name", "groups", "iss", "jti", "locationconstraint",
    "max-keys", "middle_name", "name", "nickname", "object-lock-legal-hold", "object-lock-mode",
    "object-lock-remaining-retention-days", "object-lock-retain-until-date", "phone_number", "picture",
    "preferred_username", "prefix", "principaltype", "profile", "requestobjecttagkeys", "scope",
    "securetransport", "signatureage", "signatureversion", "sourceip", "sub", "upn", "user", "useragent",
    "userid", "username", "versionid", "website", "x-amz-signature-age",
)  # fmt: skip
_LONGEST_BODY = 2 << 20  # a bulk delete names at most 1,000 keys of 1,024 bytes
_BUFFERED = {"handler": "request_body", "max_size": _LONGEST_BODY, "read_timeout": 60 * 10**9}  # in ns
_FORM = {"header_regexp": {"Content-Type": {"pattern": "(?i)x-www-form-urlencoded"}}}
_NEW_POLICY = {"method": ["PUT"], "vars": {"{http.request.uri.path}": ["/minio/admin/v3/add-canned-policy"]}}
_WITH_BODY = ({"method": ["POST"], **query_names("delete")}, {"method": ["POST"], **_FORM}, _NEW_POLICY)
_GROUP = "guard"  # only the first route of a group that matches is taken


def limits() -> list[Json]:
    """On the bodies that `routes` holds in memory."""
    return [route(_BUFFERED, match=_WITH_BODY)]


def routes() -> list[Json]:
    first_of = (
        route({"handler": "vars"}, match=[_plain_read()]),
        # Under a bucket's host name the same path would be an object's key, so the name is replaced.
        route(_headers(set={"Host": ["localhost"]}), match=[_between_nodes()]),
        route(ask_checker(with_body=True), match=_WITH_BODY),
        route(ask_checker()),
    )
    # MinIO would take the stored object's tags and version from these.
    untagged = _headers(delete=["x-amz-tagging", "x-amz-copy-source"])
    return [
        route(_headers(delete=CONDITION_HEADERS)),
        route(untagged, match=[{"method": ["GET", "HEAD", "DELETE"]}]),
        *({"group": _GROUP, **each} for each in first_of),
    ]


def _headers(**changes: object) -> Json:
    return {"handler": "headers", "request": changes}


def _plain_read() -> Json:
    return {
        "method": ["GET", "HEAD"],
        "vars": {"{http.request.uri.query}": [""]},
        "header": {"X-Minio-Source-Replication-Request": None, "X-Minio-Source-Deletemarker": None},
        "not": [{"header": {"X-Amz-Content-Sha256": ["*STREAMING*"]}}],
    }


def _between_nodes() -> Json:
    """By the path as it was sent, since Caddy's path matchers clean it and MinIO does not."""
    return {
        "method": ["GET", "POST"],
        "vars_regexp": {"{http.request.uri}": {"pattern": "^/minio/(?:storage|peer|lock|grid)/"}},
        "header": {"Authorization": ["Bearer *"], "X-Amz-Content-Sha256": None},
        "not": [
            query_names("Action", "delete"),  # MinIO takes these on every path
            _FORM,
            {"vars_regexp": {"{http.request.uri.path}": {"pattern": "/(rmpl|readmultiple)$"}}},
        ],
    }
