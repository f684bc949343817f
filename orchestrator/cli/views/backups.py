"""What `backup`, `restore` and `export` did."""

import shlex

from orchestrator.cli.screen import Screen
from orchestrator.model.results import BackupAccess, Result, TenantBackups, TenantExport, TenantRestore
from orchestrator.model.wording import format_size, plural


def show_list(screen: Screen, result: Result[TenantBackups]) -> None:
    for name, entry in result.tenants.items():
        rows = (
            (
                each.id,
                f"{each.time:%F %T}",
                f"{each.objects:,}",
                format_size(each.bytes),
                format_size(each.copied_bytes),
                each.store,
                ("incomplete", "yellow") if each.missing else "",
            )
            for each in entry.backups
        )
        screen.table(("ID", "TIME (UTC)", "OBJECTS", "SIZE", "COPIED", "STORE", ""), rows)
        screen.closing = [f"{plural(len(entry.backups), 'backup')} of {name}."]


def show_backup(screen: Screen, result: Result[TenantBackups]) -> None:
    for name, entry in result.tenants.items():
        for each in entry.backups if entry.verified is not False else ():
            held = f"{plural(each.objects, 'object')}, {format_size(each.bytes)}"
            if entry.verified:
                screen.closing = [(f"Backup {each.id} of {name} is whole", "green"), f": read back {held}"]
            else:
                outcome = ("Took an incomplete", "yellow") if each.missing else ("Took", "green")
                copied = f"copied {format_size(each.copied_bytes)} to {each.store}"
                screen.closing = [
                    (f"{outcome[0]} backup {each.id} of {name}", outcome[1]),
                    f": {held}; {copied}",
                ]
            screen.closing.append(f" in {screen.elapsed}.")


def show_restore(screen: Screen, result: Result[TenantRestore]) -> None:
    for name, entry in result.tenants.items():
        done = f"{plural(entry.objects, 'object')}, {format_size(entry.bytes)}"
        also = "".join(f"; {kind}: {count}" for kind, count in entry.identities.items())
        tone = "yellow" if result.errors else "green"
        if not (entry.objects or entry.identities or result.errors):
            screen.closing = [f"No object of {name} had to be restored ({screen.elapsed})."]
            continue
        screen.closing = [(f"Restored and read back {done} in {name}", tone), f"{also} ({screen.elapsed})."]


def show_export(screen: Screen, result: Result[TenantExport]) -> None:
    for entry in result.tenants.values():
        if entry.renamed:
            screen.note(f"{plural(entry.renamed, 'key')} could not be a file's name; see the catalogue.")
        if not result.errors:
            done = f"Exported {plural(entry.objects, 'object')}, {format_size(entry.bytes)}"
            screen.closing = [(done, "green"), f" to {entry.out} in {screen.elapsed}."]


def show_access(screen: Screen, result: Result[BackupAccess]) -> None:
    """A script that writes rclone's configuration, and the files that it names."""
    for entry in result.tenants.values():
        sections = dict(entry.sections)
        if "ca.pem" in entry.files:
            sections["store"] = {**sections["store"], "override.ca_cert": "ca.pem"}
        config = "".join(
            f"[{name}]\n" + "".join(f"{key} = {value}\n" for key, value in values.items())
            for name, values in sections.items()
        )
        print("umask 077")
        for name, text in {"rclone.conf": config, **entry.files}.items():
            print(f"printf %s {shlex.quote(text)} > {name}")
