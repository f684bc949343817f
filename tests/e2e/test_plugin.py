"""The pytest plugin, as another project meets it: from a wheel, in runs of that project's own pytest."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import time
from pathlib import Path

import platformdirs
import pytest

from tests import binaries
from tests.manual import ROOT

PAGE = (ROOT / "docs/pytest.md").read_text()
PROGRAMS = {"minio": binaries.minio, "garage": binaries.garage, "caddy": binaries.caddy}

# Each function leaves something behind, and the test after it looks for any trace.
LEFTOVERS = """
import json, os, signal
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from botocore.client import BaseClient
from botocore.exceptions import ClientError

B = {"Bucket": "photos"}
KEYS = ["a/b", "a", "folder/", "sp ace+%&<é>"]
forever = pytest.MonkeyPatch()
endpoints = []

def objects(s3):
    for bucket in ("photos", "more"):
        s3.create_bucket(Bucket=bucket)
        for key in KEYS:
            s3.put_object(Bucket=bucket, Key=key, Body=b"" if key.endswith("/") else b"x")
        upload = s3.create_multipart_upload(Bucket=bucket, Key="big")["UploadId"]
        s3.upload_part(Bucket=bucket, Key="big", UploadId=upload, PartNumber=1, Body=b"x")

def thousands(s3):
    s3.create_bucket(**B)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: s3.put_object(**B, Key=f"{n % 7}/{n}", Body=b"x"), range(2100)))

def versions_and_policy(s3):
    s3.create_bucket(**B)
    s3.put_bucket_versioning(**B, VersioningConfiguration={"Status": "Enabled"})
    for key in KEYS[:2] * 2:
        s3.put_object(**B, Key=key, Body=b"x")
    s3.delete_object(**B, Key="a")
    everything = ["arn:aws:s3:::photos", "arn:aws:s3:::photos/*"]
    deny = {"Effect": "Deny", "Principal": "*", "Action": "s3:*", "Resource": everything}
    s3.put_bucket_policy(**B, Policy=json.dumps({"Version": "2012-10-17", "Statement": [deny]}))

def locks(s3, mode="GOVERNANCE"):
    s3.create_bucket(**B, ObjectLockEnabledForBucket=True)
    retained = {"ObjectLockMode": mode, "ObjectLockRetainUntilDate": datetime.now(UTC) + timedelta(1)}
    s3.put_object(**B, Key="a", Body=b"x", **retained)
    s3.put_object(**B, Key="held", Body=b"x", ObjectLockLegalHoldStatus="ON", **retained)
    s3.delete_object(**B, Key="held")

def compliance_locks(s3):
    locks(s3, "COMPLIANCE")

def hidden_locks(s3):
    s3.create_bucket(**B, ObjectLockEnabledForBucket=True)
    for key in KEYS[:2]:
        s3.put_object(**B, Key=key, Body=b"x", ObjectLockLegalHoldStatus="ON")

def upload_without_bucket(s3):
    s3.create_bucket(**B)
    s3.create_multipart_upload(**B, Key="big")
    s3.delete_bucket(**B)

def patches(s3):
    s3.create_bucket(**B)
    s3.close()
    s3.list_buckets = s3.delete_bucket = None
    s3.meta.events.register("before-send", lambda **_: 1 / 0)
    os.chdir("/")
    os.environ.update(HOME="/nowhere", TMPDIR="/nowhere", XDG_CACHE_HOME="/dev/null", PATH="")
    forever.setattr(BaseClient, "get_paginator", None)

def killed(s3, number=signal.SIGKILL):
    s3.create_bucket(**B)
    ours = os.fsencode(TEMP) + b"/s3fleet-pytest-"
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_bytes().split(b"\\0")
        except OSError:
            continue
        if words[0].startswith(ours) and b"server" in words:
            os.kill(int(process.name), number)

def frozen(s3):
    killed(s3, signal.SIGSTOP)

TEMP = os.environ["TMPDIR"]

@pytest.mark.parametrize("step", ["leave", "look"])
@pytest.mark.parametrize("s3_tenant, name, server", CASES, indirect=["s3_tenant"])
def test_leftovers(s3_tenant, name, server, step):
    s3 = s3_tenant.client
    assert s3.list_buckets()["Buckets"] == []
    endpoints.append((s3_tenant.endpoint, s3_tenant.credentials.access_key))
    if step == "leave":
        globals()[name](s3)
        return
    assert (endpoints[-1] == endpoints[-2]) == (server == "same")
    s3.create_bucket(**B)
    assert "Contents" not in s3.list_objects_v2(**B)
    for prefix in ("", "big"):
        assert "Uploads" not in s3.list_multipart_uploads(**B, Prefix=prefix)
    with pytest.raises(ClientError, match="NoSuchKey"):
        s3.get_object(**B, Key="a/b")
    assert "Status" not in s3.get_bucket_versioning(**B)
    for ask in (s3.get_bucket_policy, s3.get_object_lock_configuration):
        with pytest.raises(ClientError, match="NoSuchBucketPolicy|NotFound|NotImplemented"):
            ask(**B)
