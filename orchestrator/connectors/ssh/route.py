"""A route to a host as OpenSSH sees it, and the ssh options that follow it with host keys verified."""

import getopt
import os
import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_GETOPT = "1246ab:c:e:fgi:kl:m:no:p:qstvxAB:CD:E:F:GI:J:KL:MNO:P:Q:R:S:TVw:W:XYy"
# Flags that would beat the options below, hide why ssh failed, or spend CPU compressing binaries.
_DROPPED = {f"-{letter}" for letter in "CEJMNSWfnqtvy"}
_MOST_HOPS = 8
# ssh keeps the first value it is given, so these go before the user's own.
_FORCED = (
    "StrictHostKeyChecking=yes",
    "NoHostAuthenticationForLocalhost=no",
    "UpdateHostKeys=no",
    "LogLevel=ERROR",
    "RequestTTY=no",
    "RemoteCommand=none",
    "ClearAllForwardings=yes",
    "ServerAliveInterval=5",
    "ServerAliveCountMax=3",
)


class BadRoute(Exception):
    """ssh does not accept these options."""


def dash_o(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("-o", setting)]


def quoted(value: object) -> str:
    """One word in ssh's own configuration syntax."""
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


@dataclass(frozen=True, eq=False)
class Route:
    program: str
    options: tuple[str, ...]
    destination: str
    folder: Path  # where relative paths in the options start
    config: Mapping[str, Sequence[str]]  # what `ssh -G` printed
    jump: "Route | None"

    def get(self, key: str, default: str = "") -> str:
        return self.config.get(key, [default])[0]

    @property
    def hostname(self) -> str:
        return self.get("hostname")

    @property
    def port(self) -> int:
        return int(self.get("port"))

    @property
    def user(self) -> str:
        return self.get("user")

    @property
    def timeout(self) -> int:
        seconds = self.get("connecttimeout")
        return (int(seconds) if seconds.isdigit() else 0) or 10

    @property
    def proxied(self) -> bool:
        return self.jump is not None or "proxycommand" in self.config

    @property
    def first_hop(self) -> "Route":
        return self.jump.first_hop if self.jump else self

    def arguments(self, known_hosts: Path | None, hop_options: Sequence[str] = ()) -> list[str]:
        """Everything for ssh's command line but the destination."""
        settings = [*_FORCED, f"ConnectTimeout={self.timeout}"]
        if ciphers := self.get("ciphers"):
            # Of those allowed, the ones that processors do in hardware go first.
            ordered = sorted(ciphers.split(","), key=lambda name: "-gcm@" not in name)
            settings.append("Ciphers=" + ",".join(ordered))
        if known_hosts:
            # Added to the global files: `ssh -G` prints the user's own ambiguously if a name has a space.
            files = [name for name in self.get("globalknownhostsfile").split() if name != "none"]
            settings.append("GlobalKnownHostsFile=" + " ".join(map(quoted, [*files, known_hosts])))
        if self.jump:
            # Spelt out, because ssh passes none of its options on to a ProxyJump.
            hop = [self.jump.program, *hop_options, *dash_o("ControlMaster=no")]
            hop += self.jump.arguments(known_hosts, hop_options)
            hop += ["-W", f"[{self.hostname}]:{self.port}", "--", self.jump.destination]
            settings.append("ProxyCommand=" + shlex.join(hop).replace("%", "%%"))
        elif own := re.match(r"((?:\S*/)?ssh) (.*)", self.get("proxycommand")):
            settings.append(f"ProxyCommand={own[1]} -o StrictHostKeyChecking=yes {own[2]}")
        return [*dash_o(*settings), *self.options]


class Resolver:
    """Asks `ssh -G`, once for each host and bastion."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._routes: dict[tuple[str, ...], Route] = {}

    def resolve(self, program: str, options: Sequence[str], destination: str, depth: int = 0) -> Route:
        key = (program, *options, destination)
        if key in self._routes:
            return self._routes[key]
        if depth > _MOST_HOPS:
            raise BadRoute("its jump hosts form a loop")
        flags, stray = _parse(options)
        if stray:
            raise BadRoute("its ssh arguments hold a word that is not an option")
        config = self._ask(program, options, destination)
        jump = None
        if hop := _proxy_jump(program, flags, config) or _proxy_command(destination, config):
            jump = self.resolve(*hop, depth=depth + 1)
        kept = _words([(flag, value) for flag, value in flags if flag not in _DROPPED])
        route = Route(program, tuple(kept), destination, self._folder, config, jump)
        return self._routes.setdefault(key, route)

    def _ask(self, program: str, options: Sequence[str], destination: str) -> dict[str, list[str]]:
        try:
            answer = subprocess.run(
                [program, "-G", *options, "--", destination],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="surrogateescape",
                timeout=30,
                check=False,
            )
        except OSError as error:
            raise BadRoute(f"{program} cannot be run: {error.strerror}") from None
        except subprocess.TimeoutExpired:
            raise BadRoute(f"{program} -G did not finish") from None
        config: dict[str, list[str]] = {}
        for line in answer.stdout.splitlines():
            key, _, value = line.partition(" ")
            config.setdefault(key, []).append(value)
        if answer.returncode or not {"hostname", "port", "user"} <= config.keys():
            raise BadRoute(answer.stderr.strip().partition("\n")[0].strip() or f"{program} -G failed")
        return config


_Flags = list[tuple[str, str]]
_Hop = tuple[str, list[str], str]  # program, options, destination


def _parse(words: Sequence[str]) -> tuple[_Flags, list[str]]:
    try:
        return getopt.gnu_getopt(list(words), _GETOPT)
    except getopt.GetoptError as error:
        raise BadRoute(f"in its ssh arguments, {error.msg}") from None


def _words(flags: _Flags) -> list[str]:
    return [
        word for flag, value in flags for word in ((flag, value) if f"{flag[1]}:" in _GETOPT else (flag,))
    ]


def _proxy_jump(program: str, flags: _Flags, config: Mapping[str, Sequence[str]]) -> _Hop | None:
    if "proxyjump" not in config:
        return None
    earlier, _, last = config["proxyjump"][0].rpartition(",")
    hop = re.fullmatch(r"(?:(.*)@)?(?:\[(.*)\]|(.*?))(?::(\d+))?", last)
    assert hop  # every part of the expression is optional
    given = [("-l", hop[1]), ("-p", hop[4]), ("-J", earlier), ("-F", dict(flags).get("-F"))]
    return program, _words([(flag, value) for flag, value in given if value]), hop[2] or hop[3]


def _proxy_command(destination: str, config: Mapping[str, Sequence[str]]) -> _Hop | None:
    """`ssh -W %h:%p bastion` is a jump host by another name. Any other command is left to the shell."""
    command = config.get("proxycommand", [""])[0]
    if re.search(r"[$`|;&<>()]|%[^hprn]", command):
        return None
    tokens = {
        "%h": config["hostname"][0],
        "%p": config["port"][0],
        "%r": config["user"][0],
        "%n": destination,
    }
    try:
        program, *words = [os.path.expanduser(word) for word in shlex.split(command)]
        flags, rest = _parse(words)
    except (ValueError, BadRoute):
        return None
    forwards = dict(flags).get("-W") in ("%h:%p", "[%h]:%p")
    if os.path.basename(program) != "ssh" or not forwards or len(rest) != 1:
        return None
    words = [*_words([pair for pair in flags if pair[0] != "-W"]), *rest]
    *options, bastion = [re.sub("%.", lambda token: tokens[token[0]], word) for word in words]
    return program, options, bastion
