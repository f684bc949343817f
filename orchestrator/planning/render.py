"""Turns an instance into each host's files."""

import functools
import hashlib
import json
import re
from collections.abc import Callable, Iterable, Mapping

from orchestrator.engines import engine_named
from orchestrator.model.generation import FOLDER, Generation, Instance, Process
from orchestrator.model.layout import Build, Layout
from orchestrator.model.paths import SERVER, TenantPaths, parents, title_of
from orchestrator.model.secrets import key_id
from orchestrator.model.spec import Tenant
from orchestrator.planning.generations import (
    ENV,
    GUARD_INPUT,
    PUBLIC_NAME,
    UNIT,
    Generations,
    masked_env,
    name_of,
    settings,
)
from orchestrator.services.front import gateway
from orchestrator.templating import render


def hosts_with_fronts(tenant: Tenant, layout: Layout, builds: Mapping[str, Build]) -> list[str]:
    """Those that run Caddy for the tenant. `builds` are its servers', by node."""
    if not layout.platform.host_code:
        return []
    engine = engine_named(tenant.engine)
    return [*(node for node in layout.nodes if engine.needs_front(tenant, builds[node])), *layout.gateways]


def render_tenant(instance: Instance, trust: str) -> Generations:
    engine, layout = engine_named(instance.tenant.engine), instance.layout
    processes = [(host, p) for host in layout.nodes for p in engine.processes(instance, host, trust)]
    checks = engine.liveness_path, engine.health_path
    processes += [(host, gateway.process(instance, host, trust, *checks)) for host in layout.gateways]
    rendered: list[tuple[Process, Generation]] = []
    generations, of = {}, (instance.paths, layout, instance.secrets.mask, instance.tenant)
    for host, process in processes:
        # A tenant's nodes mostly get the very same files.
        generation = next((done for known, done in rendered if known == process), None)
        if generation is None:
            rendered.append((process, generation := render_process(process, *of)))
        generations[host, process.role] = generation
    return generations


def render_process(
    process: Process,
    paths: TenantPaths,
    layout: Layout,
    mask: Callable[[str], str],
    tenant: Tenant | None = None,
) -> Generation:
    """`mask` hides its secrets. A shared service has no `tenant`."""
    unit = functools.partial(_unit, paths, layout, tenant, process)
    env = {name: value.text for name, value in process.env.items()}
    hidden = masked_env(mask, process)
    files = {**process.files, GUARD_INPUT: _guard_input(paths, layout, process)}
    shown = {**files, UNIT: unit("GENERATION")}
    shown |= {name: f"{mask(text)}\n" for name, text in process.secret_files.items()}
    shown |= {name: f"<program {_digest(text)}>\n" for name, text in process.programs.items()}
    files |= {**process.secret_files, **process.programs}
    if env:
        shown[ENV] = render("systemd/env.j2", env=hidden)
        files[ENV] = render("systemd/env.j2", env=env)
    name = name_of(shown)
    folder, public = _folder(paths, process, name), layout.public_name if process.role == SERVER else None
    return Generation(
        id=name,
        shown=shown,
        contents={**files, UNIT: unit(name)},
        settings=settings(tenant, process, hidden) | ({PUBLIC_NAME: public} if public else {}),
        lockstep=process.lockstep,
        anchors=process.anchors,
        links={
            process.certificate_file: _to_tls(process.certificate_file, "public.crt"),
            process.key_file: _to_tls(process.key_file, "private.key"),
        },
        command=_command(process, folder),
        check=process.check,
        ports=tuple(sorted(process.ports)),
        build=process.build,
        front=process.front,
        trust=process.trust,
        reloads_files=process.reloads_files,
    )


@functools.cache
def _digest(*programs: str) -> str:
    return hashlib.sha256("".join(programs).encode()).hexdigest()[:12]


def _to_tls(link: str, name: str) -> str:
    return "../" * (2 + link.count("/")) + f"tls/current/{name}"


def _folder(paths: TenantPaths, process: Process, name: str) -> str:
    # A reload keeps the command line, so a process that reloads its files finds them through a link.
    return paths.generation(process.role, "current" if process.reloads_files else name)


def _command(process: Process, folder: str) -> tuple[str, ...]:
    return tuple(word.replace(FOLDER, folder) for word in process.command)


def format_file(layout: Layout) -> str | None:
    return engine_named(layout.engine).format_file if layout.pools else None


def _guard_input(paths: TenantPaths, layout: Layout, process: Process) -> str:
    files = (*process.files, *process.secret_files, *process.programs)
    needs: dict[str, object] = {
        "id": layout.id,
        "drives": process.directories,
        "format_file": format_file(layout),
        "sandboxed": not paths.root,
        "variables": process.required_env,
        # Without its private certificates, a server behind a front would answer any user of the host.
        "tls": [process.certificate_file, process.key_file, *sorted(process.secret_files)],
        "files": sorted([*files, GUARD_INPUT, UNIT, *([ENV] if process.env else [])]),
    }
    if process.key_variables:
        needs["keys"] = {name: key_id(process.env[name].text) for name in process.key_variables}
    return json.dumps(needs, indent=1) + "\n"


def _mount_unit(path: str) -> str:
    escaped = re.sub(rb"[^A-Za-z0-9:_./]|^\.", lambda match: b"\\x%02x" % match[0][0], path[1:].encode())
    return escaped.decode().replace("/", "-") + ".mount"


def mount_units(paths: Iterable[str]) -> list[str]:
    """Those that there would be, if each path were a mount point."""
    return sorted(unit for unit in map(_mount_unit, set(paths) - {"/"}) if len(unit) < 256)


def _unit(paths: TenantPaths, layout: Layout, tenant: Tenant | None, process: Process, name: str) -> str:
    folder = _folder(paths, process, name)
    above = {path for directory in process.directories for path in (directory, *parents(directory))} - {"/"}
    return render(
        "systemd/service.j2",
        process=process,
        paths=paths,
        owner=title_of(paths.tenant),
        origin=layout.origin,
        limits=tenant and tenant.limits,
        folder=folder,
        launcher=_digest(*process.programs.values()),
        command=_command(process, folder),
        guard=(paths.guard, folder, f"/etc/systemd/system/{paths.unit(process.role)}"),
        mount_units=mount_units(above),
        data_in_home=bool(above & {"/home", "/root"}),
        data_in_tmp=bool(above & {"/tmp", "/var/tmp"}),
        # Always for a process that reloads, since a reload cannot grant it.
        low_port=process.reloads_files or min(process.ports) < 1024,
    )