"""

# Tests wait for each other with their buckets made, so they are sure to run at the same time.
SIDE_BY_SIDE = """
import os, signal, time
from pathlib import Path

import pytest

@pytest.mark.parametrize("name", NAMES)
def test_alone(s3_tenant, name):
    def meet(stage):
        Path(MEETING, f"{stage}-{name}").write_text(s3_tenant.endpoint)
        while len(list(Path(MEETING).glob(f"{stage}-*"))) < 2:
            time.sleep(0.05)

    s3_tenant.client.create_bucket(Bucket=name)
    meet("made")
    found = [bucket["Name"] for bucket in s3_tenant.client.list_buckets()["Buckets"]]
    meet("looked")
    assert found == [name]
    if name == "doomed":
        os.kill(os.getpid(), signal.SIGKILL)
"""


class Suite:
    """Another project, with a home and a temporary folder of its own."""

    def __init__(self, python, folder):
        self.python, self.folder = python, folder
        self.project, self.home, self.temp = (folder / name for name in ("project", "home", "temp"))
        for each in (self.project, self.home, self.temp):
            each.mkdir(parents=True)
        self.files = set()
        self.env = {
            "PATH": os.defpath,
            "HOME": str(self.home),
            "TMPDIR": str(self.temp),
            "XDG_CACHE_HOME": str(platformdirs.user_cache_path()),
        }

    def write(self, name, text, **constants):
        self.files.add(name)
        (self.project / name).write_text("".join(f"{k} = {v!r}\n" for k, v in constants.items()) + text)

    def start(self, *arguments):
        own_files = ["-p", "no:cacheprovider", f"--basetemp={self.folder / 'pytest'}"]
        return subprocess.Popen(
            [self.python, "-m", "pytest", "--strict-markers", "--timeout=120", *own_files, *arguments],
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, outcome):
        return finish(self.start(*arguments), outcome)

    def processes(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.fsencode(self.temp) in (process / "environ").read_bytes():
                    found.append(int(process.name))
        return found

    def left_behind(self):
        added = {path.name for path in self.project.iterdir()} - self.files - {"__pycache__"}
        return [*self.processes(), *self.temp.iterdir(), *self.home.iterdir(), *added]


def finish(process, outcome):
    text = process.communicate()[0]
    assert re.search(rf"^=+ {outcome} in ", text, re.M), text
    return text


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def suite(wheel_program, tmp_path):
    for fetch in PROGRAMS.values():
        fetch()
    suite = Suite(wheel_program.with_name("python"), tmp_path)
    yield suite
    for pid in suite.processes():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@pytest.fixture
def refusing_url():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_the_examples_pass_and_each_test_starts_empty(suite, refusing_url):
    misleading = {
        **dict.fromkeys(("HTTPS_PROXY", "https_proxy", "AWS_ENDPOINT_URL"), refusing_url),
        **dict.fromkeys(("AWS_PROFILE", "AWS_CA_BUNDLE", "ANSIBLE_VAULT_PASSWORD_FILE"), "missing"),
        "S3FLEET_PASSPHRASE": "",
    }
    suite.env |= misleading
    examples = re.findall(r"```python\n(.*?)```", PAGE, re.S)
    for number, example in enumerate(examples):
        suite.write(f"test_1_example_{number}.py", example)
    conftest = """
import pytest

@pytest.fixture(autouse=True)
def spare_the_example_its_own_client(request, monkeypatch):
    for name in MISLEADING if request.node.name == "test_own_client" else ():
        monkeypatch.delenv(name)
"""
    suite.write("conftest.py", conftest, MISLEADING=list(misleading))
    cases = [
        ("garage", "objects", "same"),
        ("garage", "upload_without_bucket", "same"),
        ("minio", "objects", "same"),
        ("minio", "versions_and_policy", "same"),
        ("minio", "locks", "same"),
        ("minio", "patches", "same"),
        ("minio", "compliance_locks", "new"),
    ]
    suite.write("test_2_leftovers.py", LEFTOVERS, CASES=cases)
    suite.write("test_3_failure.py", "def test_fails(s3_tenant):\n    assert s3_tenant.engine != 'minio'\n")
    text = suite.run("-W", "error", outcome=f"1 failed, {5 + 2 * len(cases)} passed")
    assert "test_3_failure.py::test_fails - AssertionError" in text
    assert suite.left_behind() == []


@pytest.mark.full
def test_worse_leftovers(suite):
    cases = [
        ("garage", "thousands", "same"),
        ("garage", "killed", "new"),
        ("minio", "thousands", "same"),
        ("minio", "hidden_locks", "new"),
        ("minio", "upload_without_bucket", "new"),
        ("minio", "killed", "new"),
        ("minio", "frozen", "new"),
    ]
    suite.write("test_leftovers.py", LEFTOVERS, CASES=cases)
    suite.run(outcome=f"{2 * len(cases)} passed")
    assert suite.left_behind() == []


def test_workers_are_apart_and_a_killed_one_leaves_nothing(suite, refusing_url, tmp_path):
    """With the manual's settings, and neither a cache nor a network."""
    (settings,) = re.findall(r"```toml\n(.*?)```", PAGE, re.S)
    suite.write("pyproject.toml", settings)
    suite.files.add("tools")
    (suite.project / "tools").mkdir()
    for name in ("garage", "caddy"):
        (suite.project / "tools" / name).symlink_to(PROGRAMS[name]())
    suite.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HTTPS_PROXY": refusing_url}
    suite.write("test_it.py", SIDE_BY_SIDE, NAMES=["spared", "doomed"], MEETING=str(tmp_path))
    text = suite.run("-n2", "--max-worker-restart=0", outcome="1 failed, 1 passed")
    assert "crashed while running 'test_it.py::test_alone[doomed]'" in text
    wait_for(lambda: not suite.processes())
    assert suite.left_behind() == []


