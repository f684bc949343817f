"""ansible-playbook, tied to the s3fleet process that started it.

The environment comes over s3fleet's socket, because ansible-runner writes the one it is given to disk.
When that socket closes, s3fleet has been cancelled or killed, and the playbook ends too.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import signal
import socket
import sys
import sysconfig
import threading

import startup


def die_with(controller: socket.socket) -> None:
    with contextlib.suppress(OSError):
        controller.recv(1)
    shutil.rmtree(os.environ["ANSIBLE_LOCAL_TEMP"], ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    os.setsid()
    controller = socket.socket(socket.AF_UNIX)
    controller.connect(os.environ["S3FLEET_SOCKET"])
    controller.sendall(b"null\n")
    with controller.makefile("rb") as lines:
        os.environ.update(json.loads(lines.readline()))
    threading.Thread(target=die_with, args=(controller,), daemon=True).start()

    options = startup.prepare()
    from ansible.cli import playbook

    # Ansible looks for its password helper beside argv[0].
    sys.argv = [os.path.join(sysconfig.get_path("scripts"), "ansible-playbook"), *options, *sys.argv[1:]]
    playbook.main()


if __name__ == "__main__":
    main()
