import gzip
import hashlib
import os
import platform
import shutil
import struct
import subprocess
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from orchestrator.binaries import Binaries, archive, cache, download
from orchestrator.model.errors import Refusal
from orchestrator.model.layout import ANY_CPU, Build
from orchestrator.model.spec import BinarySource
from tests.conda_channel import packed


def elf(machine=62, payload=b"code"):
    """A 64-bit header and one segment that holds the payload."""
    header = struct.pack("<HHIQQQIHHHHHH", 2, machine, 1, 0, 64, 0, 0, 64, 56, 1, 0, 0, 0)
    segment = struct.pack("<IIQQQQQQ", 1, 5, 120, 0, 0, len(payload), len(payload), 0)
    return b"\x7fELF\x02\x01\x01".ljust(16, b"\0") + header + segment + payload


def sha(content):
    return hashlib.sha256(content).hexdigest()


PROGRAM = elf()
BUILD = Build(sha(PROGRAM), "x86_64")
LOCAL = BinarySource("path", "./minio")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Each call is a new run, with the same cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return lambda: Binaries(tmp_path, "minio-server", "minio")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, headers, body = self.server.answers.get(self.path.partition("?")[0], (404, {}, b""))
        if status is None:
            self.rfile.read()  # silent until the client hangs up
            return
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def web():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.answers = [], {"/minio": (200, {}, PROGRAM)}
        server.address = f"127.0.0.1:{server.server_port}"
        server.source = BinarySource("url", f"http://{server.address}/minio", BUILD.sha256)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_path_is_read_as_it_is_now_and_a_pin_stands_in_for_a_missing_file(run, tmp_path):
    binaries = run()
    assert binaries.resolve(LOCAL, "x86_64", BUILD) == BUILD
    for action in (lambda: binaries.resolve(LOCAL, "x86_64", None), lambda: binaries.fetch(LOCAL, BUILD)):
        with pytest.raises(Refusal, match=r"binary \./minio: .*does not exist"):
            action()
    (tmp_path / "minio").write_bytes(newer := elf(payload=b"newer"))
    assert binaries.resolve(LOCAL, "x86_64", BUILD).sha256 == sha(newer)
    with pytest.raises(Refusal, match=f"{sha(newer)}.*{BUILD.sha256}"):
        binaries.fetch(LOCAL, BUILD)
    with pytest.raises(Refusal, match=f"{sha(newer)}.*{BUILD.sha256}"):
        binaries.resolve(BinarySource("path", "minio", BUILD.sha256), "x86_64", BUILD)


def test_a_script_in_the_home_folder_without_its_executable_bit(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "wrapper").write_bytes(script := b"#!/bin/sh\necho hello\n")
    source = BinarySource("path", "~/wrapper")
    build = run().resolve(source, "aarch64", None)
    assert build == Build(sha(script), ANY_CPU)
    assert subprocess.check_output([run().fetch(source, build)]) == b"hello\n"
    assert not os.access(tmp_path / "wrapper", os.X_OK)


@pytest.mark.parametrize(("settled", "reads"), [(0, 1), (3600, 2)])
def test_a_settled_file_is_hashed_once_until_it_changes(run, tmp_path, monkeypatch, settled, reads):
    seen, identify, path = [], cache.identify, tmp_path / "minio"
    monkeypatch.setattr(cache, "identify", lambda path: seen.append(path) or identify(path))
    monkeypatch.setattr(cache, "SETTLED_SECONDS", settled)
    path.write_bytes(PROGRAM)
    assert run().resolve(LOCAL, "x86_64", None) == run().resolve(LOCAL, "x86_64", None) == BUILD
    assert len(seen) == reads
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # same size and mtime, as after `cp -p`
        path.write_bytes(elf(payload=b"edit"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert run().resolve(LOCAL, "x86_64", None).sha256 == sha(elf(payload=b"edit"))


def test_a_path_needs_no_cache(run, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "SETTLED_SECONDS", 0)
    (tmp_path / "cache").touch()
    (tmp_path / "minio").write_bytes(PROGRAM)
    (tmp_path / "minio").chmod(0o755)
    assert run().fetch(LOCAL, run().resolve(LOCAL, "x86_64", None)) == tmp_path / "minio"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (elf(183), "built for aarch64, but the host is x86_64"),
        (PROGRAM[:-1], "cut short"),
        (PROGRAM[:70], "cut short"),
        (PROGRAM[:10], "cut short"),
        (b"", "is empty"),
        (b"\n<!DOCTYPE html>", "HTML"),
        (b"PK\x03\x04", "an archive.*give a .tar.gz"),
        (b"minio".ljust(257, b"\0") + b"ustar", "an archive"),
        (b"\xcf\xfa\xed\xfe", "macOS"),
        (b"version https://git-lfs", "git lfs pull"),
        (b"Not Found", "not a Linux executable"),
    ],
)
def test_case_1_files_that_cannot_run(run, tmp_path, web, content, message):
    (tmp_path / "minio").write_bytes(content)
    web.answers["/minio"] = (200, {}, content)
    for source in (LOCAL, BinarySource("url", web.source.location, sha(content))):
        with pytest.raises(Refusal, match=message):
            run().resolve(source, "x86_64", None)


