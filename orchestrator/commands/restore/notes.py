"""What one restore tells the next, in the tenant's probe bucket: any controller may be the one to go on."""

import json

from orchestrator.copier.store import Store
from orchestrator.model import PROBE_BUCKET, Json
from orchestrator.model.migration import Described
from orchestrator.s3.errors import tolerating


def read(store: Store, name: str) -> Json:
    with tolerating(404), store.read(PROBE_BUCKET, f"restore/{name}") as response:
        return dict(json.loads(response.read()))
    return {}


def write(store: Store, name: str, note: Json) -> None:
    body = json.dumps(note).encode()
    store.create_bucket(PROBE_BUCKET)
    store.put(PROBE_BUCKET, f"restore/{name}", Described(len(body), "", {}, {}), [body], {})


def delete(store: Store, name: str) -> None:
    with tolerating(404):
        store.call("DELETE", f"/{PROBE_BUCKET}/restore/{name}", {})
