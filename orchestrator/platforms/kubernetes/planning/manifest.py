"""Edits to a tenant's manifest: the bookkeeping that the host code does on a host."""

from orchestrator.model import Json
from orchestrator.model.layout import release_order

# Of a record. `activate` keeps the newest release, and the rest describes a host.
_KEPT = (
    *("layout", "epoch", "secrets_serial", "secrets_edition", "fallback", "state", "pending", "trust"),
    *("exposures", "superseded", "data_variables", "since"),
)


def note(manifest: Json, record: Json) -> None:
    manifest.update({key: record[key] for key in _KEPT if key in record})


def _release(manifest: Json, image: str) -> str | None:
    """`images` has each one's product and release, if it named them."""
    said = manifest["images"].get(image)
    return said[1] if said else None


def activate(manifest: Json, pool: str, generation: str, image: str) -> None:
    manifest["pools"].setdefault(pool, {"verified": None, "previous": None})["active"] = generation
    known = filter(None, (manifest.get("newest_release"), _release(manifest, image)))
    manifest["newest_release"] = max(known, key=release_order, default=None)


def verify(manifest: Json) -> None:
    for ids in manifest["pools"].values():
        if ids["verified"] != ids["active"]:
            # A change that has been undone is nothing to roll back to.
            ids["previous"] = None if ids["previous"] == ids["active"] else ids["verified"]
            ids["verified"] = ids["active"]


def downgrade(manifest: Json, image: str) -> tuple[str, str] | None:
    """The image's release and the newest that has run, if the first is older."""
    release, newest = _release(manifest, image), manifest.get("newest_release")
    if release and newest and release_order(release) < release_order(newest):
        return release, newest
    return None


def leaves_silo(manifest: Json, image: str) -> bool:
    """Whether the image is MinIO, for a tenant that has run Silo."""
    products = {name: said[0] for name, said in manifest["images"].items() if said}
    has_run_silo = bool(manifest.get("newest_release")) and "silo" in products.values()
    return has_run_silo and products.get(image) == "minio"
