"""Offers an upload with a wrong secret to every port that some processes listen on.

It is also a script for the lab's hosts, where it reaches their loopback too: python3 - KEY PID...
"""

import contextlib
import json
import os
import socket
import ssl
import sys
import time

REQUEST = """\
PUT /s3fleet-probe/wrong-secret HTTP/1.1
Host: localhost
Authorization: AWS4-HMAC-SHA256 Credential={key}/{day}/us-east-1/s3/aws4_request, \
SignedHeaders=host;x-amz-content-sha256;x-amz-date;x-amz-decoded-content-length;x-amz-trailer, \
Signature={signature}
X-Amz-Date: {day}T{hour}Z
X-Amz-Content-Sha256: STREAMING-UNSIGNED-PAYLOAD-TRAILER
X-Amz-Decoded-Content-Length: 1
Content-Encoding: aws-chunked
X-Amz-Trailer: x-amz-checksum-crc32
Content-Length: 42

1
x
0
x-amz-checksum-crc32:jNwWgw==

"""


def _family(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        return [pid, *(each for child in children.read().split() for each in _family(child))]


def _listeners(pids):
    owned = set()
    for pid in (each for first in pids for each in _family(first)):
        for descriptor in os.listdir(f"/proc/{pid}/fd"):
            with contextlib.suppress(OSError):
                owned.add(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    for table, family in (("tcp", socket.AF_INET), ("tcp6", socket.AF_INET6)):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/net/{table}") as rows:
            for row in map(str.split, rows):
                if row[3] == "0A" and f"socket:[{row[9]}]" in owned:
                    words, port = row[1].split(":")
                    packed = b"".join(bytes.fromhex(words[i : i + 8])[::-1] for i in range(0, len(words), 8))
                    yield socket.inet_ntop(family, packed) if any(packed) else "127.0.0.1", int(port, 16)


def _status(address, key, server_name):
    day, hour = time.strftime("%Y%m%d %H%M%S", time.gmtime()).split()
    request = REQUEST.format(key=key, day=day, hour=hour, signature="0" * 64).replace("\n", "\r\n")
    anyone = ssl.create_default_context()
    anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE
    anyone.set_ciphers("ALL:@SECLEVEL=0")
    anyone.maximum_version = ssl.TLSVersion.TLSv1_3 if server_name else ssl.TLSVersion.TLSv1_2
    try:
        with (
            socket.create_connection(address, timeout=10) as plain,
            anyone.wrap_socket(plain, server_hostname=server_name) as secured,
        ):
            secured.sendall(request.encode())
            return int(secured.recv(12)[-3:])
    except (OSError, ValueError):
        return 0


def answers(key, *pids):
    """The best status of each listener, or 0 where no request gets through."""
    names = (None, "localhost", "nobody.invalid")
    return {
        f"{address[0]}:{address[1]}": min(
            filter(None, (_status(address, key, name) for name in names)), default=0
        )
        for address in _listeners(pids)
    }


if __name__ == "__main__":
    print(json.dumps(answers(*sys.argv[1:])))
