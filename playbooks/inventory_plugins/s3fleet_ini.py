"""Ansible's INI plugin, but for a byte-order mark, which that one takes for part of the first line."""

from __future__ import annotations

import contextlib
import os
import tempfile
import threading
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.inventory import ini


class InventoryModule(ini.InventoryModule):  # type: ignore[misc]
    NAME = "s3fleet_ini"

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        text = self.read(loader, path)
        if text.startswith("\ufeff"):
            self.parse_text(inventory, loader, text)
        else:
            super().parse(inventory, loader, path, cache)

    def read(self, loader: Any, path: str) -> str:
        """Decrypted if need be. Empty for a file that only Ansible should read, or report on."""
        with contextlib.suppress(AnsibleError):
            if os.path.isfile(path):  # reading a pipe would empty it
                return str(loader.get_text_file_contents(path))
        return ""

    def parse_text(self, inventory: Any, loader: Any, text: str) -> None:
        """Through a named pipe, since the text may hold passwords."""
        content = text.removeprefix("\ufeff").encode(errors="surrogateescape")
        with tempfile.TemporaryDirectory() as folder:
            pipe = Path(folder, "inventory")
            os.mkfifo(pipe)
            threading.Thread(target=pipe.write_bytes, args=(content,), daemon=True).start()
            super().parse(inventory, loader, str(pipe))
