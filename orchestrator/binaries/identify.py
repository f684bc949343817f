"""What an executable is, read from its bytes.

Nothing is run, so the answer is the same on every controller, whatever its CPU.
"""

import hashlib
import mmap
import re
import struct
from pathlib import Path

from orchestrator.model.layout import ANY_CPU, Build
from orchestrator.spec.files import mark_of

# (ELF machine, word size, byte order) -> `uname -m`
_CPUS = {
    (62, 64, "<"): "x86_64",
    (183, 64, "<"): "aarch64",
    (21, 64, "<"): "ppc64le",
    (21, 64, ">"): "ppc64",
    (22, 64, ">"): "s390x",
    (243, 64, "<"): "riscv64",
    (258, 64, "<"): "loongarch64",
    (3, 32, "<"): "i686",
    (40, 32, "<"): "armv7l",
}
_LINUX_ABIS = (0, 3)
_PROGRAM_TYPES = (2, 3)  # fixed-address and position-independent

_UNPACK = "give a .tar.gz, or unpack it and give the executable inside"
_GET_LINUX = "use the build for Linux"
_LOOKALIKES = (
    ((b"\x1f\x8b", b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"), "an archive", _UNPACK),
    ((b"!<arch>", b"\xed\xab\xee\xdb"), "a deb or rpm package", _UNPACK),
    ((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"), "a macOS program", _GET_LINUX),
    ((b"MZ",), "a Windows program", _GET_LINUX),
    ((b"<",), "an HTML or XML page", "use the address of the file itself, not of a page about it"),
    ((b"version https://git-lfs",), "a Git LFS pointer", "run `git lfs pull`"),
)

# Go's build information survives -trimpath and stripping.
_GO_MODULES = re.compile(rb"\nmod\t(?P<main>[\w./-]+)\t.*(?P<others>(?:\n(?:dep|=>)\t.*|\n)*)")
# The linker ends a string set with -X with a NUL. Releases that the source mentions have none.
# `make` in the source, all that upstream still ships, stamps DEVELOPMENT and the commit's time.
_RELEASES = [
    re.compile(prefix + rb"\.(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ)(?:\.[\w.-]{1,64})?\0")
    for prefix in (b"RELEASE", b"DEVELOPMENT")  # apart, since a literal prefix is far quicker to find
] + [re.compile(rb"\tgithub\.com/caddyserver/caddy/v2\tv(\d+\.\d+\.\d+)")]  # among Go's modules


class Unusable(Exception):
    """Why a source gives no executable. `Binaries` adds which source it was, and refuses.

    With `offer_file` it also says how to give a file instead, since only it knows the spec's key.
    """

    def __init__(self, problem: str, fix: str, offer_file: bool = False) -> None:
        super().__init__(problem)
        self.problem = problem
        self.fix = fix
        self.offer_file = offer_file


def identify(path: Path) -> Build:
    with path.open("rb") as file:
        head = file.read(512)
        if not head.startswith((b"#!", b"\x7fELF")):
            raise _not_a_program(head)
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            digest = hashlib.sha256(content).hexdigest()
            if head.startswith(b"#!"):
                return Build(digest, ANY_CPU)
            return Build(digest, _cpu(content), _product(content), _release(content))


def _not_a_program(head: bytes) -> Unusable:
    if not head:
        return Unusable("is empty", "get the file again")
    if head[257:262] == b"ustar":
        return Unusable("is an archive, not a Linux executable", _UNPACK)
    start = head.removeprefix(mark_of(head)).lstrip()
    for marks, kind, fix in _LOOKALIKES:
        if start.startswith(marks):
            return Unusable(f"is {kind}, not a Linux executable", fix)
    return Unusable("is not a Linux executable", "give the executable itself, or a .tar.gz that holds it")


def _cpu(content: mmap.mmap) -> str:
    cut_short = Unusable("is cut short", "get the file again")
    if len(content) < 64:
        raise cut_short
    bits = 64 if content[4] == 2 else 32
    order = ">" if content[5] == 2 else "<"
    kind, machine = struct.unpack_from(f"{order}HH", content, 16)
    if content[7] not in _LINUX_ABIS or kind not in _PROGRAM_TYPES:
        raise Unusable("is not a Linux executable", _GET_LINUX)
    try:
        complete = _declared_size(content, bits, order) <= len(content)
    except (struct.error, OverflowError):
        complete = False
    if not complete:
        raise cut_short
    return _CPUS.get((machine, bits, order), f"ELF machine {machine}")


def _declared_size(content: mmap.mmap, bits: int, order: str) -> int:
    """Where the last segment or the section table ends."""
    header, segment = ("32xQQ6xHHHH", "8xQ16xQ") if bits == 64 else ("28xII6xHHHH", "4xI8xI")
    segments_at, sections_at, step, segments, section_size, sections = struct.unpack_from(
        order + header, content
    )
    ends: list[int] = [sections_at + section_size * sections]
    for index in range(segments):
        offset, size = struct.unpack_from(order + segment, content, segments_at + index * step)
        ends.append(offset + size if size else 0)
    return max(ends)


def _product(content: mmap.mmap) -> str | None:
    modules = _GO_MODULES.search(content)
    if modules is None:
        return "garage" if content.find(b"GARAGE_RPC_SECRET_FILE") >= 0 else None
    name = re.sub(r"/v\d+$", "", modules["main"].decode()).rpartition("/")[2]
    # Silo keeps MinIO's module path, and gives itself away by linking its own libraries.
    return "silo" if name == "minio" and b"\tgithub.com/pgsty/" in modules[0] else name


def _release(content: mmap.mmap) -> str | None:
    for pattern in _RELEASES:
        if releases := {match[1].decode() for match in pattern.finditer(content)}:
            return releases.pop() if len(releases) == 1 else None
    return None
