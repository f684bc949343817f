"""The tutorial on real hosts, with its files and commands as printed, and its output compared."""

import contextlib

import pytest

from tests import binaries
from tests.conda_channel import serving_channel
from tests.driver import PROGRAM
from tests.e2e.test_lab_manual import store_on
from tests.following import Reader
from tests.lab.project import LabProject

pytestmark = [pytest.mark.lab, pytest.mark.full]
HOSTS = {"pt1": "node1.example.com", "pt2": "node2.example.com"}


@pytest.fixture(scope="module")
def programs():
    return binaries.aws_cli(), {
        ("minio-server", binaries.NEW_MINIO): binaries.minio(),
        ("caddy", binaries.CADDY): binaries.caddy(),
        ("rclone", binaries.RCLONE): binaries.rclone(),
    }


@pytest.fixture
def mirror(programs, tmp_path):
    """The lab cannot reach conda-forge."""
    with serving_channel(tmp_path / "channel") as channel:
        for (package, version), program in programs[1].items():
            channel.publish(package, version, {f"bin/{program.name}": program.read_bytes()})
        yield channel.url


@pytest.fixture
def with_dns_and_ssh(lab, tmp_path):
    """A prefix for commands that gives them the page's host names, and a login that works."""
    records = "".join(f"{lab.address(host)} {name}\n" for host, name in HOSTS.items())
    public = f"{lab.address('pt1')} acme.s3.example.com\n"
    (tmp_path / "hosts").write_text(f"127.0.0.1 localhost\n{records}{public}")
    known = lab.known_hosts.read_text()
    for host, name in HOSTS.items():
        known = known.replace(f"{host},", f"{name},")
    (tmp_path / "known_hosts").write_text(known)
    (tmp_path / "ssh_config").write_text(
        f"IdentityFile {lab.key}\nUserKnownHostsFile {tmp_path}/known_hosts\n"
    )
    mounts = 'mount --bind "$0/hosts" /etc/hosts && mount --bind "$0/ssh_config" /etc/ssh/ssh_config'
    with contextlib.ExitStack() as stack:
        for host in HOSTS:
            add, undo = f"echo '{records}' >>/etc/hosts", "sed -i '/example.com/d' /etc/hosts"
            stack.enter_context(lab.altered(host, add, undo))
        yield "unshare", "--mount", "sh", "-c", f'{mounts} && exec "$@"', tmp_path


def test_the_tutorial_does_and_prints_what_it_says(lab, programs, mirror, with_dns_and_ssh, tmp_path):
    home = tmp_path / "home"
    reader = Reader(
        tmp_path,
        home,
        with_dns_and_ssh,
        PATH=f"{PROGRAM.parent}:/usr/bin:/bin:{programs[0].parent}",
        XDG_CONFIG_HOME=str(home / ".config"),
        XDG_CACHE_HOME=str(home / ".cache"),
        S3FLEET_CONDA_MIRROR=mirror,
        NO_PROXY="*",
        no_proxy="*",
    )
    with LabProject(lab, tmp_path / "wiper", "prod"), store_on(lab, "pt2"):
        printed = reader.follow(
            "docs/tutorial.md",
            "Describe the fleet",
            "Deploy it",
            "Store a file",
            "Publish it, and turn on backups",
            "Lose a file, and restore it",
            "Check on it",
            "Clean up",
        )
        assert "\nhttps://acme.s3.example.com\n" in printed and "cat.txt -\nmeow\n" in printed
        assert lab.ssh("pt1", "test ! -e /data/acme && ss -Hltn sport = 443").stdout
        assert lab.ssh("pt2", "find /srv/backups -type f").stdout

        reader.run("sed -i -e /^edge/d -e '/^tenants/,$c tenants: {}' fleet.yml; s3fleet deploy")
        assert not lab.ssh("pt1", "ss -Hltn sport = 443").stdout
