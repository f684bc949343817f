"""Brings back a bucket and its settings. One that holds objects keeps its own, and the spec always wins."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

from orchestrator.commands.restore import notes
from orchestrator.copier.store import Store
from orchestrator.model import Json
from orchestrator.model.backup import SavedBucket
from orchestrator.model.capabilities import Capabilities
from orchestrator.model.provisioning import (
    POLICY_VERSION,
    BucketStep,
    CreateBucket,
    SetQuota,
    SetVersioning,
    as_list,
    is_ours,
    opens_bucket,
)
from orchestrator.model.spec import BucketSpec
from orchestrator.planning.restoring import Room

_FIRST = ("policy", "encryption")  # the others could lock or expire what is being written
_NEVER = {
    "replication": "it needs a target, and that target's keys",
    "notification": "its targets are settings of the server",
    "website": "it would open the bucket",
}


@dataclass
class BucketRestore:
    store: Store
    name: str
    saved: SavedBucket
    declared: BucketSpec | None
    exists: bool
    can: Capabilities
    has_kms: bool

    def examine(self, is_empty: bool, is_own_backup: bool) -> None:
        """A note in the probe bucket lets the run after a kill finish what the first had decided."""
        has = {
            n: self.store.setting(self.name, n) if self.exists else "" for n in ("versioning", "object-lock")
        }
        saved, spec = self.saved.settings, self.declared or BucketSpec()
        self._is_versioned = "Enabled" in has["versioning"]
        wants_history = spec.versioning if spec.versioning is not None else "versioning" in saved
        history = self._is_versioned or (self.can.versioning and wants_history)
        new_lock = spec.object_lock if self.declared else "object-lock" in saved and self.can.object_lock
        self.room = Room(
            self.can, history, bool(has["object-lock"]) if self.exists else new_lock, self.has_kms
        )
        ending = (
            has["versioning"] or saved.get("versioning", "") if spec.versioning is None and history else ""
        )
        begun = notes.read(self.store, self.name)
        self.was_begun = bool(begun)
        self._note: Json = begun or {
            "is_new": is_empty,
            "was_emptied": is_own_backup and self.exists,  # perhaps by the very rules that the backup has
            "versioning": "" if self._is_versioned else ending,
            "quota": (None if self.exists else spec.quota)
            if self.declared
            else is_empty and self.saved.quota,
        }

    @property
    def turns_versioning_on(self) -> bool:
        return self.room.history and not self._is_versioned

    def _fits(self, setting: str) -> bool:
        special = {"object-lock": self.room.locks, "encryption": self.has_kms}
        return special.get(setting, setting in self.can.bucket_settings)

    def _settings(self) -> list[str]:
        return [name for name in self.saved.settings if name != "versioning"] if self._note["is_new"] else []

    def lost_settings(self) -> list[str]:
        return [
            name
            for name in self._settings()
            if not self._fits(name) and name not in _NEVER and self._own(name)
        ]

    def notes(self) -> Iterator[str]:
        yield from (
            f"its {name} is not restored, as {_NEVER[name]}" for name in self._settings() if name in _NEVER
        )
        if "policy" in self._settings():
            statements = as_list(json.loads(self.saved.settings["policy"]).get("Statement") or [])
            if any(opens_bucket(each) and not is_ours(each) for each in statements):
                yield "its policy let anyone in, and no restore opens a bucket; that part is left out"
        if any(name == "lifecycle" for name, _ in self._writes()):
            disabled = "its lifecycle rules come back disabled, as they may be what emptied it"
            yield (
                disabled
                if self._note["was_emptied"]
                else "its lifecycle rules come back, and may expire objects"
            )
        if self.declared and self.declared.public_read:
            yield "it has `public_read`, so anyone can read what is restored"
        if self.declared and self.declared.expire_days and self.can.versioning:
            yield "it has `expire_days`, and objects come back with their old times"

    def _own(self, setting: str, present: str = "") -> str:
        """The document to write, given the bucket's. Empty if the backup adds nothing that it may."""
        saved = self.saved.settings[setting]
        if setting == "policy":
            policy = json.loads(present or json.dumps({"Version": POLICY_VERSION, "Statement": []}))
            old = as_list(json.loads(saved).get("Statement") or [])
            more = [each for each in old if not opens_bucket(each) and each not in policy["Statement"]]
            return json.dumps({**policy, "Statement": policy["Statement"] + more}) if more else ""
        if setting == "lifecycle":
            rules = self.store.parse(present.encode()) if present else Element("LifecycleConfiguration")
            had = {rule.findtext("ID", "") for rule in rules}
            found = self.store.parse(saved.encode()).iterfind("Rule")
            own = [
                r for r in found if (n := r.findtext("ID", "")) not in had and not n.startswith("s3fleet-")
            ]
            for status in (each for rule in own for each in rule.iterfind("Status")):
                status.text = "Disabled" if self._note["was_emptied"] else status.text
            rules.extend(own)
            return tostring(rules, encoding="unicode") if own else ""
        if setting == "object-lock":
            return saved if "DefaultRetention" in saved and "DefaultRetention" not in present else ""
        return "" if present else saved

    def _writes(self) -> Iterator[tuple[str, str]]:
        for name in filter(self._fits, self._settings()):
            if document := self._own(name, self.store.setting(self.name, name) if self.exists else ""):
                yield name, document

    @property
    def has_work(self) -> bool:
        return (
            not self.exists
            or self.was_begun
            or (self.turns_versioning_on and self._note["is_new"])
            or any(self._writes())
        )

    def begin(self, provision: Callable[[BucketStep], None]) -> None:
        notes.write(self.store, self.name, self._note)
        if not self.exists:
            provision(CreateBucket(self.name, self.room.locks))
        self.exists = True
        if self.turns_versioning_on:
            provision(SetVersioning(self.name, True))
        for name, document in self._writes():
            if name in _FIRST:
                self.store.write_setting(f"/{self.name}", {name: ""}, document)

    def finish(self, provision: Callable[[BucketStep], None]) -> None:
        versioning = [("versioning", self._note["versioning"])] if self._note["versioning"] else []
        for name, document in [*self._writes(), *versioning]:
            self.store.write_setting(f"/{self.name}", {name: ""}, document)
        if self._note["quota"]:
            provision(SetQuota(self.name, self._note["quota"]))
