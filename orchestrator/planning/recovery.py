"""Ties a rebuilt vault to what the hosts have, so that its first deploy changes only the CA."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from orchestrator.engines import engine_named
from orchestrator.model.generation import Generation
from orchestrator.model.keys import Keys
from orchestrator.model.layout import Layout
from orchestrator.model.observation import Installed
from orchestrator.model.secrets import HeldSecrets, TenantSecrets, key_id

ROOT_KEYS = "root keys"  # among a generation's anchors
_MASK = re.compile(r"<secret \w+>")


def succeeding(fresh: TenantSecrets, manifests: Iterable[Installed], tenant_id: str) -> TenantSecrets:
    """As the edit after the last that any host was given. The lost file is stale once this is deployed."""
    given = sorted({(found.secrets_serial, found.secrets_edition) for found in manifests})
    editions = (*(edition for _, edition in given if edition), *fresh.editions)
    return replace(fresh, id=tenant_id, serial=given[-1][0] + 1, editions=editions)


def sole_keys(found: Iterable[tuple[str, Keys]]) -> tuple[dict[str, Keys], list[str]]:
    """By label, and the labels that have several: of a rotation that was cut short, either may be revoked."""
    every: dict[str, set[Keys]] = {}
    for label, keys in found:
        every.setdefault(label, set()).add(keys)
    doubtful = sorted(label for label, keys in every.items() if len(keys) > 1)
    return {label: keys.pop() for label, keys in sorted(every.items()) if label not in doubtful}, doubtful


def encryption_key(layout: Layout, held: Iterable[HeldSecrets]) -> str | None:
    """A host keeps it for its volumes, or its server has it after a name and a colon."""
    variable, wanted = engine_named(layout.engine).key_variable or "", layout.encryption
    found = (key for each in held for key in (each.volume_key, each.env.get(variable, "").partition(":")[2]))
    return next((key for key in found if key and wanted and key_id(key) == wanted.key_id), None)


def secret_env(held: HeldSecrets, generation: Generation) -> dict[str, str]:
    return {name: text for name, text in held.env.items() if _MASK.search(generation.settings.get(name, ""))}


def _masked(held: HeldSecrets, generation: Generation) -> Iterator[tuple[str, str]]:
    for name, text in held.env.items():
        yield from ((text, shown.get(name, "")) for shown in (generation.settings, generation.lockstep))
    yield from ((text, generation.shown.get(name, "")) for name, text in held.files.items())


def masks(
    fresh: TenantSecrets, servers: Iterable[tuple[HeldSecrets, Generation]], manifests: Iterable[Installed]
) -> Mapping[str, str]:
    """The hosts know secrets by their masks, so one under a new mask would count as changed."""
    pairs = [pair for server in servers for pair in _masked(*server)]
    for user in (each for found in manifests for each in found.exposures if each.kind == "user"):
        pairs += [(fresh.users[user.user].access_key, user.key)] if user.user in fresh.users else []
    return {fresh.mask(text): old[0] for text, shown in pairs if (old := _MASK.fullmatch(shown.strip("'\n")))}
