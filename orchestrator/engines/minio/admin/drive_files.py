"""What the drives hold, as the servers send it. This serves where nothing else can read them."""

import io
import re
import zipfile
from collections.abc import Iterator
from urllib.parse import urlsplit

from orchestrator.engines.minio.admin.api import ADMIN_TIMEOUT, unsealed, unzipped
from orchestrator.model.stored import Folder, Folders
from orchestrator.resources import host_module
from orchestrator.s3.client import Client

_OWN, _FORMAT, _META, _DIRECTORY_MARKER = ".minio.sys", "format.json", "xl.meta", "__XLDIR__"
_UUID = re.compile(r"/[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$")
# Every file that matches is sent. Together these show all in a folder but the files of an object's parts.
_NO_PARTS = ("[^p]*", "p", "p[^a]*", "pa", "pa[^r]*", "par", "par[^t]*", "part", "part[^.]*", "part.*/*")


def matching(client: Client, bucket: str, pattern: str) -> zipfile.ZipFile:
    """From every drive that answers. If anything matches, each drive's format file comes too."""
    body = client.fetch("GET", "/minio/admin/v3/inspect-data", {"volume": bucket, "file": pattern})
    return unzipped(unsealed(body[1:33], body[33:]))


def _literal(path: str) -> str:
    return re.sub(r"[*?[\\]", lambda found: "[" + found[0].replace("\\", "\\\\") + "]", path)


def _drives(archive: zipfile.ZipFile) -> list[str]:
    """Each as ADDRESS:PORT/PATH, or as its path alone on a lone server."""
    end = f"/{_OWN}/{_FORMAT}"
    return [name.removesuffix(end) for name in archive.namelist() if name.endswith(end)]


def _entries(archive: zipfile.ZipFile, folder: str) -> Iterator[str]:
    return (name.removeprefix(folder) for name in archive.namelist() if name.startswith(folder))


def read_folder(client: Client, name: str, may_be_data: bool) -> Folders:
    bucket, _, key = (name[:-1] + _DIRECTORY_MARKER if name.endswith("/") else name).partition("/")
    patterns = _NO_PARTS if may_be_data and _UUID.search(name) else ("*",)
    with client.attempt(repr(name), ADMIN_TIMEOUT):
        archives = [matching(client, bucket, f"{_literal(key)}/{pattern}") for pattern in patterns]
        answers = [set(drives) for archive in archives if (drives := _drives(archive))]
        found = {}
        for drive in set.intersection(*answers) if answers else _drives(matching(client, _OWN, _FORMAT)):
            node, _, path = drive.partition("/")
            found[urlsplit(f"//{node}").hostname, f"/{path}"] = _folder(archives, f"{drive}/{bucket}/{key}/")
        return found


def _folder(archives: list[zipfile.ZipFile], path: str) -> Folder:
    entries = {entry: archive for archive in archives for entry in _entries(archive, path)}
    versions = []
    if _META in entries:
        versions = host_module("xl_meta")["versions"](io.BytesIO(entries[_META].read(path + _META)))
    inner = {entry.partition("/")[0] for entry in entries if "/" in entry}
    data = set()
    for version in versions or ():
        parts = version.pop("parts")
        data |= {part.partition("/")[0] for part in parts}
        version["lacking"] = [part for part in parts if part.partition("/")[0] not in inner]
    names = (n.removesuffix(_DIRECTORY_MARKER) + "/" * n.endswith(_DIRECTORY_MARKER) for n in inner - data)
    return Folder(_META in entries, versions, frozenset(names))
