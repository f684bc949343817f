"""What MinIO's front drops from a request, and which requests it shows to the checker."""

from orchestrator.services.front import caddy
from orchestrator.services.front.caddy import FORM, Json, ask_checker, query_names, route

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
_NEW_POLICY = {"method": ["PUT"], "vars": {"{http.request.uri.path}": ["/minio/admin/v3/add-canned-policy"]}}
_READ_MULTIPLE = {
    "method": ["POST"],
    **caddy.matches("{http.request.uri.path}", "(?s)^/minio/storage/.*/(?:rmpl|readmultiple)$"),
}
_GROUP = "guard"  # only the first route of a group that matches is taken


def routes() -> list[Json]:
    with_body = [{"method": ["POST"], **query_names("delete")}, {"method": ["POST"], **FORM}, _NEW_POLICY]
    check_body = caddy.AT_MOST_2_MIB, ask_checker(with_body=True)
    check_paths = route(caddy.WITHIN_A_MINUTE, *check_body, match=[_READ_MULTIPLE])
    first_of = (
        route({"handler": "vars"}, match=[_plain_read()]),
        # Under a bucket's host name the same path would be an object's key, so the name is replaced.
        route(
            _headers(set={"Host": ["localhost"]}),
            {"handler": "subroute", "routes": [check_paths]},
            match=[between_nodes()],
        ),
        route(*check_body, match=with_body),
        route(ask_checker()),
    )
    # MinIO would take the stored object's tags and version from these.
    untagged = _headers(delete=["x-amz-tagging", "x-amz-copy-source"])
    return [
        route(_headers(delete=CONDITION_HEADERS)),
        route(untagged, match=[{"method": ["GET", "HEAD", "DELETE"]}]),
        route(caddy.WITHIN_A_MINUTE, match=[_NEW_POLICY]),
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


def between_nodes() -> Json:
    """By the path as it was sent, since Caddy's path matchers clean it and MinIO does not."""
    return {
        "method": ["GET", "POST"],
        **caddy.matches("{http.request.uri}", "^/minio/(?:storage|peer|peer-s3|lock|grid|bootstrap)/"),
        "header": {"Authorization": ["Bearer *"], "X-Amz-Content-Sha256": None},
        "not": [query_names("Action", "delete"), FORM],  # MinIO takes these on every path
    }