RELEASE = packed({"LICENSE": b"text", "v1": {"type": tarfile.DIRTYPE}, "v1/silo": PROGRAM, "set-up": b"#!"})
UNPACKED = Build(sha(PROGRAM), "x86_64", archive=sha(RELEASE))


def test_an_archive_is_checked_by_its_own_digest_and_pinned_by_its_executables(run, tmp_path, web):
    web.answers["/minio"] = (200, {}, RELEASE)
    source = BinarySource("url", web.source.location, sha(RELEASE))
    assert run().resolve(source, "x86_64", UNPACKED) == UNPACKED and not web.requests
    for _ in range(2):  # the second needs no network
        assert run().resolve(source, "x86_64", None) == UNPACKED
        assert run().fetch(source, UNPACKED).read_bytes() == PROGRAM
    assert len(web.requests) == 1

    shutil.rmtree(tmp_path / "cache")
    with pytest.raises(Refusal, match=f"{sha(RELEASE)}, but {BUILD.sha256} is expected"):
        run().resolve(web.source, "x86_64", None)
    with pytest.raises(Refusal, match=f"{BUILD.sha256}, but 0+ is expected"):
        run().fetch(source, Build("0" * 64, "x86_64", archive=sha(RELEASE)))


def test_an_archive_at_a_path(run, tmp_path):
    (tmp_path / "minio").write_bytes(RELEASE)
    (tmp_path / "minio").chmod(0o755)
    source = BinarySource("path", "minio", sha(RELEASE))
    assert run().resolve(source, "x86_64", None) == run().resolve(LOCAL, "x86_64", None) == UNPACKED
    shutil.rmtree(tmp_path / "cache")
    assert run().fetch(source, UNPACKED).read_bytes() == PROGRAM
    (tmp_path / "minio").unlink()
    assert run().resolve(source, "x86_64", UNPACKED) == UNPACKED


BAD_ARCHIVES = {
    "no Linux executable": packed({"silo": b"\xcf\xfa\xed\xfe", "set-up": b"#!/bin/sh"}),
    "several executables, such as 'a' and 'b'": packed({"a": PROGRAM, "b": PROGRAM}),
    "a link or a special file, 'silo'": packed({"silo": {"type": tarfile.SYMTYPE, "linkname": "/bin/sh"}}),
    "a link or a special file, 'b'": packed({"a": PROGRAM, "b": {"type": tarfile.LNKTYPE, "linkname": "a"}}),
    "a link or a special file, 'pipe'": packed({"pipe": {"type": tarfile.FIFOTYPE}}),
    "unsafe name '../../silo'": packed({"../../silo": PROGRAM}),
    "unsafe name '/silo'": packed({"/silo": PROGRAM}),
    r"unsafe name '\\x1b": packed({"\x1b[2J": PROGRAM}),
    "archive that is cut short": RELEASE[:-4],
    "damaged archive": RELEASE[:-8] + bytes(8),
    "no complete tar": gzip.compress(PROGRAM),
    "holds no complete tar": gzip.compress(gzip.decompress(packed({"silo": PROGRAM + bytes(9000)}))[:2000]),
    ": is cut short": packed({"silo": PROGRAM[:-1]}),
    "unpacks to more than 64 KiB": packed({"silo": PROGRAM, "zeros": bytes(70_000)}),
    "more than 5 entries": packed(dict.fromkeys("abcdef", b"")),
}