@pytest.mark.full
def test_two_runs_at_once(suite, tmp_path):
    for name in ("one", "two"):
        suite.write(f"test_{name}.py", SIDE_BY_SIDE, NAMES=[name], MEETING=str(tmp_path))
    for process in [suite.start(f"test_{name}.py") for name in ("one", "two")]:
        finish(process, "1 passed")
    assert suite.left_behind() == []


@pytest.mark.full
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "sigkill"])
@pytest.mark.parametrize("moment", ["starting", "testing"])
def test_an_interrupted_run_leaves_nothing(suite, tmp_path, moment, number):
    test = """
import os, time

def test_waits(s3_tenant):
    if not os.fork():  # it outlives pytest, and holds all of its pipes
        os.setsid()
        with open(FORKED + ".new", "w") as file:
            file.write(str(os.getpid()))
        os.rename(file.name, FORKED)
    time.sleep(600)
"""
    forked = tmp_path / "forked"
    suite.write("test_it.py", test, FORKED=str(forked))
    with suite.start() as process:
        started = "*/.s3fleet/local/run/s3fleet/*/process.json"
        wait_for(forked.exists if moment == "testing" else lambda: any(suite.temp.glob(started)))
        os.killpg(process.pid, number)
        assert process.wait() == (2 if number == signal.SIGINT else -number)
    own = [int(forked.read_text())] if forked.exists() else []
    if number == signal.SIGKILL:
        wait_for(lambda: suite.processes() == own)
    assert suite.left_behind() == own


def test_a_run_that_does_not_use_it_loads_and_starts_nothing(suite):
    test = """
import os, sys

import pytest

from s3fleet.pytest_plugin import S3Tenant

def test_it(pytestconfig):
    assert pytestconfig.pluginmanager.get_plugin("s3fleet").S3Tenant is S3Tenant
    heavy = ("s3fleet", "orchestrator", "boto3", "botocore", "pydantic")
    assert {name for name in sys.modules if name.startswith(heavy)} == {"s3fleet", "s3fleet.pytest_plugin"}
    assert os.listdir(os.environ["TMPDIR"]) == []
    with pytest.raises(ChildProcessError):
        os.waitpid(-1, os.WNOHANG)
"""
    suite.write("test_it.py", test)
    suite.run("-o", "s3fleet_engine=unread", outcome="1 passed")


def test_a_failure_to_start_is_one_message(suite):
    test = """
import pytest

def test_by_option(s3_tenant): pass

def test_again(s3_tenant): pass

@pytest.mark.s3fleet_engine("minio")
def test_by_marker(s3_tenant): pass

@pytest.mark.s3fleet_engine("minio")
@pytest.mark.parametrize("s3_tenant", ["ceph"], indirect=True)
def test_by_parameter(s3_tenant): pass

@pytest.mark.s3fleet_engine
def test_bare_marker(s3_tenant): pass

def test_without(): pass
"""
    suite.write("test_it.py", test)
    suite.write("pytest.ini", "[pytest]\ns3fleet_engine = minio\ns3fleet_garage = absent\n")
    settings = ["-o", f"s3fleet_minio={binaries.minio()}", "-o", "s3fleet_caddy=test_it.py"]
    text = suite.run("--s3fleet-engine=garage", *settings, outcome="1 passed, 5 errors")
    said = dict(re.findall(r"^_+ ERROR at setup of (\S+) _+\n(.*?)\n(?=[_=])", text, re.M | re.S))
    assert said["test_by_option"] == said["test_again"]
    assert re.match(
        r"s3_tenant cannot start garage: .*absent does not exist.*`s3fleet_garage`", said["test_again"]
    )
    assert re.fullmatch(
        r"s3_tenant cannot start minio: .*not a Linux executable.*`s3fleet_caddy`.*", said["test_by_marker"]
    )
    assert said["test_by_parameter[ceph]"].startswith("s3_tenant: its parameter names 'ceph'")
    assert said["test_bare_marker"].startswith("s3_tenant: the marker s3fleet_engine names nothing")
    assert "Traceback" not in text and suite.left_behind() == []
