"""The folder that `include` names. It has a file for each tenant, whose mistakes stop no other."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from orchestrator.model.errors import Faults, Problem, Refusal
from orchestrator.spec import schema, values
from orchestrator.spec.document import MAX_VALUES, Null, Place, parse, size_of
from orchestrator.spec.files import locate, read_text
from orchestrator.spec.mistakes import Invalid, Report, printable, quoted

MAX_TENANTS = 2000
# Of one file, so that it cannot use up what the whole spec may have.
MAX_OWN_BYTES, MAX_OWN_VALUES, MAX_OWN_DIRECTORIES = 256 * 1024, 10_000, 10_000
SPLIT = "split the fleet into several specs"
_ENDINGS = (".yml", ".yaml")


@dataclass
class Included:
    places: dict[str, Place] = field(default_factory=dict)  # by tenant
    faults: Faults = field(default_factory=Faults)  # of the tenants that have no place
    misnamed: list[Problem] = field(default_factory=list)  # files that no tenant can be named after


def read_included(root: Place, written: str, spec_folder: Path) -> Included:
    """Messages name the files from `spec_folder`, as it was given."""
    found, inline = Included(), root.at("tenants").entries()
    paths: dict[str, list[Path]] = {}
    for path in _listed(root.at("include"), written, spec_folder):
        try:
            paths.setdefault(values.name(path.stem), []).append(path)
        except Invalid as error:
            problem = "it is not read, as a tenant is named after its file and this is no valid name"
            found.misnamed.append(Problem(printable(str(path)), problem, error.fix, "spec"))
    if len({*paths, *inline}) > MAX_TENANTS:
        root.at("include").complain(f"there are more than {MAX_TENANTS:,} tenants", SPLIT)
        return found
    each_inherits = size_of(root.at("defaults").value)
    size = size_of(root.value) + len(inline) * each_inherits
    for name, (path, *twins) in paths.items():
        with found.faults.of(name):
            if other := next(iter(twins), None) or (name in inline and inline[name].where):
                problem = f"tenant {name} is also given at {other}"
                raise Refusal.at(str(path), problem, "keep one of them", "spec")
            found.places[name] = _read(path)
            size += size_of(found.places[name].value) + each_inherits
        if size > MAX_VALUES:
            problem = f"with these files the spec has more than {MAX_VALUES:,} values"
            root.at("include").complain(problem, SPLIT)
            return Included()
    return found


def _listed(place: Place, written: str, spec_folder: Path) -> list[Path]:
    """A folder that cannot be listed is refused: it must not pass for one whose tenants have all left."""
    folder = locate(written, spec_folder)
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        problem = f"the folder {quoted(written)} cannot be read: {error.strerror}"
        fix = "name one folder, starting at the spec's; git keeps an empty one only with a `.gitkeep` in it"
        place.report.add(Problem(place.where, problem, fix, "file"))
        return []
    if folder.samefile(spec_folder):
        place.complain("this is the spec's own folder", "give the tenants' files a folder of their own")
        return []
    # Editors and file managers begin their lock files and drafts so. Their backups have other endings.
    return [folder / n for n in names if n.lower().endswith(_ENDINGS) and not n.startswith((".", "#", "~"))]


def _read(path: Path) -> Place:
    report = Report(str(path), of_one_tenant=True)
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe would block every command
            raise Invalid("it is not a regular file", "move it out of the folder")
        place = parse(read_text(path, "the file", MAX_OWN_BYTES), report, MAX_OWN_VALUES)
    except Invalid as error:
        raise Refusal.at(report.file, error.problem, error.fix, "file") from None
    if isinstance(place.value, Null):  # as it is for a moment while a script writes it
        fix = "write the tenant's keys in it, or `{}` for a tenant that has only the defaults"
        raise Refusal.at(place.where, "the file is empty", fix, "spec")
    for key, entry in place.entries().items():
        if key in ("tenants", path.stem) and key not in schema.Tenant.model_fields:
            fix = "remove this line: the file's name names the tenant, and its keys stand at the top"
            raise Refusal.at(entry.where, "a tenant's file holds only its keys", fix, "spec")
    return place
