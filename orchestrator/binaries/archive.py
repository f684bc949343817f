"""The one executable in a .tar.gz, as release pages offer them. No name in it is ever used as a path."""

import gzip
import shutil
import tarfile
import zlib
from pathlib import Path, PurePosixPath

from orchestrator.binaries.identify import Unusable
from orchestrator.model.wording import format_size

SIZE_LIMIT = 1024**3  # unpacked
ENTRY_LIMIT = 10_000

_UNPACK = "check that it is the right archive, or unpack it yourself and give the executable as `path`"
_AGAIN = "get the file again"


def is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def extract_executable(archive: Path, scratch: Path) -> Path:
    """Both the unpacked archive and the executable are put in `scratch`."""
    plain, executable = scratch / "unpacked.tar", scratch / "executable"
    _decompress(archive, plain)
    try:
        with tarfile.open(plain, "r:") as tar, executable.open("wb") as target:
            content = tar.extractfile(_only_executable(tar))
            assert content
            shutil.copyfileobj(content, target)
    except (tarfile.TarError, ValueError, OverflowError, RecursionError):
        raise Unusable("is compressed, but holds no complete tar archive", _UNPACK) from None
    return executable


def _decompress(archive: Path, plain: Path) -> None:
    """To its end, where gzip keeps the checksum."""
    try:
        with gzip.open(archive) as source, plain.open("wb") as target:
            while chunk := source.read(1024**2):
                _check_size(target.tell() + len(chunk))
                target.write(chunk)
    except EOFError:
        raise Unusable("is an archive that is cut short", _AGAIN) from None
    except (gzip.BadGzipFile, zlib.error):
        raise Unusable("is a damaged archive", _AGAIN) from None


def _check_size(size: int) -> None:
    if size > SIZE_LIMIT:
        raise Unusable(f"unpacks to more than {format_size(SIZE_LIMIT)}", _UNPACK)


def _only_executable(tar: tarfile.TarFile) -> tarfile.TarInfo:
    """Told by its content: scripts may come with it, and modes are often lost or given to every file."""
    found = []
    for count, entry in enumerate(tar, 1):
        if count > ENTRY_LIMIT:
            raise Unusable(f"has more than {ENTRY_LIMIT} entries", _UNPACK)
        _check_entry(entry)
        content = tar.extractfile(entry)
        if content and content.read(4) == b"\x7fELF":
            found.append(entry)
    if not found:
        raise Unusable("is an archive with no Linux executable in it", "use the archive for Linux")
    if len(found) > 1:
        problem = f"holds several executables, such as {_shown(found[0])} and {_shown(found[1])}"
        raise Unusable(problem, _UNPACK)
    return found[0]


def _check_entry(entry: tarfile.TarInfo) -> None:
    name = PurePosixPath(entry.name)
    if name.is_absolute() or ".." in name.parts or not entry.name.isprintable():
        raise Unusable(f"has an entry with the unsafe name {_shown(entry)}", _UNPACK)
    if not (entry.isfile() or entry.isdir()):
        raise Unusable(f"has a link or a special file, {_shown(entry)}", _UNPACK)
    if entry.size < 0:
        raise tarfile.ReadError
    _check_size(entry.size)  # a sparse file is larger than the archive


def _shown(entry: tarfile.TarInfo) -> str:
    return ascii(entry.name[:80])
