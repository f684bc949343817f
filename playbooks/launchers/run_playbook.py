"""ansible-playbook, tied to the s3fleet process that started it.

The environment comes over s3fleet's socket, because ansible-runner writes the one it is given to disk.
When that socket closes, s3fleet has been cancelled or killed, and the playbook ends too.
"""

from __future__ import annotations

import contextlib
import gc
import json
import os
import shutil
import signal
import socket
import sys
import sysconfig
import threading
from typing import Any

import startup


def die_with(controller: socket.socket) -> None:
    with contextlib.suppress(OSError):
        controller.recv(1)
    shutil.rmtree(os.environ["ANSIBLE_LOCAL_TEMP"], ignore_errors=True)
    os.killpg(0, signal.SIGKILL)


def load_only_needed_plugins() -> None:
    """Ansible would load every connection plugin before it forks, and with them WinRM's libraries."""
    from ansible.plugins.loader import connection_loader as plugins

    every = plugins.all

    def needed(*arguments: Any, **options: Any) -> Any:
        if options.get("class_only"):
            return [plugins.get(name, class_only=True) for name in ("ssh", "local")]
        return every(*arguments, **options)

    plugins.all = needed


def collect_garbage_again() -> None:
    gc.freeze()  # or a collection in a worker would copy every page
    gc.enable()


def main() -> None:
    os.setsid()
    controller = socket.socket(socket.AF_UNIX)
    controller.connect(os.environ["S3FLEET_SOCKET"])
    controller.sendall(b"{}\n")
    with controller.makefile("rb") as lines:
        os.environ.update(json.loads(lines.readline()))
    threading.Thread(target=die_with, args=(controller,), daemon=True).start()

    options = startup.prepare()
    from ansible import constants
    from ansible.cli import playbook

    constants.DEFAULT_INTERNAL_POLL_INTERVAL = 0.05  # no variable sets it, and 1 ms spends CPU on waiting
    load_only_needed_plugins()
    os.register_at_fork(before=collect_garbage_again)
    # Ansible looks for its password helper beside argv[0].
    sys.argv = [os.path.join(sysconfig.get_path("scripts"), "ansible-playbook"), *options, *sys.argv[1:]]
    playbook.main()


if __name__ == "__main__":
    main()
