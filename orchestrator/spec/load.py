"""From a fleet.yml on disk to a Spec, or to every problem in it."""

import os
from pathlib import Path
from typing import Literal

from orchestrator.model.errors import Refusal, refuse_if
from orchestrator.model.spec import Spec
from orchestrator.spec import schema
from orchestrator.spec.backups import read_stores
from orchestrator.spec.document import Block, Null, Place, parse
from orchestrator.spec.edge import edge_spec
from orchestrator.spec.files import Files, locate, read_text
from orchestrator.spec.included import Included, read_included
from orchestrator.spec.mistakes import Invalid, Report
from orchestrator.spec.settings import read_settings
from orchestrator.spec.tenants import binary_source, default_binary, read_tenant_keys, read_tenants


def load_spec(
    path: Path, inventory: str | None = None, isolating: bool = False, text: str | None = None
) -> Spec:
    """`inventory` overrides the spec's: `local`, or a path that starts at the working directory.

    With `isolating`, a tenant whose own files cannot be used stops no other; see `Spec.bad_files`.
    `text` is a spec that was given as data. It stands for the file, which need not exist.
    """
    report = Report(str(path)) if text is None else Report("spec", has_lines=False)
    root = _read_document(path, report, text)
    file, path = None if text else path, path.absolute()
    files = Files(path.parent)

    apart = ("backup_stores", "defaults", "tenants")
    own_keys = {key for key in root.value if key not in apart and not key.startswith("x-")}
    settings = read_settings(schema.Fleet, root, files, only=own_keys)
    given = {key: setting.value for key, setting in settings.items() if setting.given}
    for key, fix in schema.REQUIRED.items():
        if key not in given and not (key == "tenants" and (key in root.value or "include" in given)):
            root.at(key).complain("this key is missing or empty", fix)

    included = Included()
    if given.get("include"):
        included = read_included(root, given["include"], (file or path).parent)

    source = _inventory(inventory, Path()) if inventory else _inventory(given.get("inventory"), path.parent)
    if not source and "inventory" not in given and _uses_hosts(root):
        fix = "add `inventory: hosts.ini` or `inventory: local`, or pass -i"
        root.at("inventory").complain("tenants need an inventory", fix)
    if source == "local" and not inventory and given.get("connection") == "ansible":
        root.at("connection").complain("Ansible does not run local tenants", "remove `connection`")

    # With `defaults` misspelt, every tenant would seem to lack the keys that it inherits.
    lost_defaults = "defaults" in settings and "defaults" not in root.value
    defaults = read_tenant_keys(root.at("defaults"), files)
    usable = None if lost_defaults else defaults
    stores = read_stores(root.at("backup_stores"), files)
    name, local = given.get("name") or "", source == "local"
    tenants, bad_files = read_tenants(name, root, included, files, usable, stores, local)
    report.refuse_if_any(bad_files_too=not isolating)
    refuse_if([] if isolating else [*bad_files.problems, *included.misnamed])
    return Spec(
        path=path,
        file=file,
        name=given["name"],
        tenants=dict(sorted(tenants.items())),
        bad_files=bad_files,
        misnamed=tuple(included.misnamed),
        inventory=source,
        known_hosts=locate(given["known_hosts"], path.parent) if "known_hosts" in given else None,
        connection=given.get("connection", Spec.connection),
        ports=given.get("ports", Spec.ports),
        default_binary=default_binary(defaults or {}),
        caddy=binary_source(given["tools"].caddy if "tools" in given else None, "caddy"),
        rclone=binary_source(given["tools"].rclone if "tools" in given else None, "rclone"),
        stores=stores,
        edge=edge_spec(given["edge"], root.at("edge")) if "edge" in given else None,
    )


def _uses_hosts(root: Place) -> bool:
    """From the text as written, so that it is reported along with the tenants' own mistakes."""
    default = root.at("defaults", "topology").value
    written = (tenant.at("topology").value or default for tenant in root.at("tenants").entries().values())
    return any(str(topology).strip().lower() != "cloud-scale" for topology in written)


def _refuse_wrong_path(path: Path) -> None:
    fix = "name the spec itself with -f"
    if os.path.isdir(path):
        problem, nearby = "it is a folder", [path / "fleet.yml"]
    elif path.suffix == ".lock":
        problem, nearby = "that is a lock file's name", [path.with_suffix(end) for end in (".yml", ".yaml")]
    elif not os.path.exists(path):
        problem, fix = "there is no such spec", "run `s3fleet init` to write one, or name yours with -f"
        # In a project's subfolder, `init` would start a second fleet.
        levels = range(1, len(path.absolute().parents)) if path == Path(path.name) else ()
        nearby = [Path("../" * level) / path for level in levels]
    else:
        return
    meant = next(filter(os.path.isfile, nearby), None)
    raise Refusal.at(str(path), problem, f"did you mean -f {meant}?" if meant else fix, "file")


def _read_document(path: Path, report: Report, text: str | None) -> Place:
    if text is None:
        _refuse_wrong_path(path)
    try:
        root = parse(text or read_text(path, "the spec"), report)
    except Invalid as error:
        raise Refusal.at(report.file, error.problem, error.fix, "file") from None
    if not isinstance(root.value, Block):
        problem = "the spec is empty" if isinstance(root.value, Null) else "the spec is not a YAML mapping"
        fix = "give it `version`, `name`, `inventory` and `tenants`; `s3fleet init` writes an example"
        raise Refusal.at(root.where, problem, fix, "spec")
    return root


def _inventory(written: str | None, folder: Path) -> Path | Literal["local"] | None:
    if written is None:
        return None
    return "local" if written.lower() == "local" else locate(written, folder).absolute()