@pytest.mark.parametrize("message", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_and_leaves_nothing(run, tmp_path, web, monkeypatch, message):
    monkeypatch.setattr(archive, "SIZE_LIMIT", 64 * 1024)
    monkeypatch.setattr(archive, "ENTRY_LIMIT", 5)
    content = BAD_ARCHIVES[message]
    (tmp_path / "minio").write_bytes(content)
    web.answers["/minio"] = (200, {}, content)
    for source in (LOCAL, BinarySource("url", web.source.location, sha(content))):
        with pytest.raises(Refusal, match=message):
            run().resolve(source, "x86_64", None)
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["minio"]


def test_a_pipe_is_refused_rather_than_read(run, tmp_path):
    os.mkfifo(tmp_path / "minio")
    with pytest.raises(Refusal, match="is not a file"):
        run().resolve(LOCAL, "x86_64", BUILD)


def test_a_build_from_source_has_its_commits_time_as_its_release(run, tmp_path):
    (tmp_path / "minio").write_bytes(elf(183, b"DEVELOPMENT.GOGET\0DEVELOPMENT.2025-10-15T17-29-55Z\0"))
    assert run().resolve(LOCAL, "aarch64", None).release == "2025-10-15T17-29-55Z"


def test_silo_is_told_from_minio_by_its_libraries(run, tmp_path):
    modules = (
        b"\nmod\tgithub.com/minio/minio\t(devel)\t\ndep\tgithub.com/minio/console\tv1\n=>\tx\tv1\th1:\n\n"
    )
    modules += b"dep\tgithub.com/pgsty/silo-pkg/v3\tv3.13.2\th1:\nbuild\t-trimpath=true\n"
    strings = b"since RELEASE.2024-01-01T00-00-00Zinvalid\0RELEASE.2026-11-12T00-00-00Z\0"
    (tmp_path / "minio").write_bytes(elf(183, modules + strings))
    build = run().resolve(LOCAL, "aarch64", None)
    assert (build.product, build.release) == ("silo", "2026-11-12T00-00-00Z")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((410, {}, b""), "HTTP 410 Gone"),
        ((404, {}, b""), "HTTP 404"),
        ((200, {"Content-Length": 999}, PROGRAM), "cut short at 124 of 999"),
        ((200, {"Transfer-Encoding": "chunked"}, b"ff\r\nabc"), "cut short"),
        ((200, {"Content-Length": 2**40}, PROGRAM), "larger than 1 GiB"),
        ((200, {}, elf(payload=b"else")), f"{sha(elf(payload=b'else'))}.*{BUILD.sha256}"),
        ((200, {}, b"<html>Sign in"), "HTML"),
    ],
)
def test_case_1_downloads_that_fail(run, tmp_path, web, answer, message):
    web.answers["/minio"] = answer
    binaries = run()
    source = BinarySource("url", f"http://{web.address}/minio?sig=hunter2@x", BUILD.sha256)
    for _ in range(2):
        with pytest.raises(Refusal, match=message) as raised:
            binaries.resolve(source, "x86_64", None)
    assert raised.value.problems[0].where == f"binary http://{web.address}/minio"
    assert "hunter2" not in str(raised.value)
    assert len(web.requests) == 1
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []


def test_deadlines(run, web, monkeypatch):
    monkeypatch.setattr(download, "DEADLINE_SECONDS", -1)
    with pytest.raises(Refusal, match="still downloading"):
        run().resolve(web.source, "x86_64", None)
    web.answers["/minio"] = (None, {}, b"")
    monkeypatch.setattr(download, "SILENCE_SECONDS", 0.05)
    with pytest.raises(Refusal, match="was silent"):
        run().resolve(web.source, "x86_64", None)


def test_a_pin_costs_nothing_and_many_tenants_cost_one_download(run, tmp_path, web):
    assert run().resolve(web.source, "x86_64", BUILD) == BUILD
    assert run().resolve(BinarySource(), "x86_64", BUILD) == BUILD
    assert not web.requests and not (tmp_path / "cache").exists()
    binaries = run()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: binaries.resolve(web.source, "x86_64", None), range(1000))) == {BUILD}
    assert run().fetch(web.source, run().resolve(web.source, "x86_64", None)).read_bytes() == PROGRAM
    assert len(web.requests) == 1


def test_concurrent_runs_repair_a_damaged_cache(run, web):
    path = run().fetch(web.source, BUILD)
    path.write_bytes(elf(payload=b"rot!"))
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: run().fetch(web.source, BUILD).read_bytes(), range(4))) == {PROGRAM}
    assert os.access(path, os.X_OK)


def test_a_url_is_escaped_and_a_redirect_followed(run, web):
    web.answers["/a%20b"] = (302, {"Location": "/minio"}, b"")
    assert run().resolve(BinarySource("url", f"http://{web.address}/a b"), "x86_64", None) == BUILD
    assert web.requests == ["/a%20b", "/minio"]


def test_a_proxy_is_used_except_for_loopback(run, web, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{web.address}")
    monkeypatch.setenv("no_proxy", "")
    web.answers["http://files.invalid/minio"] = (200, {}, PROGRAM)
    for url in ("http://files.invalid/minio", web.source.location):
        assert run().resolve(BinarySource("url", url), "x86_64", None) == BUILD
    assert web.requests == ["http://files.invalid/minio", "/minio"]


def test_a_real_program_that_is_not_go(run):
    build = run().resolve(BinarySource("path", "/bin/sh"), platform.machine(), None)
    assert (build.cpu, build.product, build.release) == (platform.machine(), None, None)
