"""Both ends of a reader's way into a host.

`relay SOCKET GRANT` is all that a reader's SSH key can run. It has no privilege, and only passes bytes on.
`serve FLEET` is what systemd starts, as root, for each connection to that socket.
"""

import contextlib
import os
import socket
import sys
import threading


def relay(path: str, grant: str) -> None:
    link = socket.socket(socket.AF_UNIX)
    try:
        link.connect(path)
    except OSError as error:
        sys.exit(f"{path}: {error.strerror}")
    link.sendall(f"{grant}\n".encode())

    def forward() -> None:
        with contextlib.suppress(OSError):
            while data := os.read(0, 65536):
                link.sendall(data)
            link.shutdown(socket.SHUT_WR)

    threading.Thread(target=forward, daemon=True).start()
    with contextlib.suppress(OSError):
        while data := link.recv(65536):
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    if sys.argv[1] == "relay":
        relay(*sys.argv[2:])
    else:
        sys.path.insert(0, os.path.dirname(__file__))
        from importlib import import_module

        import_module("s3fleet_host.reader").serve(sys.argv[2], socket.socket(fileno=0))
