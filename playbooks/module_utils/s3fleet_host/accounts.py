"""A Unix user for each tenant. Local runs use the operator's own.

An adopted tenant's is written USER:GROUP. It may be root or shared, so it is never removed.
"""

from __future__ import annotations

import grp
import os
import pwd
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import files, machine
from .site import Site


class Account(NamedTuple):
    uid: int
    gid: int


NOBODY = Account(-2, -2)


def find(site: Site, user: str) -> Account | None:
    if site.local:
        return Account(os.geteuid(), os.getegid())
    name, _, group = user.partition(":")
    try:
        entry = pwd.getpwnam(name)
        return Account(entry.pw_uid, grp.getgrnam(group).gr_gid if group else entry.pw_gid)
    except KeyError:
        return None


def _has_group(name: str) -> bool:
    try:
        grp.getgrnam(name)
    except KeyError:
        return False
    return True


def ensure(site: Site, user: str, other_groups: Sequence[str] = ()) -> Account:
    name, _, own_group = user.partition(":")
    for wanted in (own_group, *other_groups):  # a host that joins an adopted tenant may lack them
        if wanted and not wanted.isdigit() and not _has_group(wanted):
            machine.run("groupadd", "--system", wanted)
    account = find(site, user)
    if account:
        return account
    group = ("--gid", own_group or name) if _has_group(own_group or name) else ("--user-group",)
    machine.run(
        *("useradd", "--system", *group, "--no-create-home", "--no-log-init"),
        *("--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin", name),
    )
    files.sync_folder(Path("/etc"))
    entry = pwd.getpwnam(name)
    return Account(entry.pw_uid, entry.pw_gid)


def remove(site: Site, user: str) -> None:
    if not site.local and ":" not in user and find(site, user):
        machine.run("userdel", user)
