"""The S3 calls that a copy needs, on one server."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from html import escape
from urllib.parse import quote, unquote_plus, urlencode
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from orchestrator.copier.wire import Wire, as_xml, with_retries
from orchestrator.model.migration import Described, Headers, Listed, seconds_at
from orchestrator.s3.documents import bucket_configuration, parse_xml
from orchestrator.s3.errors import ProbeError, tolerating
from orchestrator.s3.pool import Reply, Response
from orchestrator.s3.signing import content_md5

SETTINGS = (
    *("versioning", "object-lock", "tagging", "policy", "lifecycle"),
    *("cors", "encryption", "notification", "replication", "website"),
)


def which(version: str) -> dict[str, str]:
    """Without a version, a request means the current one, or makes a new one."""
    return {"versionId": version} if version else {}


def key_in(page: Element, node: Element, field: str = "Key") -> str:
    text = node.findtext(field, "")
    return unquote_plus(text) if page.findtext("EncodingType") == "url" else text


def bare_etag(text: str) -> str:
    return text.strip('"')


def _object_headers(wanted: Described) -> Headers:
    tags = {"x-amz-tagging": urlencode(wanted.tags, quote_via=quote)} if wanted.tags else {}
    return {**wanted.headers, **tags}


class Store:
    """Calls that stream make one attempt; the others persist."""

    def __init__(self, wire: Wire) -> None:
        self.wire, self.name = wire, wire.name

    def call(
        self, method: str, path: str, query: Mapping[str, str], headers: Headers | None = None, body: str = ""
    ) -> tuple[Headers, bytes]:
        content = body.encode()

        def attempt() -> tuple[Headers, bytes]:
            with self.wire.open(method, path, query, headers, content, len(content)) as response:
                return response.headers, response.read()

        return with_retries(attempt)

    def parse(self, body: bytes, expected: str = "") -> Element:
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

    def stops_short(self) -> ProbeError:
        return ProbeError(f"{self.name}: its listing stops short of the end")

    def _pages(self, path: str, query: Mapping[str, str], markers: Mapping[str, str]) -> Iterator[Element]:
        """`markers` gives the field of a page that fills each parameter of the next request."""
        place: dict[str, str] = {}
        while True:
            page = self.parse(self.call("GET", path, {**query, "encoding-type": "url", **place})[1], "List")
            yield page
            if page.findtext("IsTruncated") != "true":
                return
            following = {
                name: key_in(page, page, field) if name == "key-marker" else page.findtext(field, "")
                for name, field in markers.items()
                if page.findtext(field)
            }
            if not following or following == place:
                raise self.stops_short()
            place = following

    def buckets(self) -> dict[str, str]:
        """When each was created, by name."""
        page = self.parse(self.call("GET", "/", {})[1], "ListAllMyBuckets")
        return {node.findtext("Name", ""): node.findtext("CreationDate", "") for node in page.iter("Bucket")}

    def settings(self, bucket: str) -> dict[str, bool]:
        """The settings that the bucket has (True), or that these keys may not read (False)."""
        found = {}
        for name in SETTINGS:
            try:
                if self.setting(bucket, name):
                    found[name] = True
            except ProbeError as error:
                if error.kind != "denied":
                    raise
                found[name] = False
        return found

    def setting(self, bucket: str, name: str) -> str:
        """Its document, or nothing."""
        with tolerating(400, 404, 405, 501):
            body = self.call("GET", f"/{bucket}", {name: ""})[1]
            if body.strip() and (name == "policy" or "".join(self.parse(body).itertext()).strip()):
                return body.decode()
        return ""

    def write_setting(self, path: str, query: Mapping[str, str], document: str) -> None:
        self.call("PUT", path, query, {"content-md5": content_md5(document.encode())}, document)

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
            marker = (truncated and key_in(page, page, "NextMarker")) or (found[-1].key if found else "")
            if marker in ("", place.get("marker")):
                if truncated:
                    raise self.stops_short()
                return
            place = {"marker": marker}

    def _listed(self, page: Element, node: Element) -> Listed:
        try:
            size = int(node.findtext("Size", ""))
            modified = seconds_at(node.findtext("LastModified", ""))
        except ValueError:
            raise self._not_understood() from None
        return Listed(key_in(page, node), size, bare_etag(node.findtext("ETag", "")), modified)

    def is_current(self, bucket: str, key: str) -> bool:
        """For a key that answers 404, which an object that the server cannot decrypt may do too."""
        page = next(self._pages(f"/{bucket}", {"list-type": "2", "prefix": key, "max-keys": "1"}, {}))
        return any(key_in(page, node) == key for node in page.iterfind("Contents"))

    def history(self, bucket: str) -> Iterator[tuple[str, int]]:
        """The key and size of each old version and delete marker."""
        markers = {"key-marker": "NextKeyMarker", "version-id-marker": "NextVersionIdMarker"}
        for page in self._pages(f"/{bucket}", {"versions": ""}, markers):
            for node in page:
                if node.tag == "DeleteMarker" or node.findtext("IsLatest") == "false":
                    yield key_in(page, node), int(node.findtext("Size") or 0)

    def describe(self, bucket: str, key: str, version: str = "") -> Described | None:
        with tolerating(404):
            headers = self.call("HEAD", f"/{bucket}/{key}", which(version))[0]
            return self.described(bucket, key, headers, version)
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

    def described(self, bucket: str, key: str, headers: Headers, version: str = "") -> Described:
        tags = {}
        if headers.get("x-amz-tagging-count", "0") != "0":
            root = self.parse(self.call("GET", f"/{bucket}/{key}", {"tagging": "", **which(version)})[1])
            tags = {tag.findtext("Key", ""): tag.findtext("Value", "") for tag in root.iter("Tag")}
        return Described(
            int(headers.get("content-length", 0)), bare_etag(headers.get("etag", "")), headers, tags
        )

    def part_size(self, bucket: str, key: str, number: int, version: str = "") -> int:
        """0 if the server cannot say."""
        with tolerating(400, 416, 501):
            headers = self.call("HEAD", f"/{bucket}/{key}", {"partNumber": str(number), **which(version)})[0]
            return int(headers.get("content-length", 0))
        return 0

    @contextmanager
    def read(
        self, bucket: str, key: str, etag: str = "", span: range | None = None, version: str = ""
    ) -> Iterator[Response]:
        """With `etag`, fails with 412 once the object is another."""
        headers = {"if-match": f'"{etag}"'} if etag else {}
        if span:
            headers["range"] = f"bytes={span.start}-{span.stop - 1}"
        with self.wire.open("GET", f"/{bucket}/{key}", which(version), headers) as response:
            if etag and bare_etag(response.headers.get("etag", etag)) != etag:  # it ignored the condition
                raise ProbeError(f"{self.name}: the object has changed", status=412)
            yield response

    def create_bucket(self, bucket: str) -> None:
        with tolerating("BucketAlreadyOwnedByYou"):
            self.call("PUT", f"/{bucket}", {}, body=bucket_configuration(self.wire.access.region))

    def put(
        self,
        bucket: str,
        key: str,
        wanted: Described,
        body: Iterable[bytes],
        condition: Headers,
        version: str = "",
    ) -> None:
        headers = {**_object_headers(wanted), **condition}
        with self.wire.open("PUT", f"/{bucket}/{key}", which(version), headers, body, wanted.size) as r:
            r.read()

    def unfinished_uploads(self, bucket: str, key: str) -> list[str]:
        # One page: the key itself sorts before all others that begin with it.
        page = next(self._pages(f"/{bucket}", {"uploads": "", "prefix": key}, {}))
        return [
            node.findtext("UploadId", "") for node in page.iterfind("Upload") if key_in(page, node) == key
        ]

    def begin_upload(self, bucket: str, key: str, wanted: Described, version: str = "") -> str:
        reply = self.call(
            "POST", f"/{bucket}/{key}", {"uploads": "", **which(version)}, _object_headers(wanted)
        )[1]
        return self.parse(reply).findtext("UploadId", "")

    def put_part(
        self, bucket: str, key: str, upload: str, number: int, body: Iterable[bytes], size: int
    ) -> str:
        query = {"uploadId": upload, "partNumber": str(number)}
        with self.wire.open("PUT", f"/{bucket}/{key}", query, None, body, size) as response:
            response.read()
            return response.headers.get("etag", "")

    def finish_upload(
        self, bucket: str, key: str, upload: str, etags: Sequence[str], condition: Headers, version: str = ""
    ) -> None:
        parts = "".join(
            f"<Part><PartNumber>{number}</PartNumber><ETag>{escape(etag, quote=False)}</ETag></Part>"
            for number, etag in enumerate(etags, 1)
        )
        body = f"<CompleteMultipartUpload>{parts}</CompleteMultipartUpload>"
        self.parse(
            self.call("POST", f"/{bucket}/{key}", {"uploadId": upload, **which(version)}, condition, body)[1]
        )

    def abort_upload(self, bucket: str, key: str, upload: str) -> None:
        with tolerating(404):
            self.call("DELETE", f"/{bucket}/{key}", {"uploadId": upload})
