"""Data directories: inspecting, claiming and purging them. A mark says whose each one is."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from . import files, formats, volume_facts
from .accounts import Account
from .manifest import Work
from .mounts import Mounts, can_be_synced
from .site import MARK, HostProblem, Json, Site
from .volume import Volume

_NOT_DATA = {"lost+found", MARK, files.draft_of(Path(MARK)).name}


def _mark_in(path: Path) -> Json | None:
    mark = formats.read(path / MARK) or {}
    keys = ("fleet", "tenant", "id", "slot")
    return {key: mark[key] for key in keys} if all(isinstance(mark.get(key), str) for key in keys) else None


def _is_empty(path: Path) -> bool:
    if not path.is_dir():
        return not path.exists()
    names = set(os.listdir(path)) - _NOT_DATA
    # A running server puts its bare folders back at once when a directory is wiped.
    if names == {".minio.sys"} and (path / ".minio.sys").is_dir():
        return not any(found for _, _, found in os.walk(path / ".minio.sys"))
    return not names


def _holds_adopted_data(path: Path, manifest: Json) -> bool:
    """Its owner and mode are the operator's, and stay as they are."""
    return bool(manifest.get("layout", {}).get("origin")) and not _is_empty(path)


def deployment_id(path: Path, format_file: str | None) -> str | None:
    found = (files.read_json(path / format_file) or {}).get("id") if format_file else None
    return found if isinstance(found, str) else None


def inspect(site: Site, directory: str, mounts: Mounts, manifest: Json, owner: Account | None) -> Json:
    path = Path(os.path.realpath(site.path(directory)))
    point = mounts.holding(str(path))
    facts: Json = {
        "real_path": str(path),
        "device": mounts.devices[point],
        "on_root": mounts.devices[point] == mounts.devices["/"],
        "mount": point,
        "filesystem": mounts.filesystems.get(point, ("",))[0],
        "missing_mount": mounts.missing(str(path), manifest.get("mounts", {}).get(directory)),
    }
    try:
        nearest = files.nearest(path)
        space = os.statvfs(nearest)
        parents = [folder for folder in path.parents if folder.exists()]
        adopted = _holds_adopted_data(path, manifest)
        closed = [] if site.local or adopted else [f for f in parents if not f.stat().st_mode & stat.S_IXOTH]
        found = path.stat() if path == nearest else None
        facts.update(
            exists=found is not None,
            empty=nearest.is_dir() and _is_empty(path),
            mark=_mark_in(path),
            deployment_id=deployment_id(path, manifest.get("format_file")),
            owned=adopted
            or bool(found and (found.st_uid, found.st_gid) == owner and not found.st_mode & 0o077),
            read_only=bool(space.f_flag & os.ST_RDONLY),
            free_bytes=space.f_bavail * space.f_frsize,
            total_bytes=space.f_blocks * space.f_frsize,
            free_inodes=space.f_favail if space.f_files else None,
            closed_parent=str(closed[0]) if closed else None,
            inside=next(
                (str(f) for f in parents if (f / MARK).is_file() or (f / ".minio.sys").is_dir()), None
            ),
        )
        if facts["empty"] or (path / ".minio.sys").is_dir():
            facts["syncs_renames"] = can_be_synced(path, mounts)
        volume = Volume(path)
        shared = None if site.local else volume.shared_folder
        facts["shared_parent"] = shared and str(shared)
        if mark := _mark_in(volume.folder):
            facts["volume"] = volume_facts.inspect(volume, mark)
            if volume.current and not volume.is_open:  # what it holds is taken on trust
                facts.update(exists=True, empty=False, mark=mark, owned=True, syncs_renames=None)
    except OSError as error:
        facts["fault"] = error.strerror
    except formats.NewerFormat as error:  # a tenant can rewrite its mark, so this must not stop the others
        facts.update(fault=error.problem, fault_fix=error.fix)
    return facts


def check(work: Work, part: Json) -> None:
    # Notes where the plan saw each directory, for a drive that fstab lacks may go before it is claimed.
    for directory, point in () if work.site.local else part["mounts"].items():
        work.saved["mounts"][directory] = max(point, work.saved["mounts"].get(directory, "/"), key=len)
    if not work.saved["revision"]:
        refuse_foreign(work.site, work.saved, part["claim"])


