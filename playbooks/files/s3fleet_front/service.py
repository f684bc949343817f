"""One service: launcher.py check|run [SERVER'S COMMAND].

The front takes clients only once the server can answer them, and lets them finish before it stops.
"""

from __future__ import annotations

import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import certificates, children, proxy
from .proxy import CONFIG, Proxies

# Not resolved: a gateway's folder is a link that each reload follows anew.
_FOLDER = Path(os.path.abspath(__file__)).parents[1]
_SIGNALS = {*children.STOP_SIGNALS, signal.SIGHUP, signal.SIGCHLD}
_RELOADS = Path("reloads")  # gains "." or, for a failure, "!" as each one ends, so that its sender can wait


def _enter(directory: str) -> None:
    """Sockets are named from here, since their full paths may be too long."""
    os.chdir(directory)
    CONFIG.unlink(missing_ok=True)
    CONFIG.symlink_to(_FOLDER)


def check(command: Sequence[str]) -> int:
    import tempfile

    # Within a unit's sandbox, /tmp may be read-only.
    with tempfile.TemporaryDirectory(dir=os.environ.get("RUNTIME_DIRECTORY")) as scratch:
        _enter(scratch)
        return (subprocess.call(command) if command else 0) or proxy.validate({})


def _show_certificate() -> None:
    with suppress(OSError, ValueError):  # the start guard says so if there is none
        proxy.put(Path("expiry"), certificates.as_metrics({"": (CONFIG / "server.pem").read_text()}))


def supervise(proxies: Proxies, goes_on: Callable[[], bool], reload: Callable[[], bool]) -> bool:
    """Until something exits, or, with True, until the service is told to stop."""
    _show_certificate()
    with suppress(FileExistsError):  # from /run/s3fleet/NAME, under whichever root
        os.symlink(f"../../../var/lib/s3fleet-backup/{Path.cwd().name}/metrics", "backup")
    while proxies.current.process.poll() is None and goes_on():
        received = signal.sigtimedwait(_SIGNALS, 1)
        if received and received.si_signo in children.STOP_SIGNALS:
            return True
        if received and received.si_signo == signal.SIGHUP:
            outcome = "." if reload() else "!"
            _show_certificate()
            with _RELOADS.open("a") as outcomes:
                outcomes.write(outcome)
        proxies.tidy()
    return False


def _run_gateway(settings: dict[str, Any]) -> bool:
    from .gateway import Gateway, take_orders

    def configure() -> bool:
        trust = CONFIG / "ca.crt"
        gateway.configure(proxy.settings(), trust.read_text() if trust.exists() else None)
        return True

    gateway = Gateway()
    configure()
    proxies = Proxies({}, keep_streams=False)
    orders = (lambda request: gateway.steer(request, proxies.requests), gateway.publish)
    threading.Thread(target=take_orders, args=orders, daemon=True).start()
    asked = supervise(proxies, lambda: True, lambda: configure() and proxies.reload())
    proxies.stop(settings["finish_seconds"])
    return asked


def _run_node(settings: dict[str, Any], command: Sequence[str]) -> bool:
    server, variables = importlib.import_module(f".{settings['engine']}", __package__).start(
        settings, command
    )
    asked, image = server.poll() is None, children.image(server)

    def restarts() -> bool:
        # MinIO restarts by replacing its own image, and would then share the front's addresses.
        return children.RESTART.is_set() or children.image(server) not in (None, image)

    if children.is_starting(server):
        proxies = Proxies(variables, settings["keep_streams"])
        from . import sampler

        sampler.start(json.loads((CONFIG / "sampler.json").read_text()))
        asked = supervise(proxies, lambda: server.poll() is None and not restarts(), proxies.reload)
        proxies.stop(settings["finish_seconds"])
    restarted = not asked and restarts()
    server.terminate()
    children.await_exit(server, settings["stop_seconds"])
    if restarted:
        os.execv(sys.executable, [sys.executable, "-IS", *sys.argv])
    return asked


def run(command: Sequence[str]) -> int:
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    _enter(os.environ["RUNTIME_DIRECTORY"])
    _RELOADS.write_text("")
    settings = proxy.settings()
    if "runs" in settings:  # a package of its own, so that a change to it restarts no tenant
        asked_to_stop = importlib.import_module(settings["runs"]).run(settings)
    else:
        asked_to_stop = _run_node(settings, command) if command else _run_gateway(settings)
    return 0 if asked_to_stop else 1


def main(action: str, *command: str) -> int:
    return run(command) if action == "run" else check(command)
