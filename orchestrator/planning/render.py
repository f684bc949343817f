"""Turns an instance into each host's files."""

import functools
import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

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
from orchestrator.services.front.launcher import as_file
from orchestrator.templating import render

_NAME = "\0name"  # stands for the generation's name in its unit, as FOLDER does in a command
_Renderer = Callable[[Mapping[str, str]], Generation]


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
    renderers: list[tuple[Process, _Renderer]] = []
    generations, of = {}, (instance.paths, layout, instance.secrets.mask, instance.tenant)
    for host, process in processes:
        # A tenant's nodes mostly differ in nothing but the text of a file or two.
        outline = replace(process, files=dict.fromkeys(process.files, ""))
        renderer = next((made for known, made in renderers if known == outline), None)
        if renderer is None:
            renderers.append((outline, renderer := _renderer(outline, *of)))
        generations[host, process.role] = renderer(process.files)
    return generations


def render_process(
    process: Process, paths: TenantPaths, layout: Layout, mask: Callable[[str], str]
) -> Generation:
    """Of a shared service. `mask` hides its secrets."""
    return _renderer(process, paths, layout, mask, None)(process.files)


def _renderer(
    process: Process, paths: TenantPaths, layout: Layout, mask: Callable[[str], str], tenant: Tenant | None
) -> _Renderer:
    """Does all that does not depend on the text of the process's `files`."""
    unit, hidden = _unit(paths, layout, tenant, process), masked_env(mask, process)
    guard_input = _guard_input(paths, layout, process)
    real = {GUARD_INPUT: guard_input, **process.secret_files, **process.programs}
    masked = {GUARD_INPUT: guard_input, UNIT: unit.replace(_NAME, "GENERATION")}
    masked |= {name: f"{mask(text)}\n" for name, text in process.secret_files.items()}
    masked |= {name: _program(text) for name, text in process.programs.items()}
    if process.env:
        masked[ENV] = render("systemd/env.j2", env=hidden)
        real[ENV] = render("systemd/env.j2", env={name: value.text for name, value in process.env.items()})
    public = layout.public_name if process.role == SERVER else None
    described = settings(tenant, process, hidden) | ({PUBLIC_NAME: public} if public else {})

    def with_files(files: Mapping[str, str]) -> Generation:
        name = name_of(shown := {**files, **masked})
        return Generation(
            id=name,
            shown=shown,
            contents={**files, **real, UNIT: unit.replace(_NAME, name)},
            settings=described,
            lockstep=process.lockstep,
            anchors=process.anchors,
            links={
                process.certificate_file: _to_tls(process.certificate_file, "public.crt"),
                process.key_file: _to_tls(process.key_file, "private.key"),
            },
            command=_command(process, _folder(paths, process, name)),
            check=process.check,
            ports=tuple(sorted(process.ports)),
            build=process.build,
            front=process.front,
            trust=process.trust,
            reloads_files=process.reloads_files,
        )

    return with_files


@functools.cache
def _program(text: str) -> str:
    return f"<program {_digest(text)}>\n"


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
    return as_file(needs)


@functools.lru_cache(maxsize=1024)
def _mount_unit(path: str) -> str:
    escaped = re.sub(rb"[^A-Za-z0-9:_./]|^\.", lambda match: b"\\x%02x" % match[0][0], path[1:].encode())
    return escaped.decode().replace("/", "-") + ".mount"


def mount_units(paths: Iterable[str]) -> list[str]:
    """Those that there would be, if each path were a mount point."""
    return sorted(unit for unit in map(_mount_unit, set(paths) - {"/"}) if len(unit) < 256)


def _unit(paths: TenantPaths, layout: Layout, tenant: Tenant | None, process: Process) -> str:
    folder = _folder(paths, process, _NAME)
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
