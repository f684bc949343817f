"""The S3 calls that a copy needs, on one server."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from html import escape
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.copier.wire import Wire, as_xml, with_retries
from orchestrator.model.migration import Described, Headers, Listed
from orchestrator.s3.client import parse_xml
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.pool import Reply, Response
from orchestrator.s3.probe import bucket_configuration

_SETTINGS = (
    *("versioning", "object-lock", "tagging", "policy", "lifecycle"),
    *("cors", "encryption", "notification", "replication", "website"),
)


def _key(page: Element, node: Element, field: str = "Key") -> str:
    text = node.findtext(field, "")
    return unquote_plus(text) if page.findtext("EncodingType") == "url" else text


def _etag(text: str) -> str:
    return text.strip('"')


def _object_headers(wanted: Described) -> Headers:
    tags = {"x-amz-tagging": urlencode(wanted.tags, quote_via=quote)} if wanted.tags else {}
    return {**wanted.headers, **tags}


class Store:
    """Calls that stream make one attempt; the others persist."""

    def __init__(self, wire: Wire) -> None:
        self.wire, self.name = wire, wire.name

    def _call(
        self, method: str, path: str, query: Mapping[str, str], headers: Headers | None = None, body: str = ""
    ) -> tuple[Headers, bytes]:
        content = body.encode()

        def attempt() -> tuple[Headers, bytes]:
            with self.wire.open(method, path, query, headers, content, len(content)) as response:
                return response.headers, response.read()

        return with_retries(attempt)

    def _parse(self, body: bytes, expected: str = "") -> Element:
        try:
            root = parse_xml(as_xml(body))
        except ElementTree.ParseError:
            raise self._not_understood() from None
        if root.tag == "Error":  # a slow call sends its 200 first
            raise Reply(200, as_xml(body)).error(self.wire.hidden).during(self.name)
        if not root.tag.startswith(expected):  # a web page must not pass for an empty listing
            raise self._not_understood()
        return root

    def _not_understood(self) -> ProbeError:
        return ProbeError(f"{self.name}: the reply is not that of an S3 server")

    def _stops_short(self) -> ProbeError:
        return ProbeError(f"{self.name}: its listing stops short of the end")

    def _pages(self, path: str, query: Mapping[str, str], markers: Mapping[str, str]) -> Iterator[Element]:
        """`markers` gives the field of a page that fills each parameter of the next request."""
        place: dict[str, str] = {}
        while True:
            page = self._parse(self._call("GET", path, {**query, "encoding-type": "url", **place})[1], "List")
            yield page
            if page.findtext("IsTruncated") != "true":
                return
            following = {
                name: _key(page, page, field) if name == "key-marker" else page.findtext(field, "")
                for name, field in markers.items()
                if page.findtext(field)
            }
            if not following or following == place:
                raise self._stops_short()
            place = following

    def buckets(self) -> dict[str, str]:
        """When each was created, by name."""
        page = self._parse(self._call("GET", "/", {})[1], "ListAllMyBuckets")
        return {node.findtext("Name", ""): node.findtext("CreationDate", "") for node in page.iter("Bucket")}

    def settings(self, bucket: str) -> dict[str, bool]:
        """The settings that the bucket has (True), or that these keys may not read (False)."""
        found = {}
        for name in _SETTINGS:
            try:
                body = self._call("GET", f"/{bucket}", {name: ""})[1]
            except ProbeError as error:
                if error.kind == "denied":
                    found[name] = False
                elif error.status not in (400, 404, 405, 501):
                    raise
                continue
            if body.strip() and (name == "policy" or "".join(self._parse(body).itertext()).strip()):
                found[name] = True
        return found

    def objects(self, bucket: str) -> Iterator[Listed]:
        """With expired objects that await deletion.

        ListObjectsV2 leaves those out, and MinIO then takes a page that they have thinned for the last.
        So this uses the first version, and believes in the end only when nothing follows the last key.
        """
        place: dict[str, str] = {}
        while True:
            page = next(self._pages(f"/{bucket}", place, {}))
            found = [self._listed(page, node) for node in page.iterfind("Contents")]
            yield from found
            truncated = page.findtext("IsTruncated") == "true"
            marker = (truncated and _key(page, page, "NextMarker")) or (found[-1].key if found else "")
            if marker in ("", place.get("marker")):
                if truncated:
                    raise self._stops_short()
                return
            place = {"marker": marker}

    def _listed(self, page: Element, node: Element) -> Listed:
        try:
            size = int(node.findtext("Size", ""))
            modified = datetime.fromisoformat(node.findtext("LastModified", "")).timestamp()
        except ValueError:
            raise self._not_understood() from None
        return Listed(_key(page, node), size, _etag(node.findtext("ETag", "")), modified)

    def is_current(self, bucket: str, key: str) -> bool:
        """For a key that answers 404, which an object that the server cannot decrypt may do too."""
        page = next(self._pages(f"/{bucket}", {"list-type": "2", "prefix": key, "max-keys": "1"}, {}))
        return any(_key(page, node) == key for node in page.iterfind("Contents"))

    def history(self, bucket: str) -> Iterator[tuple[str, int]]:
        """The key and size of each old version and delete marker."""
        markers = {"key-marker": "NextKeyMarker", "version-id-marker": "NextVersionIdMarker"}
        for page in self._pages(f"/{bucket}", {"versions": ""}, markers):
            for node in page:
                if node.tag == "DeleteMarker" or node.findtext("IsLatest") == "false":
                    yield _key(page, node), int(node.findtext("Size") or 0)

    def describe(self, bucket: str, key: str) -> Described | None:
        with tolerating(404):
            return self.described(bucket, key, self._call("HEAD", f"/{bucket}/{key}", {})[0])
        return None

    def needs_clients_key(self, bucket: str, key: str) -> bool:
        """HEAD answers a bare 400 to this and to much else, such as an expired token. GET says which."""
        try:
            with self.read(bucket, key):
                return False
        except ProbeError as error:
            if error.status == 400 and "encrypt" in str(error).lower():
                return True
            raise

    def described(self, bucket: str, key: str, headers: Headers) -> Described:
        tags = {}
        if headers.get("x-amz-tagging-count", "0") != "0":
            root = self._parse(self._call("GET", f"/{bucket}/{key}", {"tagging": ""})[1])
            tags = {tag.findtext("Key", ""): tag.findtext("Value", "") for tag in root.iter("Tag")}
        return Described(int(headers.get("content-length", 0)), _etag(headers.get("etag", "")), headers, tags)

    def part_size(self, bucket: str, key: str, number: int) -> int:
        """0 if the server cannot say."""
        with tolerating(400, 416, 501):
            headers = self._call("HEAD", f"/{bucket}/{key}", {"partNumber": str(number)})[0]
            return int(headers.get("content-length", 0))
        return 0

    @contextmanager
    def read(self, bucket: str, key: str, etag: str = "", span: range | None = None) -> Iterator[Response]:
        """With `etag`, fails with 412 once the object is another."""
        headers = {"if-match": f'"{etag}"'} if etag else {}
        if span:
            headers["range"] = f"bytes={span.start}-{span.stop - 1}"
        with self.wire.open("GET", f"/{bucket}/{key}", None, headers) as response:
            if etag and _etag(response.headers.get("etag", etag)) != etag:  # it ignored the condition
                raise ProbeError(f"{self.name}: the object has changed", status=412)
            yield response

    def create_bucket(self, bucket: str) -> None:
        with tolerating("BucketAlreadyOwnedByYou"):
            self._call("PUT", f"/{bucket}", {}, body=bucket_configuration(self.wire.access.region))

    def put(
        self, bucket: str, key: str, wanted: Described, body: Iterable[bytes], condition: Headers
    ) -> None:
        headers = {**_object_headers(wanted), **condition}
        with self.wire.open("PUT", f"/{bucket}/{key}", None, headers, body, wanted.size) as r:
            r.read()

    def unfinished_uploads(self, bucket: str, key: str) -> list[str]:
        # One page: the key itself sorts before all others that begin with it.
        page = next(self._pages(f"/{bucket}", {"uploads": "", "prefix": key}, {}))
        return [node.findtext("UploadId", "") for node in page.iterfind("Upload") if _key(page, node) == key]

    def begin_upload(self, bucket: str, key: str, wanted: Described) -> str:
        reply = self._call("POST", f"/{bucket}/{key}", {"uploads": ""}, _object_headers(wanted))[1]
        return self._parse(reply).findtext("UploadId", "")

    def put_part(
        self, bucket: str, key: str, upload: str, number: int, body: Iterable[bytes], size: int
    ) -> str:
        query = {"uploadId": upload, "partNumber": str(number)}
        with self.wire.open("PUT", f"/{bucket}/{key}", query, None, body, size) as response:
            response.read()
            return response.headers.get("etag", "")

    def finish_upload(
        self, bucket: str, key: str, upload: str, etags: Sequence[str], condition: Headers
    ) -> None:
        parts = "".join(
            f"<Part><PartNumber>{number}</PartNumber><ETag>{escape(etag, quote=False)}</ETag></Part>"
            for number, etag in enumerate(etags, 1)
        )
        body = f"<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>"
        self._parse(self._call("POST", f"/{bucket}/{key}", {"uploadId": upload}, condition, body)[1])

    def abort_upload(self, bucket: str, key: str, upload: str) -> None:
        with tolerating(404):
            self._call("DELETE", f"/{bucket}/{key}", {"uploadId": upload})
