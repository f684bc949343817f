"""The soak's checks fail on a bare MinIO that is made to misbehave. Its rounds are dealt and summed."""

import itertools

import pytest
from botocore.exceptions import FlexibleChecksumError

from tests.driver import s3_client
from tests.lab.load import BUCKET
from tests.minio_server import free_port, running_minio
from tests.soak import impostor, tally
from tests.soak.client import Client
from tests.soak.impostor import PREFIX, Door, Impostor
from tests.soak.run import Settings, chosen_cards
from tests.soak.test_faults import HOSTS


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    """The keys of two that know nothing of each other."""

    def keys_of(server):
        (server.folder / "ca.crt").write_text(server.access.trust)
        keys = {"access_key": server.access.keys.access_key, "secret_key": server.access.keys.secret_key}
        keys |= {"endpoint": server.endpoint.url, "region": "us-east-1", "port": server.endpoint.port}
        keys["ca_bundle"] = str(server.folder / "ca.crt")
        s3_client(keys).create_bucket(Bucket=BUCKET)
        return keys

    with (
        running_minio(tmp_path_factory.mktemp("one")) as one,
        running_minio(tmp_path_factory.mktemp("other")) as other,
    ):
        yield keys_of(one), keys_of(other)


@pytest.fixture
def s3(servers):
    return s3_client(servers[0])


def client_of(s3):
    return Client("acme", [s3], patience=1)


def dead_end(keys):
    return s3_client(keys, f"https://127.0.0.1:{free_port()}")


def test_a_sound_server_passes(s3):
    client = client_of(s3)
    assert all(client.write() for _ in range(20))
    figures = client.read_back([s3], everything=True)
    assert figures.pop("overwrites") > 0 and figures == {"acknowledged": 20}


@pytest.mark.parametrize("harm", ["deleted", "older", "changed"])
def test_a_harmed_object_is_lost_once(s3, harm):
    client, where = client_of(s3), {"Bucket": BUCKET, "Key": harm}
    client.write(harm)
    first = s3.get_object(**where)["Body"].read()
    client.write(harm)
    if harm == "deleted":
        s3.delete_object(**where)
    else:
        s3.put_object(**where, Body=first if harm == "older" else b"2\nother")
    assert client.read_back([s3]) == {"acknowledged": 2, "overwrites": 1, "wrong_answers": 1, "lost": 1}
    assert not client.read_back([s3], everything=True)


def test_a_wrong_answer_counts_though_another_node_answers_rightly(servers, s3, capsys):
    client = client_of(s3)
    client.write("on-one")
    client.ways = [s3, s3_client(servers[1])]
    for _ in range(10):
        client.read()
    assert +client.read_back([s3]) == {"acknowledged": 1, "wrong_answers": 1}
    assert f"{servers[1]['endpoint']}: NoSuchKey for on-one" in capsys.readouterr().out


def test_a_failed_checksum_is_a_wrong_answer(s3):
    def mismatch(**_):
        raise FlexibleChecksumError(error_msg="a mismatch")

    client = client_of(s3)
    client.write("garbled")
    s3.meta.events.register("after-call.s3.GetObject", mismatch)  # MinIO refuses to store a wrong one
    assert +client.read_back([s3]) == {"acknowledged": 1, "wrong_answers": 1, "lost": 1}


def test_an_overwrite_that_failed_allows_the_old_body(servers, s3):
    client = client_of(s3)
    client.write("unsure")
    client.ways = [dead_end(servers[0])]
    assert not client.write("unsure")
    assert +client.read_back([s3], everything=True) == {"acknowledged": 1}


@pytest.mark.parametrize(("healthy", "figure"), [(True, "lost"), (False, "unread")])
def test_silence_is_no_pass(servers, s3, healthy, figure):
    client = client_of(s3)
    client.write("silent")
    assert +client.read_back([dead_end(servers[0])], healthy=healthy) == {"acknowledged": 1, figure: 1}


def test_only_the_secret_is_wrong_with_the_impostors_requests(servers, s3):
    keys, door = servers[0], Door("127.0.0.1", servers[0]["port"])
    for form, status in ((impostor.upload, 200), (impostor.delete, 204)):
        assert door.status(form(door, keys | {"secret_key": "wrong"}, "key")) == 403
        assert door.status(form(door, keys, "key")) == status


def test_the_impostor_finds_out_a_bare_minio_by_its_answer_and_by_the_object(servers, s3):
    knocking = Impostor("acme", "key")
    knocking.know(servers[0])
    for _ in impostor.FORMS:
        knocking.knock(Door("127.0.0.1", servers[0]["port"]))
    stored = [each["Key"] for each in s3.list_objects_v2(Bucket=BUCKET, Prefix=PREFIX)["Contents"]]
    assert knocking.count(stored) == {"wrong_secrets_sent": 3, "wrong_secrets_accepted": 1}
    unanswered = f"{PREFIX}unanswered"
    assert knocking.count([*stored, unanswered]) == {"wrong_secrets_sent": 0, "wrong_secrets_accepted": 1}


def dealt(count, **variables):
    cards = itertools.islice(chosen_cards(HOSTS, Settings.read(variables)), count)
    return [(card.number, card.operation.__name__, card.tenant) for card in cards]


def test_a_pass_has_every_round_once_and_a_choice_keeps_their_numbers():
    pairs = [(each.__name__, tenant) for each, tenants in HOSTS.operations.items() for tenant in tenants]
    every = dealt(len(pairs))
    assert sorted(card[1:] for card in every) == sorted(pairs)
    assert every != dealt(len(pairs), SOAK_SEED="2")
    assert dealt(9, SOAK_ROUNDS="7 3") == [every[2], every[6]]
    wanted = [card for card in every if card[1] == "drain" or card[2] == "sized"]
    assert dealt(len(wanted), SOAK_OPERATIONS="drain *:sized") == wanted
    assert "drain" not in {card[1] for card in dealt(200, SOAK_OPERATIONS="!drain")}


@pytest.mark.parametrize("choice", ["drian", "drain:solo", "!*"])
def test_a_choice_of_nothing_is_refused(choice):
    with pytest.raises(ValueError, match="SOAK_OPERATIONS"):
        dealt(1, SOAK_OPERATIONS=choice)


def test_the_lines_of_several_runs_are_summed(tmp_path):
    for seed, platform, failed in (
        ("1", "Hosts", []),
        ("2", "Hosts", ["round 2/1: 1 lost"]),
        ("1", "Pods", []),
    ):
        played = tally.Tally()
        played.faults.update(power_cut=2, full_drive=1)
        played.rounds.update(["heal"])
        played.figures.update(acknowledged=600, lost=len(failed))
        played.append_to(tmp_path / seed, seed=seed, platform=platform, commit="c", seconds=60, failed=failed)
    assert set(tally.tables(tally.read(tmp_path / "1", tmp_path / "2")).splitlines()) >= {
        "| Figure | Hosts | Pods |",
        "| Seeds | 1, 2 | 1 |",
        "| Faults | 6 | 3 |",
        "| Failed rounds | 1 | 0 |",
        "| Acknowledged writes | 1,200 | 600 |",
        "| Objects lost | 1 | 0 |",
        "| Power cut | 4 | 2 |",
        "| Heal | 2 | 1 |",
        "- Hosts, round 2/1: 1 lost",
    }