def allow_empty(work: Work, part: Json) -> None:
    if part["accept_empty"]:
        files.write(work.site.tenant(work.tenant) / "may-start-empty", "", 0o644)


def on_mounted_drive(site: Site, directory: str, mounts: Mounts, manifest: Json) -> Path:
    path = Path(os.path.realpath(site.path(directory)))
    missing = mounts.missing(str(path), manifest["mounts"].get(directory))
    if missing:
        raise HostProblem(f"{missing} is not mounted", "mount it, then run the command again")
    return path


def is_ours(path: Path, manifest: Json) -> bool:
    mark = _mark_in(path)
    return mark is not None and mark["id"] == manifest["layout"]["id"]


def _hand_over(path: Path, owner: Account) -> None:
    found = path.stat()
    if (found.st_uid, found.st_gid) != owner:
        # The top comes last, so that an interrupted repair still shows as drift.
        for _, folders, names, descriptor in os.fwalk(path):
            for name in (*folders, *names):
                os.chown(name, *owner, dir_fd=descriptor, follow_symlinks=False)
        os.chown(path, *owner)
    path.chmod(0o700)


def went_to_another(site: Site, manifest: Json) -> bool:
    """Whether one of its directories has another tenant's mark."""
    with suppress(OSError, formats.NewerFormat):
        marks = [_mark_in(site.path(directory)) for directory in manifest["directories"]]
        return any(mark and mark["id"] != manifest["layout"].get("id") for mark in marks)
    return False


def refuse_foreign(site: Site, manifest: Json, directories: Iterable[str]) -> None:
    """Unless each is empty, or the tenant's own."""
    for path in (Path(os.path.realpath(site.path(directory))) for directory in directories):
        # A running server refills a wiped directory by itself, and then only the mark is missing.
        found = deployment_id(path, manifest.get("format_file"))
        refilled = found is not None and found == manifest["layout"]["deployment_id"]
        if not is_ours(path, manifest) and (_mark_in(path) or not (refilled or _is_empty(path))):
            raise HostProblem(f"{path} holds data that is not this tenant's", "choose another directory")


def refuse_unless_empty(path: Path) -> None:
    if not _is_empty(path):
        raise HostProblem(f"{path} was written to after the plan was made", "run the command again")


def claim(work: Work, part: Json) -> None:
    """Makes the directories, or restores the owner of those that are the tenant's already."""
    site, manifest, slots, mounts = work.site, work.saved, part["claim"], Mounts()
    paths = {directory: on_mounted_drive(site, directory, mounts, manifest) for directory in slots}
    refuse_foreign(site, manifest, slots)
    for directory, path in paths.items():
        if (volume := Volume(path)).current and not volume.is_open:
            raise HostProblem(f"the volume of {path} is closed", "run the command again")
        files.make_folder(path, 0o700)
        if not _holds_adopted_data(path, manifest):
            _hand_over(path, work.owner)
        if not is_ours(path, manifest):
            mark = {"fleet": site.fleet, "tenant": manifest["tenant"], "slot": slots[directory]}
            files.write_json(path / MARK, formats.stamped({**mark, "id": manifest["layout"]["id"]}), 0o644)
        if not site.local:
            manifest["mounts"][directory] = mounts.holding(str(path))


def unmark(site: Site, manifest: Json) -> None:
    for path in map(site.path, manifest["directories"]):
        if is_ours(path, manifest):
            files.remove(path / MARK)


def purge(work: Work, part: Json) -> None:
    """Deletes those of the directories that carry the tenant's mark, and the mark last."""
    mounts = Mounts()
    paths = [on_mounted_drive(work.site, directory, mounts, work.saved) for directory in part["purge"]]
    ours = [path for path in paths if is_ours(path, work.saved)]
    for path in ours:
        for point in mounts.beneath(str(path)):
            raise HostProblem(f"{point} is mounted inside {path}", "unmount it, then run the command again")
    for path in ours:
        for child in files.children(path):
            if child.name not in _NOT_DATA:
                files.remove(child)
        files.remove(path / MARK)
        if str(path) in mounts.devices:
            os.chown(path, os.geteuid(), os.getegid())  # a mount point stays, and its user is about to go
        else:
            files.remove(path)
