"""Drives the `s3fleet` command as an operator would, and talks to tenants as a client would."""

import contextlib
import functools
import io
import json
import os
import re
import signal
import subprocess
import sys
import termios
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import boto3
import pytest
from botocore.config import Config

import s3fleet
from orchestrator.cli import main

PROGRAM = Path(sys.executable).with_name("s3fleet")
_READ_BY_EACH_RUN = ("S3FLEET_", "AWS_", "XDG_")
_session, _session_lock = functools.cache(boto3.Session), threading.Lock()  # each one parses S3's model anew


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def text(self):
        return self.out + self.err

    def changes(self, tenant):
        return self.json["tenants"][tenant]["changes"]


class Project:
    """A folder with a fleet.yml."""

    apart = False  # whether each command gets a process of its own

    def __init__(self, folder, name="test", inventory="local", program=PROGRAM, **top):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.program = program
        self.env = {"S3FLEET_PASSPHRASE": "correct horse"}
        self.spec = {"version": 1, "name": name, "inventory": str(inventory), "tenants": {}, **top}
        self.save()

    @property
    def tenants(self):
        return self.spec["tenants"]

    def save(self):
        (self.folder / "fleet.yml").write_text(json.dumps(self.spec, indent=2, default=str))

    def write_tenant(self, name, keys):
        """In the folder that the spec includes. `keys` may be the file's text."""
        folder = self.folder / self.spec["include"]
        folder.mkdir(exist_ok=True)
        text = keys if isinstance(keys, str) else json.dumps(keys, indent=1, default=str)
        (folder / f"{name}.yml").write_text(text)

    def start(self, *arguments):
        env = {name: value for name, value in (os.environ | self.env).items() if value is not None}
        return subprocess.Popen(
            [self.program, *map(str, arguments)],
            cwd=self.folder,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, code=0):
        """`code` is the exit code expected; None accepts any."""
        result = self._run_apart(arguments) if self._needs_a_process() else self._run_here(arguments)
        assert "Traceback" not in result.text, result.text
        assert "this is a bug in s3fleet" not in result.text, result.text
        assert code in (None, result.code), f"s3fleet {arguments}: exit {result.code}\n{result.text}"
        return result

    def _needs_a_process(self):
        """A start of Python costs a second, so most commands run in this one, where that changes nothing."""
        read_at_start = any(not name.startswith(_READ_BY_EACH_RUN) for name in self.env)
        has_company = any(not thread.daemon for thread in threading.enumerate()[1:])  # such as a load
        return self.program != PROGRAM or self.apart or read_at_start or has_company

    def _run_apart(self, arguments):
        process = self.start(*arguments)
        out, err = process.communicate()
        return Result(process.returncode, out, err)

    def _run_here(self, arguments):
        with (
            self._as_its_operator(),
            contextlib.redirect_stdout(io.StringIO()) as out,
            contextlib.redirect_stderr(io.StringIO()) as err,
        ):
            code = main.run(list(map(str, arguments)))
        if code == 130:
            raise KeyboardInterrupt  # it was meant for pytest
        return Result(code, out.getvalue(), err.getvalue())

    @contextlib.contextmanager
    def _as_its_operator(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.folder)
            for name, value in self.env.items():
                patch.delenv(name, raising=False) if value is None else patch.setenv(name, value)
            yield

    def open(self, **options):
        return s3fleet.open(self.folder / "fleet.yml", passphrase=self.env["S3FLEET_PASSPHRASE"], **options)

    def deploy(self, *arguments, code=0):
        """Saves the spec first."""
        self.save()
        return self.run("deploy", "--yes", "--json", *arguments, code=code)

    def credentials(self, tenant, *arguments):
        return self.run("credentials", tenant, "--format", "json", *arguments).json


def read_until(process, words, lines):
    """Adds its progress to `lines`, which thus survive a failure, up to the line with the words."""
    while not (lines and words in lines[-1]):
        lines.append(process.stderr.readline())
        assert lines[-1], f"it ended before `{words}`:\n{''.join(lines)}"


def default_client(credentials, endpoint=None, config=None):
    with _session_lock:
        return _session().client(
            "s3",
            endpoint_url=endpoint or credentials["endpoint"],
            aws_access_key_id=credentials["access_key"],
            aws_secret_access_key=credentials["secret_key"],
            region_name=credentials["region"],
            verify=credentials["ca_bundle"],
            config=config,
        )


def s3_client(credentials, endpoint=None, **config):
    """Without retries, unless `config` says otherwise."""
    settings = {"retries": {"total_max_attempts": 1}, "connect_timeout": 5, "read_timeout": 30, **config}
    return default_client(credentials, endpoint, Config(proxies={}, **settings))


class LocalProject(Project):
    """Tenants on this machine, on the pinned MinIO and Caddy. Leaving `with` ends their servers."""

    def __init__(self, folder, ports, *tenants, **top):
        from tests.binaries import caddy, minio

        defaults = {"topology": "standalone", "drives": "/data", "binary": {"path": str(minio())}}
        top.setdefault("tools", {"caddy": {"path": str(caddy())}})
        super().__init__(
            folder, ports=ports, defaults=defaults, tenants={name: {} for name in tenants}, **top
        )
        self.root = self.folder / ".s3fleet/local"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        end_local_servers(self.folder)

    def pid(self, tenant):
        return local_servers(self.folder).get(f"{self.spec['name']}.{tenant}")

    def files(self):
        """Every file's time and size, but for what running servers write."""
        busy = (self.root / "data", self.root / "var/log")
        found = (path for path in self.folder.rglob("*") if not any(map(path.is_relative_to, busy)))
        return {path: (path.stat().st_mtime_ns, path.stat().st_size) for path in found if path.is_file()}


def local_servers(folder):
    """The live servers that were deployed from `folder`: process ids by `fleet.tenant`."""
    found = {}
    for record in Path(folder).glob(".s3fleet/local/run/s3fleet/*/process.json"):
        pid = json.loads(record.read_text())["pid"]
        with contextlib.suppress(OSError):
            if os.fsencode(folder) in Path(f"/proc/{pid}/cmdline").read_bytes():
                found[record.parent.name] = pid
    return found


def end_local_servers(folder):
    for pid in local_servers(folder).values():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Terminal:
    """A command on a terminal of its own, where Ctrl-C is a key. Output comes without escape codes."""

    def __init__(self, project, *arguments, columns=100):
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, columns))
        env = os.environ | project.env | {"TERM": "xterm", "COLUMNS": None}
        self.process = subprocess.Popen(
            ["setsid", "--ctty", "env", "--default-signal=INT", project.program, *arguments],
            cwd=project.folder,
            env={name: value for name, value in env.items() if value is not None},
            stdin=slave,
            stdout=slave,
            stderr=slave,
        )
        os.close(slave)
        self._seen = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]|\r", "", self._seen.decode(errors="replace"))

    def _read(self):
        try:
            self._seen += os.read(self._master, 65536)
        except OSError:  # the command has closed its end
            return False
        return True

    def read_until(self, words):
        while words not in self.text:
            assert self._read(), f"it ended without saying {words!r}:\n{self.text}"
        return self.text

    def type(self, keys):
        # Python would sleep through a Ctrl-C that came between its prompt and its read.
        while "\x03" in keys and Path(f"/proc/{self.process.pid}/stat").read_text().split(") ")[1][0] == "R":
            time.sleep(0.005)
        os.write(self._master, keys.encode())

    def finish(self, code=0):
        while self._read():
            pass
        assert self.process.wait() == code and "Traceback" not in self.text, self.text
        return self.text
