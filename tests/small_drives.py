"""Drives that a test can fill, in a mount namespace of its own."""

import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.driver import PROGRAM


@contextmanager
def small_drives(folders, program):
    """Writes a program that runs s3fleet where each folder is a filesystem of 80 MiB.

    Yields the paths by which the test reaches them.
    """
    for folder in folders:
        folder.mkdir(parents=True)
    mounts = [f"mount -t tmpfs -o size=80m small {shlex.quote(str(folder))}" for folder in folders]
    script = " && ".join([*mounts, "echo mounted", "exec cat"])
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("this user may not create a mount namespace")
        enter = f"nsenter --target {holder.pid} --user --mount --preserve-credentials"
        program.write_text(f'#!/bin/sh\nexec {enter} env --chdir="$PWD" {shlex.quote(str(PROGRAM))} "$@"\n')
        program.chmod(0o755)
        yield [Path(f"/proc/{holder.pid}/root{folder}") for folder in folders]
