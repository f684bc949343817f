"""The copier against replies that a sound server never gives."""

import socket
import threading
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from orchestrator.copier import wire
from orchestrator.copier.objects import Copier, SourceChanged
from orchestrator.copier.store import Store
from orchestrator.copier.wire import Wire
from orchestrator.model.keys import Access, Keys
from orchestrator.model.migration import Described
from orchestrator.s3.errors import ProbeError

WANTED = Described(4, "e", {}, {})


def reply(body=b"", status=200, length=None, more=""):
    length = len(body) if length is None else length
    return (
        f"HTTP/1.1 {status} X\r\nConnection: close\r\n{more}Content-Length: {length}\r\n\r\n".encode() + body
    )


@pytest.fixture
def scripted(monkeypatch):
    """Makes a store that gets these replies, one for each connection. `peers` hold what it sent."""
    monkeypatch.setattr(wire, "_PAUSES", (0, 0))
    monkeypatch.setattr(wire, "_LAST_PAUSE", 0)
    opened = []

    def store(*replies, writable=True):
        peers = []

        def connect():
            ours, theirs = socket.socketpair()
            theirs.sendall(replies[len(peers)])
            theirs.shutdown(socket.SHUT_WR)
            peers.append(theirs)
            opened.extend((ours, theirs))
            return ours

        access = Access(Keys("the-id", "the-secret"), "us-east-1", None)
        made = Store(Wire("server", [("host", connect)], access, writable=writable))
        made.peers, made.connect = peers, connect
        return made

    yield store
    for each in opened:
        each.close()


def test_a_read_that_breaks_off_is_never_written_whole_and_is_tried_again(scripted):
    source = scripted(reply(status=503), reply(b"ab", length=4), reply(b"abcd"))
    destination = scripted(*[reply(status=404), reply()] * 2)
    Copier(source, destination, 1).copy("b", "k", WANTED, None)
    sent = [peer.recv(9999) for peer in destination.peers[1::2]]
    assert [request.partition(b"\r\n\r\n")[2] for request in sent] == [b"ab", b"abcd"]
    assert all(b"content-length: 4\r\n" in request for request in sent)


def test_a_source_that_ignores_the_etag_condition_is_still_pinned(scripted):
    with pytest.raises(SourceChanged):
        Copier(scripted(reply(b"abcd", more='ETag: "other"\r\n')), scripted(), 1).copy("b", "k", WANTED, None)


def test_the_source_cannot_be_written_to(scripted):
    source = scripted(reply(), writable=False)
    with pytest.raises(AssertionError):
        source.create_bucket("b")
    assert source.peers == []


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (reply(b"<html><body>Welcome</body></html>"), "not that of an S3 server"),
        (reply(b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"), "stops short"),
        (reply(b"<Error><Code>Late</Code><Message>no \x01 the-id</Message></Error>"), r"Late: no \? \*\*\*"),
        (reply(length="-1"), "was not HTTP"),
        (b"SSH-2.0-x\r\n", "was not HTTP"),
    ],
)
def test_a_wrong_reply_is_no_empty_listing(scripted, answer, words):
    with pytest.raises(ProbeError, match=words):
        list(scripted(answer, answer, answer).objects("b"))


def test_an_expired_token_does_not_pass_for_encryption(scripted):
    with pytest.raises(ProbeError, match="ExpiredToken"):
        scripted(reply(b"<Error><Code>ExpiredToken</Code></Error>", 400)).needs_clients_key("b", "k")


def test_any_number_of_headers_after_an_interim_reply(scripted):
    many = "".join(f"X-Amz-Meta-{number}: é\r\n" for number in range(150)) + "x-amz-meta-0: again\r\n"
    found = scripted(b"HTTP/1.1 100 Continue\r\n\r\n" + reply(length=7, more=many)).describe("b", "k")
    assert (found.size, found.headers["x-amz-meta-149"].encode("latin-1")) == (7, "é".encode())
    assert found.headers["x-amz-meta-0"].endswith(",again")


def test_a_bucket_s_own_address_is_no_server_without_buckets(scripted):
    with pytest.raises(ProbeError, match="not that of an S3 server"):
        scripted(reply(b"<ListBucketResult/>")).buckets()


def test_a_node_that_answers_only_with_errors_is_passed_over(scripted):
    sick, sound = scripted(reply(status=503)), scripted(reply(length=7))
    endpoints = [("sick", sick.connect), ("sound", sound.connect)]
    assert Store(Wire("both", endpoints, sick.wire.access, writable=False)).describe("b", "k").size == 7


def test_a_node_that_cannot_be_reached_is_passed_over(scripted):
    def refuse():
        raise ProbeError("certificate rejected", "tls")

    sound = scripted(reply(length=7))
    both = Wire("both", [("down", refuse), ("sound", sound.connect)], sound.wire.access, writable=False)
    assert Store(both).describe("b", "k").size == 7


def test_a_server_that_stays_away_is_not_waited_for_again_until_it_has_answered(scripted, monkeypatch):
    sound, tries, now = scripted(reply(length=7)), [], [0.0]
    monkeypatch.setattr(wire, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=lambda _: None))

    def connect():
        tries.append(key)
        now[0] += 10
        if key != "back":
            raise ProbeError("connection timed out", "connection")
        return sound.connect()

    store = Store(Wire("server", [("host", connect)], sound.wire.access, writable=False))
    for key in ("first", "second", "third", "back", "later"):
        with nullcontext() if key == "back" else pytest.raises(ProbeError, match="timed out"):
            store.describe("b", key)
    assert Counter(tries) == {"first": 3, "second": 3, "third": 1, "back": 1, "later": 3}


def test_closing_breaks_off_a_read_and_opens_no_connection(scripted):
    source = scripted(reply(b"abcd"), reply())
    with source.read("b", "k") as response:
        source.wire.close()
        with pytest.raises(ProbeError, match="has ended"):
            response.read()
    with pytest.raises(ProbeError, match="has ended"):
        source.describe("b", "k")
    assert len(source.peers) == 1


def test_parts_run_on_daemon_threads_and_none_begins_after_a_failure(scripted):
    source, daemons = scripted(), []

    def part_size(bucket, key, number):
        daemons.append(threading.current_thread().daemon)
        if number == 2:
            raise ProbeError("gone", status=404)
        return 5

    source.part_size = part_size
    with pytest.raises(SourceChanged):
        Copier(source, scripted(), 1).copy("b", "k", Described(45, f"{'e' * 32}-9", {}, {}), None)
    assert daemons == [True, True]
