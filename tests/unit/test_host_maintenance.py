"""What a host says of a reboot to come, and of its distribution."""

import subprocess

import pytest

from playbooks.module_utils.s3fleet_host import distribution, machine, maintenance
from playbooks.module_utils.s3fleet_host.site import Site


@pytest.mark.parametrize(
    ("command", "ends"),
    [
        ("/bin/sh -c sleep 5 && /sbin/shutdown -r now ", True),
        ("/bin/sh -c (sleep 5;reboot)& ", True),
        ('ExecStart="/usr/bin/systemctl" "reboot"', True),
        ("python3 /usr/share/unattended-upgrades/unattended-upgrade-shutdown --wait-for-signal ", False),
        ("kured --reboot-command=true ", False),
        ("tail -f /var/run/reboot-required ", False),
    ],
)
def test_a_reboot_is_told_from_a_program_that_mentions_one(command, ends):
    assert bool(maintenance._ENDS_THE_BOOT.search(command)) == ends


def test_only_a_process_that_began_after_the_playbook_is_waited_for():
    with subprocess.Popen(["sh", "-c", "echo; read line # reboot"], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        began = machine.started_at(process.pid)
        assert maintenance._leftover(began - 0.005) == f"process {process.pid} is about to reboot it"
        assert maintenance._leftover(began) is None


def test_under_selinux_a_stores_keys_are_labelled_and_a_lost_label_shows(tmp_path, monkeypatch):
    """No kernel of the lab has SELinux."""
    labels = {}

    def run(program, *words, check=True):
        if program == "chcon":
            labels[f"{words[-1]}/authorized_keys"] = words[-2]
        return f"system_u:object_r:{labels.get(words[-1], 'var_lib_t')}:s0\n"

    monkeypatch.setattr(machine, "run", run)
    monkeypatch.setattr(distribution, "_SELINUX", tmp_path / "enforce")
    keys = tmp_path / "authorized_keys"
    distribution.show_to_sshd(tmp_path)
    assert distribution.is_shown_to_sshd(keys) and not labels
    (tmp_path / "enforce").touch()
    assert not distribution.is_shown_to_sshd(keys)
    distribution.show_to_sshd(tmp_path)
    assert distribution.is_shown_to_sshd(keys)


def test_a_local_fleet_leaves_the_machines_needrestart_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(distribution, "_NEEDRESTART", tmp_path)
    distribution.keep_from_needrestart(Site("prod", str(tmp_path)))
    assert list(tmp_path.iterdir()) == []
