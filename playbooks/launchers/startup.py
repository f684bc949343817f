"""Readies this process for Ansible. Nothing may import Ansible before `prepare` has run."""

from __future__ import annotations

import codecs
import contextlib
import gc
import importlib
import locale
import os
import sys
from typing import Any


def prepare() -> list[str]:
    """Returns the options that every Ansible command needs."""
    gc.disable()  # starting makes many objects and little garbage
    _ensure_utf8_locale()
    import ansible.cli  # noqa: F401 - sets up state that the rest of Ansible assumes

    _spare_paramiko()
    _ignore_byte_order_marks()
    return _vault_options()


def _ensure_utf8_locale() -> None:
    """Ansible exits under any other, as cron and bare containers often have."""
    for name in ("", "C.UTF-8", "en_US.UTF-8"):
        try:
            locale.setlocale(locale.LC_ALL, name)
        except locale.Error:
            continue
        if locale.nl_langinfo(locale.CODESET).upper() == "UTF-8":
            if name:
                os.environ["LC_ALL"] = name
            return


def _spare_paramiko() -> None:
    """Ansible imports it, if it can, for a connection plugin that s3fleet never uses."""
    if "paramiko" not in sys.modules:
        sys.modules["paramiko"] = None  # type: ignore[assignment]
        with contextlib.suppress(ImportError):
            importlib.import_module("ansible.module_utils.compat.paramiko")
        del sys.modules["paramiko"]


def _ignore_byte_order_marks() -> None:
    """Ansible's INI reader takes one for part of the first line."""
    from ansible.parsing.dataloader import DataLoader

    read = DataLoader._get_file_contents

    def read_without_mark(*args: Any, **kwargs: Any) -> tuple[bytes, bool]:
        content, may_show = read(*args, **kwargs)
        if content.startswith(codecs.BOM_UTF8):
            content = content[len(codecs.BOM_UTF8) :]
        return content, may_show

    DataLoader._get_file_contents = read_without_mark


def _vault_options() -> list[str]:
    from ansible import constants

    passphrase = os.environb.get(b"S3FLEET_PASSPHRASE", b"")
    if (
        not passphrase.strip()
        or constants.DEFAULT_VAULT_PASSWORD_FILE
        or constants.DEFAULT_VAULT_IDENTITY_LIST
    ):
        return []
    reader, writer = os.pipe()
    os.write(writer, passphrase)
    os.close(writer)
    return ["--vault-password-file", f"/dev/fd/{reader}"]
