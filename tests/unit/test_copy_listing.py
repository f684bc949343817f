"""Listings and expiry in `migrate`, where a real server cannot be made to misbehave on cue."""

from contextlib import closing
from types import SimpleNamespace

import pytest

from orchestrator.copier.store import Store
from orchestrator.copier.worklist import Worklist
from orchestrator.model.migration import Listed
from orchestrator.planning.migration import expiry_time
from orchestrator.s3.errors import ProbeError


def listed_keys(monkeypatch, pages):
    """`pages` gives the keys after each marker, and whether the server admits to having more."""

    def call(self, method, path, query):
        keys, more = pages[query.get("marker")]
        rest = "<Size>0</Size><LastModified>2026-01-01T00:00:00Z</LastModified>"
        contents = "".join(f"<Contents><Key>{key}</Key>{rest}</Contents>" for key in keys)
        truncated = f"<IsTruncated>{str(more).lower()}</IsTruncated>"
        return {}, f"<ListBucketResult>{truncated}{contents}</ListBucketResult>".encode()

    monkeypatch.setattr(Store, "call", call)
    return [listed.key for listed in Store(SimpleNamespace(name="old")).objects("logs")]


def test_a_listing_ends_only_when_nothing_follows_its_last_key(monkeypatch):
    pages = {None: ("ab", True), "b": ("c", False), "c": ("d", False), "d": ("", False)}
    assert listed_keys(monkeypatch, pages) == list("abcd")


@pytest.mark.parametrize("second", ["", "ab"])
def test_a_listing_that_has_more_and_cannot_go_on_is_an_error(monkeypatch, second):
    with pytest.raises(ProbeError, match="stops short"):
        listed_keys(monkeypatch, {None: ("ab", True), "b": (second, True)})


def test_only_an_object_that_went_when_it_was_due_is_no_change():
    due = expiry_time({"x-amz-expiration": 'expiry-date="Thu, 01 Jan 1970 00:01:00 GMT", rule-id="a"'})
    assert (due, expiry_time({}), expiry_time({"x-amz-expiration": 'expiry-date="soon"'})) == (60, None, None)
    with closing(Worklist()) as lists:
        lists.record("source", "b", [Listed(key, 1, "e", 0) for key in ("deleted", "due", "early", "redone")])
        for key, at in (("due", due), ("early", 500), ("redone", due)):
            lists.note_expiry(f"b/{key}", at)
        lists.record("again", "b", [Listed("redone", 1, "f", 90)])
        assert sorted(lists.changed("b", now=100)) == ["deleted", "early", "redone"]
