"""Makes, grows, replaces and deletes a tenant's volumes, and installs what opens them at boot."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from . import drives, files, formats
from .manifest import Work
from .mounts import Mounts
from .site import MARK, HostProblem, Json
from .systemd import Systemd
from .volume import Volume, VolumeError, encrypt, loop_devices, move, opened, reserve, run
from .volume_facts import BYTES_A_FILE, Setup

# With meta_bg, growing moves nothing, so a power cut cannot catch it half-way through the data.
_FORMAT = (
    *("-q", "-t", "ext4", "-T", "default", "-b", "4096", "-I", "256", "-i", str(BYTES_A_FILE), "-m", "0"),
    *("-O", "64bit,encrypt,meta_bg,^resize_inode", "-E", "nodiscard,lazy_itable_init=1,lazy_journal_init=1"),
)
_COPY_SECONDS = 3000  # less than an order may take
_ZEROS = bytes(1 << 20)


@contextmanager
def _explained(volume: Volume) -> Iterator[None]:
    where = f"the volume of {volume.directory}"
    try:
        yield
    except VolumeError as error:
        fix = "repair that on the host, then run the command again"
        raise HostProblem(f"{where}: {error}", fix) from None
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise HostProblem(f"{where} does not fit on its drive", "make room there, or lower `size`") from None


def _own(work: Work, directory: str) -> Volume:
    """Its drive is mounted, and its folder is this tenant's or nobody's."""
    volume = Volume(drives.on_mounted_drive(work.site, directory, Mounts(), work.saved))
    if not drives.is_ours(volume.folder, work.saved):
        drives.refuse_foreign(work.site, work.saved, [str(volume.folder)])
    return volume


def _note(work: Work, volume: Volume, wanted: Json, **more: object) -> None:
    """The mark says whose it is, and how it was last left whole."""
    files.make_folder(volume.folder, 0o700)
    mark = {"fleet": work.site.fleet, "tenant": work.tenant, "id": work.saved["layout"]["id"]}
    known = formats.read(volume.folder / MARK) or {"bytes": 0, "key_id": ""}
    files.write_json(volume.folder / MARK, formats.stamped({**known, **mark, "slot": wanted["slot"], **more}))


def _extend(image: Path, size: int) -> None:
    with opened(image, os.O_RDWR | os.O_CREAT) as descriptor:
        had = os.fstat(descriptor).st_size
        try:
            if size > had:
                os.posix_fallocate(descriptor, had, size - had)
        except OSError:
            os.ftruncate(descriptor, had)
            raise
        os.fsync(descriptor)


def _replace(work: Work, volume: Volume, wanted: Json) -> None:
    """Copies what the directory holds into a new image. Until the last moves, a kill changes nothing."""
    if shared := volume.shared_folder:
        raise VolumeError(f"{shared} can be written by another user than root")
    _tidy(volume, wanted)
    _note(work, volume, wanted)
    try:
        _extend(volume.new, wanted["bytes"])
        run("mkfs.ext4", *_FORMAT, "-J", f"size={wanted['journal_mib']}", volume.new)
        reserve(volume.new)
        with volume.mounted(volume.new) as data:
            data.mkdir(0o700)
            if wanted["key_id"]:
                encrypt(data, _key(work, wanted))
            if volume.directory.exists():
                run("cp", "--archive", "--", f"{volume.directory}/.", data, seconds=_COPY_SECONDS)
            run("sync", "--file-system", data)  # unlike unmounting, it reports a failure
        volume.close()
    except BaseException:
        volume.new.unlink(missing_ok=True)
        raise
    if before := next((path for path in (volume.image, volume.directory) if path.exists()), None):
        move(before, volume.old)
    move(volume.new, volume.image)
    _note(work, volume, wanted, bytes=wanted["bytes"], key_id=wanted["key_id"])


def _key(work: Work, wanted: Json) -> str:
    setup = Setup(work.site, work.tenant)
    if setup.key_id != wanted["key_id"]:
        raise HostProblem(f"{setup.key} is missing or was altered", f"run `s3fleet heal {work.tenant}`")
    return setup.key.read_text()


def _grow(work: Work, volume: Volume, wanted: Json) -> None:
    _extend(volume.image, wanted["bytes"])
    if volume.is_open:
        (device,) = loop_devices(volume.image)
        try:
            run("losetup", "--set-capacity", device)
            run("resize2fs", device)
        except VolumeError as error:
            _note(work, volume, wanted, grows_online=False)
            fix = "run the command again, which then stops the server to do it"
            raise HostProblem(f"{volume.directory} could not grow while in use: {error}", fix) from None
    else:
        run("e2fsck", "-f", "-p", volume.image, worst=3)
        run("resize2fs", volume.image)
    reserve(volume.image)
    _note(work, volume, wanted, bytes=volume.image.stat().st_size)


def _overwrite(path: Path) -> None:
    """With zeros, but for the ranges that were never written."""
    with opened(path, os.O_WRONLY) as descriptor:
        at, size = 0, os.fstat(descriptor).st_size
        while at < size:
            try:
                at = os.lseek(descriptor, at, os.SEEK_DATA)
            except OSError as error:
                if error.errno == errno.ENXIO:
                    return
                raise
            at += os.pwrite(descriptor, _ZEROS[: size - at], at)


def _tidy(volume: Volume, wanted: Json) -> None:
    """Deletes what a replacement left. Beside an encrypted image, the old data is overwritten first."""
    if volume.shared_folder == volume.folder:
        raise VolumeError(f"{volume.folder} is not root's own")
    if os.path.ismount(volume.folder / "mounted"):
        run("umount", volume.folder / "mounted")
    files.remove(volume.new)
    if volume.old.exists() and wanted["key_id"]:
        inside = (Path(top, name) for top, _, names in os.walk(volume.old) for name in names)
        for path in (volume.old, *inside) if volume.old.is_file() else inside:
            if path.is_file() and not path.is_symlink() and path.stat().st_nlink == 1:
                _overwrite(path)
        run("sync", "--file-system", volume.folder)  # or the zeros would be dropped with the files
    files.remove(volume.old)


def _abandon(work: Work, directories: list[str]) -> None:
    """What a first size left, when it was cut short and then taken back."""
    for volume in (_own(work, directory) for directory in directories):
        with _explained(volume):
            if volume.current:
                raise VolumeError("it holds data")
            _tidy(volume, {"key_id": ""})
        files.remove(volume.folder)
    _remove_setup(work)


def provide(work: Work, part: Json) -> None:
    """All that a running server does not notice."""
    setup, supervisor = Setup(work.site, work.tenant), Systemd()
    if part["abandon"]:
        _abandon(work, part["abandon"])
    if part["unit"]:
        files.make_folder(setup.folder, 0o700)
        if part["key"]:
            files.write(setup.key, part["key"], 0o600)
        files.write(setup.program, part["program"], 0o600)
        files.write(supervisor.unit_file(setup.service), part["unit"], 0o644)
        supervisor.set_enabled(setup.service, True)
        supervisor.refresh()
        supervisor.restart([setup.service])
    for directory, wanted in part["provide"].items():
        with _explained(volume := _own(work, directory)):
            if not volume.current:
                drives.refuse_unless_empty(volume.directory)
                _replace(work, volume, wanted)
            volume.open(setup.key)
            if wanted["grow"]:
                _grow(work, volume, wanted)
            with suppress(OSError):  # a full drive must not keep the server from starting; `status` tells
                reserve(volume.image)


def rework(work: Work, part: Json) -> None:
    """What needs the server stopped. The same order starts it again."""
    if not part["rework"]:
        return
    key, supervisor, server = Setup(work.site, work.tenant).key, Systemd(), work.service("server")
    volumes = [(_own(work, directory), wanted) for directory, wanted in part["rework"].items()]
    ran = supervisor.states([server])[server]["pid"]
    supervisor.stop([server])
    if supervisor.states([server])[server]["pid"]:
        raise HostProblem(f"{server.unit} did not stop", "see `systemctl status` on the host")
    try:
        for volume, wanted in volumes:
            with _explained(volume):
                volume.open(key)
                drives.refuse_foreign(work.site, work.saved, [str(volume.directory)])
                try:
                    if wanted["grow"]:
                        volume.close()
                        _grow(work, volume, wanted)
                    else:
                        _replace(work, volume, wanted)
                finally:
                    volume.open(key)
    except BaseException:
        if ran:
            supervisor.restart([server])
        raise


def tidy(work: Work, part: Json) -> None:
    """Once the server runs again."""
    for directory, wanted in {**part["provide"], **part["rework"]}.items():
        with _explained(volume := Volume(directory)):
            _tidy(volume, wanted)


def purge(work: Work, part: Json) -> None:
    for directory in part["purge"]:
        volume = Volume(drives.on_mounted_drive(work.site, directory, Mounts(), work.saved))
        if drives.is_ours(volume.folder, work.saved):
            with _explained(volume):
                volume.close()
            with suppress(OSError):  # if it is not empty, it is a plain directory, to be purged as such
                volume.directory.rmdir()
            for child in (volume.new, volume.old, volume.image, volume.folder):
                files.remove(child)


def _remove_setup(work: Work) -> None:
    setup, supervisor = Setup(work.site, work.tenant), Systemd()
    if setup.folder.is_dir():
        supervisor.set_enabled(setup.service, False)
        supervisor.stop([setup.service])
        files.remove(supervisor.unit_file(setup.service))
        supervisor.refresh()
        if setup.key.is_file():
            _overwrite(setup.key)
            run("sync", setup.key)
        files.remove(setup.folder)


def forget(work: Work, part: Json) -> None:
    if part["forget"]:
        _remove_setup(work)
