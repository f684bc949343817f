"""The file that `share` makes: an SSH key that can only ask questions, and the hosts to ask."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from orchestrator.model.errors import Code, Refusal
from orchestrator.spec.files import MAX_NAMED_BYTES, read_text
from orchestrator.spec.mistakes import Invalid, printable
from orchestrator.spec.values import NAME
from orchestrator.state.files import write_atomically
from orchestrator.state.lock_file import Lock, unsound_keys

VERSION = 1
# The file comes from somebody else, and these go on to ssh.
_Name = Annotated[str, Field(pattern=f"^{NAME}$")]
_Address = Annotated[str, Field(pattern=r"^[A-Za-z0-9_:][A-Za-z0-9_.:-]*$")]
_Port = Annotated[int, Field(ge=1, le=65535)]


@dataclass(frozen=True)
class SharedHost:
    address: _Address  # of its tenants
    hops: Annotated[
        tuple[tuple[_Address, _Port], ...], Field(min_length=1)
    ]  # of SSH: any bastions, then itself
    host_keys: tuple[Annotated[str, Field(pattern=r"^[\w@.-]+ [A-Za-z0-9+/=]+$")], ...]


@dataclass(frozen=True)
class ReadAccess:
    fleet: _Name
    reader: _Name
    made: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$")]
    key: str = field(repr=False)
    hosts: dict[str, SharedHost]
    lock: Lock  # as it was, for what silent hosts have
    in_clusters: tuple[_Name, ...] = ()  # tenants that it cannot show


def write_access(path: Path, access: ReadAccess) -> None:
    document = {"version": VERSION, **TypeAdapter(ReadAccess).dump_python(access, mode="json")}
    write_atomically(path, f"{json.dumps(document, indent=1)}\n".encode(), 0o600)


def read_access(path: Path) -> ReadAccess:
    def refusal(
        problem: str, fix: str = "get it again from the fleet's operator", code: Code = "file"
    ) -> Refusal:
        return Refusal.at(str(path), problem, fix, code)

    try:
        document = json.loads(read_text(path, "the file", MAX_NAMED_BYTES))
    except Invalid as error:
        raise refusal(error.problem, "name the file that `s3fleet share` wrote") from None
    except (ValueError, RecursionError):
        raise refusal("it is damaged, or `s3fleet share` did not write it") from None
    version = document.get("version") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise refusal("`s3fleet share` did not write it")
    if version > VERSION:
        raise refusal(f"it has format version {version}, from a newer s3fleet", "upgrade s3fleet", "upgrade")
    try:
        access = TypeAdapter(ReadAccess).validate_python(document)
    except ValidationError as error:
        raise refusal(f"it is damaged at {printable('.'.join(map(str, error.errors()[0]['loc'])))}") from None
    for place in unsound_keys(access.lock):
        raise refusal(f"it is damaged at lock.{place}")
    return access
