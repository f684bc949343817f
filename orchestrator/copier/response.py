"""A reply's head, read without the e-mail parser.

That parser takes half of a small request's CPU time, and stops at 100 headers, which metadata can exceed.
"""

import http.client
import re

_STATUS = re.compile(r"HTTP/1\.([01]) ([1-5]\d\d)\b")
_LONGEST_LINE = 65_536
_MOST_LINES = 2000


class BareResponse(http.client.HTTPResponse):
    """`fields` stands in for `headers`. The body is read as usual."""

    fields: dict[str, str]

    def begin(self) -> None:
        while True:
            first, *lines = self._head()
            if not (match := _STATUS.match(first)):
                raise http.client.BadStatusLine("")
            self.status = int(match[2])
            if self.status >= 200:
                break
        self.fields = {}
        fields = self.fields
        for line in lines:
            name, _, value = line.partition(":")
            name, value = name.lower(), value.strip(" \t\r\n")
            fields[name] = f"{fields[name]},{value}" if name in fields else value
        length = fields.get("content-length")
        if length is not None and not (length.isascii() and length.isdigit()):
            raise http.client.HTTPException
        empty = self.status in (204, 304) or vars(self)["_method"] == "HEAD"
        self.chunked, self.chunk_left = not empty and fields.get("transfer-encoding") == "chunked", None
        self.length = 0 if empty else None if self.chunked or length is None else int(length)
        endless = self.length is None and not self.chunked
        self.will_close = endless or match[1] == "0" or "close" in fields.get("connection", "").lower()

    def _head(self) -> list[str]:
        lines: list[str] = []
        while (line := self.fp.readline(_LONGEST_LINE)) not in (b"\r\n", b"\n") or not lines:
            if not line.endswith(b"\n") or len(lines) == _MOST_LINES:
                raise http.client.HTTPException
            lines.append(line.decode("latin-1"))
        return lines


class BareConnection(http.client.HTTPConnection):
    response_class = BareResponse
    auto_open = 0  # it is handed a socket, and must never open one that is not verified

    def getresponse(self) -> BareResponse:
        response = super().getresponse()
        assert isinstance(response, BareResponse)
        return response
