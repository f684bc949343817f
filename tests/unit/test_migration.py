"""What `migrate` decides, as data."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orchestrator.engines import engine_named
from orchestrator.model.migration import Described, Listed, part_count, parts_to_write
from orchestrator.model.spec import BucketSpec
from orchestrator.planning.migration import LOSSES, bucket_notes, carry, judge, key_fits, mismatches, parents

MIB = 1 << 20
PATHS = engine_named("minio").capabilities
PLAIN = replace(
    PATHS,
    tags=False,
    storage_classes=False,
    keys_are_paths=False,
    binary_headers=False,
    parses_expires=False,
    metadata_limit=None,
)
CLASS = "x-amz-storage-class"


def described(headers=(), size=1, etag="e", tags=()):
    return Described(size, etag, dict(headers), dict(tags))


@pytest.mark.parametrize(
    ("key", "as_path", "as_text"),
    [
        ("a/b c+%\n", True, True),
        ("marker/", True, True),
        ("...", True, True),
        ("a//b", False, True),
        ("a//", False, True),
        ("a/./b", False, True),
        ("a/ .. /b", False, True),
        ("a\\..\\b", False, True),
        ("m" * 246 + "/", True, True),
        ("m" * 247 + "/", False, True),
        ("nul\0", False, True),
        ("é" * 127 + "x", True, True),
        ("é" * 128, False, True),
        ("/a", False, False),
        ("a/" * 512, True, True),
        ("a/" * 512 + "a", False, False),
    ],
)
def test_keys_that_fit(key, as_path, as_text):
    assert (key_fits(key, PATHS), key_fits(key, PLAIN)) == (as_path, as_text)


def test_a_marker_is_not_below_its_own_name():
    assert (parents("a/b/c"), parents("a/b/"), parents("a/")) == (["a", "a/b"], ["a"], [])


@pytest.mark.parametrize(
    ("headers", "can", "kept", "lost"),
    [
        ({"expires": "0", "x-amz-meta-a": "\xc3\xa9", "date": "now"}, PLAIN, ["expires", "x-amz-meta-a"], []),
        ({"x-amz-meta-a": "\xe9"}, PLAIN, [], ["headers"]),
        ({"x-amz-meta-a": "\xe9"}, PATHS, ["x-amz-meta-a"], []),
        ({"expires": "0"}, PATHS, [], ["headers"]),
        ({"expires": "Wed, 21 Oct 2037 07:28:00 GMT"}, PATHS, ["expires"], []),
        ({"content-encoding": "aws-chunked"}, PATHS, [], []),
        ({"content-disposition": "é"}, PATHS, ["content-disposition"], []),
        ({"content-disposition": "é"}, PLAIN, [], ["headers"]),
        ({"x-amz-website-redirect-location": "/"}, PATHS, [], ["headers"]),
        ({"x-amz-object-lock-mode": "COMPLIANCE"}, PATHS, [], ["locks"]),
        ({"x-amz-object-lock-legal-hold": "ON"}, PATHS, [], ["locks"]),
        ({"x-amz-object-lock-legal-hold": "OFF"}, PATHS, [], []),
        ({"x-amz-server-side-encryption": "AES256"}, PATHS, [], ["encryption"]),
        ({CLASS: "STANDARD"}, PLAIN, [], []),
        ({CLASS: "REDUCED_REDUNDANCY"}, PATHS, [CLASS], []),
        ({CLASS: "REDUCED_REDUNDANCY"}, PLAIN, [], ["storage_classes"]),
        ({CLASS: "STANDARD_IA"}, PATHS, [], ["storage_classes"]),
        ({"x-amz-meta-a": "x" * 2036}, PATHS, ["x-amz-meta-a"], []),
        ({"x-amz-meta-a": "x" * 2037}, PATHS, None, ["unfit_objects"]),
        ({"x-amz-meta-a": "x" * 2037}, PLAIN, ["x-amz-meta-a"], []),
    ],
)
def test_what_is_carried(headers, can, kept, lost):
    wanted, losses = carry(described(headers), can)
    assert (wanted and list(wanted.headers), losses) == (kept, lost)
    assert set(losses) <= LOSSES.keys()


def test_tags_and_sizes_that_are_carried():
    tagged = described(tags={"a": "b"})
    assert carry(tagged, PATHS) == (tagged, [])
    assert carry(tagged, PLAIN) == (described(), ["tags"])
    assert carry(described(size=(5 << 40) + 1), PLAIN) == (None, ["unfit_objects"])


@pytest.mark.parametrize(
    ("wanted", "found", "wrong"),
    [
        ({}, {"content-type": "binary/octet-stream", "server": "x"}, []),
        ({}, {"content-type": "text/plain"}, ["content-type"]),
        ({"content-type": "text/plain"}, {"content-type": "binary/octet-stream"}, ["content-type"]),
        ({"expires": "Wed, 1 Apr 2037 07:28:00 GMT"}, {"expires": "Wed, 01 Apr 2037 07:28:00 GMT"}, []),
        ({"expires": "0"}, {"expires": "-1"}, ["expires"]),
        ({"content-encoding": "gzip"}, {"content-encoding": "gzip,aws-chunked"}, []),
        ({"x-amz-meta-a": ""}, {}, ["x-amz-meta-a"]),
        # As later releases of MinIO return metadata.
        ({"x-amz-meta-a": "M\xc3\xbcller"}, {"x-amz-meta-a": "=?UTF-8?q?M=C3=BCller?="}, []),
        ({"x-amz-meta-a": "=?UTF-8?q?M=C3=BCller?="}, {"x-amz-meta-a": "M\xc3\xbcller"}, []),
        ({"x-amz-meta-a": "\xc3\xa9, \xe9"}, {"x-amz-meta-a": "=?UTF-8?b?w6ks?= =?UTF-8?b?IOk=?="}, []),
        ({"x-amz-meta-a": "\xe9  _\t"}, {"x-amz-meta-a": "=?UTF-8?q?=E9_?= =?UTF-8?q?_=5F=09?="}, []),
        ({"x-amz-meta-a": "M\xc3\xb6ller"}, {"x-amz-meta-a": "=?UTF-8?q?M=C3=BCller?="}, ["x-amz-meta-a"]),
        ({"x-amz-meta-a": "a"}, {"x-amz-meta-a": "=?UTF-8?q?a?="}, ["x-amz-meta-a"]),
        ({"x-amz-meta-a": "a"}, {"x-amz-meta-a": "=?UTF-8?b?a?="}, ["x-amz-meta-a"]),
        ({"content-language": "\xe9"}, {"content-language": "=?UTF-8?q?=E9?="}, ["content-language"]),
    ],
)
def test_mismatched_headers(wanted, found, wrong):
    assert mismatches(described(wanted), described(found)) == wrong


@pytest.mark.parametrize(
    ("found", "written", "same_bytes", "verdict"),
    [
        (described(), 9, None, "same"),
        (described({"x-amz-meta-a": "1"}), 9, None, "differs"),
        (described(tags={"a": "1"}), 9, None, "differs"),
        (described(size=2), 1, None, "differs"),
        (described(size=2), 5, None, "newer"),
        (described(etag="f"), 9, None, "compare"),
        (described(etag="f"), 9, True, "same"),
        (described(etag="f"), 9, False, "newer"),
        (described(etag="f"), 1, False, "differs"),
    ],
)
def test_verdicts_on_an_object_written_at_five(found, written, same_bytes, verdict):
    there = Listed("k", found.size, found.etag, written)
    assert judge(Listed("k", 1, "e", 5), described(), there, found, same_bytes) == verdict


def test_parts():
    assert [part_count(etag) for etag in ("a" * 32, "a" * 32 + "-12", "not-1", "")] == [0, 12, 0, 0]
    assert parts_to_write(14 * MIB, [9 * MIB, 5 * MIB, 0]) == [9 * MIB, 5 * MIB]
    assert parts_to_write(20, [10, 10]) == [20]
    assert parts_to_write(70 * MIB, [70 * MIB, 70 * MIB]) == [64 * MIB, 6 * MIB]  # partNumber was ignored


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.integers(0, 5 << 40), st.lists(st.integers(0, 20 * MIB), max_size=4))
def test_parts_are_always_legal_and_whole(size, reported):
    for whole in (size, sum(reported)):
        parts = parts_to_write(whole, reported)
        assert sum(parts) == whole and 1 <= len(parts) <= 10_000
        assert all(part >= 5 * MIB for part in parts[:-1])


def test_notes_name_the_settings_that_the_spec_does_not_replace():
    assert bucket_notes([], None) == []
    assert bucket_notes(["versioning", "cors"], BucketSpec(versioning=True)) == [
        "these settings are not copied: cors"
    ]
    assert "anyone can read" in bucket_notes([], BucketSpec(public_read=True))[0]
