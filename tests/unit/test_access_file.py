"""What a reader's file may hold, and what `share` refuses before it reaches a host."""

import json

import pytest

from orchestrator.model.errors import Refusal
from orchestrator.state.access_file import ReadAccess, SharedHost, read_access, write_access
from orchestrator.state.lock_file import Lock
from tests.driver import Project

HOST = SharedHost("node1.example", (("bastion", 22), ("::1", 2222)), ("ssh-ed25519 AAAA",))
ACCESS = ReadAccess("prod", "finance", "2026-01-31", "private\nkey\n", {"node1": HOST}, Lock())


@pytest.fixture
def file(tmp_path):
    write_access(tmp_path / "a.access", ACCESS)
    return tmp_path / "a.access"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_reads_as_it_was_written_however_it_travelled(file, encoding):
    file.write_text(file.read_text(), encoding, newline="\r\n")
    assert read_access(file) == ACCESS


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"bastion"', '"-oProxyCommand=x"', "damaged at hosts.node1.hops"),
        ('"bastion"', '"a;b"', "damaged at hosts.node1.hops"),
        ("AAAA", "AAAA\\n* ssh-rsa B", "damaged at hosts.node1.host_keys"),
        ('"prod"', '"../prod"', "damaged at fleet"),
        ('"version": 1', '"version": 2', "newer s3fleet"),
        ('"version": 1,', "", "did not write it"),
        ('"hosts": {', "", "it is damaged"),
    ],
)
def test_a_damaged_one_is_refused_without_showing_its_key(file, old, new, words):
    file.write_text(file.read_text().replace(old, new))
    with pytest.raises(Refusal, match=words) as refusal:
        read_access(file)
    assert "private" not in str(refusal.value)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("finance", "give READER --out"),
        ("finance --revoke --out a.access", "give READER --out"),
        ("../x --out a.access", "not a valid name"),
        ("finance --out fleet.yml", "ends in .access"),
        ("finance --out a.access -t acme", "whole fleet"),
        ("finance --out a.access -i local", "local tenants"),
        ("finance --out a.access", "no tenant on a host"),
    ],
)
def test_share_refuses_and_writes_nothing(tmp_path, arguments, words):
    (tmp_path / "hosts.ini").write_text("node1\n")
    project = Project(tmp_path, inventory="hosts.ini")
    assert words in project.run("share", *arguments.split(), "--yes", code=2).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fleet.yml", "hosts.ini"]
    assert json.loads((tmp_path / "fleet.yml").read_text()) == project.spec
