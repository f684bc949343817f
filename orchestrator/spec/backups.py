"""`backup_stores`, and the rules for a tenant's `backup`."""

from collections.abc import Iterator, Mapping

from orchestrator.model.keys import Keys
from orchestrator.model.spec import StoreSpec
from orchestrator.spec import schema, values
from orchestrator.spec.document import Block, Null, Place
from orchestrator.spec.files import Files
from orchestrator.spec.mistakes import Invalid, quoted, unknown
from orchestrator.spec.settings import Conflict, Settings, read_settings

_OF_BUCKET, _OF_HOST = ("url", "bucket", "access_key_file", "secret_key_file"), ("host", "path")
_FORMS = "give `url`, `bucket`, `access_key_file` and `secret_key_file`, or else `host` and `path`"


def read_stores(place: Place, files: Files) -> dict[str, StoreSpec]:
    """Key by key, so that a store whose files are missing stops only the tenants that use it."""
    if not isinstance(place.value, Block | Null | None):
        place.complain("expected a mapping", "write each store as `name:` with its keys below, without `-`")
    stores = {}
    for name, entry in place.entries().items():
        try:
            values.name(name)
        except Invalid as error:
            entry.complain(error.problem, error.fix)
        settings = read_settings(schema.BackupStore, entry, files)
        written = {key for key, setting in settings.items() if setting.given or setting.bad_files}
        if written.intersection(_OF_HOST) and written.intersection((*_OF_BUCKET, "region", "ca")):
            entry.complain("a store is a bucket or a host's directory, not both", _FORMS)
        elif missing := [
            key for key in (_OF_HOST if written & {*_OF_HOST} else _OF_BUCKET) if key not in written
        ]:
            entry.complain(f"the store lacks `{'`, `'.join(missing)}`", _FORMS)
        given = {key: setting.value for key, setting in settings.items() if setting.value is not None}
        keys = Keys(given.pop("access_key_file", ""), given.pop("secret_key_file", ""))
        bad_files = tuple(problem for setting in settings.values() for problem in setting.bad_files)
        stores[name] = StoreSpec(name, entry.where, bad_files, keys if "url" in given else None, **given)
    return stores


def backup_conflicts(
    keys: schema.Tenant, settings: Settings, stores: Mapping[str, StoreSpec]
) -> Iterator[Conflict]:
    if keys.backup and keys.backup.to not in stores:
        fix = "add it to `backup_stores` at the top of the spec"
        why = unknown(f"the store {quoted(keys.backup.to)} is not declared", keys.backup.to, stores, fix)
        yield settings["backup"].place.at("to"), why.problem, why.fix
