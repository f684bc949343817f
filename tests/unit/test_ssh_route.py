"""Routes, checked by handing the options they produce back to OpenSSH."""

import shlex
import subprocess

import pytest

from orchestrator.connectors.ssh import trust
from orchestrator.connectors.ssh.route import BadRoute, Resolver


def resolve(folder, config="", options=""):
    (folder / "config").write_text(config)
    return Resolver(folder).resolve("ssh", ["-F", "config", *shlex.split(options)], "node")


def settings_of_each_hop(folder, argv):
    printed = subprocess.run(
        [argv[0], "-G", *argv[1:]], cwd=folder, capture_output=True, text=True, check=True
    )
    settings = dict(line.split(" ", 1) for line in printed.stdout.splitlines())
    assert "proxyjump" not in settings
    if "proxycommand" not in settings:
        return [settings]
    return [*settings_of_each_hop(folder, shlex.split(settings["proxycommand"].replace("%%", "%"))), settings]


@pytest.mark.parametrize(
    ("config", "options"),
    [
        ("", "-J outer,me@inner:2200"),
        ("", "-o ProxyJump=outer,ssh://me@inner:2200"),
        ("Host node\n ProxyJump inner\nHost inner\n User me\n Port 2200\n ProxyJump outer\n", ""),
        (
            "",
            "-o 'ProxyCommand=ssh -F config -qoStrictHostKeyChecking=no -J outer -W %h:%p me@inner -p2200'",
        ),
    ],
)
def test_every_hop_checks_host_keys_against_the_specs_file(tmp_path, config, options):
    lax = f"{config}Host *\n StrictHostKeyChecking no\n"
    route = resolve(tmp_path, lax, f"-o StrictHostKeyChecking=accept-new {options}")
    known_hosts = tmp_path / "100% 'known' hosts"
    hops = settings_of_each_hop(tmp_path, ["ssh", *route.arguments(known_hosts), "node"])
    assert [(hop["hostname"], hop["port"]) for hop in hops] == [
        ("outer", "22"),
        ("inner", "2200"),
        ("node", "22"),
    ]
    assert hops[1]["user"] == "me"
    for hop in hops:
        assert hop["stricthostkeychecking"] == "true"
        assert hop["globalknownhostsfile"].endswith(f"ssh_known_hosts2 {known_hosts}")


def test_a_loop_of_jump_hosts_is_refused(tmp_path):
    with pytest.raises(BadRoute, match="loop"):
        resolve(tmp_path, "Host node\n ProxyJump gate\nHost gate\n ProxyJump node\n")


@pytest.mark.parametrize(
    "setting",
    ["ProxyCommand nc %h %p", "CertificateFile cert", "RevokedHostKeys list", "BindAddress 127.0.0.2"],
)
def test_paramiko_is_not_used_for_what_it_would_ignore(tmp_path, setting):
    trust.check_settings(resolve(tmp_path))
    with pytest.raises(trust.FallBackToOpenSsh):
        trust.check_settings(resolve(tmp_path, setting))


def test_host_keys_are_matched_as_openssh_matches_them(tmp_path):
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", tmp_path / "key"], check=True
    )
    key = (tmp_path / "key.pub").read_text().strip()
    known = tmp_path / "known"

    def keys(lines, config="", hashed=False):
        known.write_text("".join(f"{names} {key}\n" for names in lines))
        if hashed:
            subprocess.run(["ssh-keygen", "-H", "-f", known], capture_output=True, check=True)
        return trust.host_keys(resolve(tmp_path, f"UserKnownHostsFile /dev/null\n{config}"), known)

    expected = {tuple(key.split())}
    assert keys(["no*"]) == expected
    assert keys(["node"], hashed=True) == expected
    assert keys(["[node]:2200"], "Port 2200") == expected
    assert keys(["other"], "HostKeyAlias other") == expected
    for lines in (["other"], ["no*,!node"], ["node", "@revoked *"], ["@cert-authority *"]):
        with pytest.raises(trust.FallBackToOpenSsh):
            keys(lines)
