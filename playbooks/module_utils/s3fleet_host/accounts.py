"""A Unix user for each tenant. Local runs use the operator's own."""

from __future__ import annotations

import grp
import os
import pwd
from pathlib import Path
from typing import NamedTuple

from . import files, machine
from .site import Site


class Account(NamedTuple):
    uid: int
    gid: int


def find(site: Site, user: str) -> Account | None:
    if site.local:
        return Account(os.geteuid(), os.getegid())
    try:
        entry = pwd.getpwnam(user)
    except KeyError:
        return None
    return Account(entry.pw_uid, entry.pw_gid)


def _has_group(name: str) -> bool:
    try:
        grp.getgrnam(name)
    except KeyError:
        return False
    return True


def ensure(site: Site, user: str) -> Account:
    account = find(site, user)
    if account:
        return account
    group = ("--gid", user) if _has_group(user) else ("--user-group",)
    machine.run(
        *("useradd", "--system", *group, "--no-create-home", "--no-log-init"),
        *("--home-dir", "/nonexistent", "--shell", "/usr/sbin/nologin", user),
    )
    files.sync_folder(Path("/etc"))
    entry = pwd.getpwnam(user)
    return Account(entry.pw_uid, entry.pw_gid)


def remove(site: Site, user: str) -> None:
    if not site.local and find(site, user):
        machine.run("userdel", user)
