"""A real Prometheus on loopback, running from a folder that `metrics-config` wrote."""

import contextlib
import json
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.binaries import installed


def promtool(*arguments, cwd=None):
    command = [installed("promtool", "prometheus"), *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Prometheus:
    def __init__(self, process, url, log):
        self._process, self._url, self._log = process, url, log

    def api(self, path, **parameters):
        url = f"{self._url}/api/v1/{path}?{urlencode(parameters)}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        """The series as they are now, each as (labels, value)."""
        series = self.api("query", query=expression)["result"]
        return [(found["metric"], float(found["value"][1])) for found in series]

    def wait_for(self, expression, count=1, seconds=90):
        """The series, once there are at least `count`."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            assert self._process.poll() is None, self._log.read_text()
            with contextlib.suppress(OSError):  # it is still starting
                if len(found := self.query(expression)) >= count:
                    return found
            time.sleep(0.2)
        errors = {target["scrapeUrl"]: target["lastError"] for target in self.api("targets")["activeTargets"]}
        raise AssertionError(f"fewer than {count} series for {expression}; targets: {errors}")

    def rules(self):
        return [rule for group in self.api("rules")["groups"] for rule in group["rules"]]


@contextlib.contextmanager
def running(folder, interval=1):
    """Only the intervals differ from the written config; a scrape may take `interval` seconds at most."""
    program, config = installed("prometheus", "prometheus"), Path(folder) / "quick.yml"
    text = (Path(folder) / "prometheus.yml").read_text()
    config.write_text(text.replace(": 30s", f": {interval}s").replace(": 25s", f": {interval}s"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "log").open("w") as log:
        options = f"--config.file={config.resolve()}", f"--web.listen-address={address}"
        process = subprocess.Popen(
            [program, *options, f"--storage.tsdb.path={scratch}/data"], cwd=scratch, stdout=log, stderr=log
        )
        try:
            yield Prometheus(process, f"http://{address}", Path(log.name))
        finally:
            process.kill()
            process.wait()
