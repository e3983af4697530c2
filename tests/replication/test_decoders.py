"""What real servers sent, with bytes changed at random, is decoded or refused: it never crashes or hangs."""

import os
import random
import struct
import zlib

import numpy as np
import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.changes.sources import Undecodable
from headwater.connectors.mysql.capture.charsets import Charsets
from headwater.connectors.mysql.capture.dump import Dump
from headwater.connectors.mysql.capture.events import Events, RowEvent, landmark_of
from headwater.connectors.mysql.capture.fields import decoding
from headwater.connectors.mysql.capture.positions import Gtids
from headwater.connectors.mysql.capture.rows import decode
from headwater.connectors.mysql.capture.statements import effects_of
from headwater.connectors.mysql.capture.table_maps import Unsupported, layout_of
from headwater.connectors.mysql.client import open_client
from headwater.connectors.postgres.capture import pgoutput
from headwater.connectors.postgres.capture.walsender import WalSender
from tests.connectors import every_type
from tests.databases import MYSQLS, on

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 400))


def recorded(hub, sqlite, monkeypatch, reader):
    source, gather, sent = hub.source, reader.gather, []
    every_type.fill(source, "t")
    source.execute(
        "ALTER TABLE t ADD e enum('a', 'b') DEFAULT 'b'"
        if source.is_mysql
        else "ALTER TABLE t REPLICA IDENTITY FULL"
    )
    rig = hub.replicate(sqlite).sync()
    source.execute("INSERT INTO t SELECT * FROM t; UPDATE t SET id = id + 1; DELETE FROM t; TRUNCATE t")
    monkeypatch.setattr(
        reader, "gather", lambda self: sent.extend(map(bytes, found := gather(self))) or found
    )
    rig.sync()
    return sent


def damaged(chance, data):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 3])):
        at = chance.randrange(len(data))
        data[at : at + chance.choice([1, 1, 1, 0, 4])] = chance.choice(
            [b"\xff", b"\0", b"\x7f", chance.randbytes(1)]
        )
    return bytes(data[: chance.choice([None] * 9 + [chance.randrange(1, len(data) + 1)])])


@on("postgresql", fixture="source")
def test_pgoutput(hub, sqlite, monkeypatch):
    sent, chance, refused = recorded(hub, sqlite, monkeypatch, WalSender), random.Random(1), 0
    shape = hub.changes().find("t")[0].shape
    for _ in range(ROUNDS):
        at = chance.randrange(len(sent))
        try:
            messages = pgoutput.Messages([*sent[:at], damaged(chance, sent[at]), *sent[at + 1 :]])
            for number in np.flatnonzero(messages.tags == pgoutput.RELATION):
                messages.relation(number)
            for number in np.flatnonzero(messages.tags == pgoutput.TRUNCATE):
                messages.truncated(number)
            messages.rows(np.flatnonzero(np.isin(messages.tags, list(b"IUD"))), shape).rows.validate(
                full=True
            )
        except Undecodable:
            refused += 1

    assert ROUNDS / 20 < refused < ROUNDS


@on(*MYSQLS, fixture="source")
def test_the_binary_log(hub, sqlite, monkeypatch):
    sent, chance, refused = recorded(hub, sqlite, monkeypatch, Dump), random.Random(1), 0
    start = {"file": None, "byte": 0, "gtids": None, "server": 1}
    events = Events(start)
    with pytest.raises(Undecodable, match="checksum"):
        events.take(event[:-9] + bytes([event[-9] ^ (event[4] == 19)]) + event[-8:] for event in sent)
    with open_client(hub.connection, Cancellation()) as client:
        charsets, weights = Charsets(client), [min(len(event), 300) for event in sent]
        for _ in range(ROUNDS):
            (at,), events = chance.choices(range(len(sent)), weights), Events(start)
            body = damaged(chance, sent[at][:-4]).ljust(19, b"\0")
            body = body[:9] + (len(body) + 4).to_bytes(4, "little") + body[13:]
            try:
                events.take([*sent[:at], body + zlib.crc32(body).to_bytes(4, "little"), *sent[at + 1 :]])
                items = [item for done in events.done for item in done.items if isinstance(item, RowEvent)]
                for table_map in {item.table_map for item in items}:
                    with decoding("a map"):
                        layout = layout_of(table_map, charsets, (), mariadb=client.is_mariadb)
                    decode([item for item in items if item.table_map == table_map], layout, charsets)[
                        0
                    ].validate(full=True)
            except (Undecodable, Unsupported):
                refused += 1

    assert ROUNDS / 20 < refused < ROUNDS


def notes(sql):
    return [
        note[1:5]
        for found in effects_of(sql, "db").altered.values()
        for note in found
        if note.kind != "modified"
    ]


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        (
            "ADD COLUMN `a``b` INT(11) NOT NULL DEFAULT '-5' COMMENT 'x, DROP y' AFTER id",
            [("added", "a`b", "-5", True)],
        ),
        (
            "add (a decimal(5,2) default 1.50, b char(2) not null), ADD INDEX (a), DROP KEY k",
            [("added", "a", "1.50", True), ("added", "b", "", True)],
        ),
        (
            "ADD a datetime DEFAULT CURRENT_TIMESTAMP, ADD b int AS (id), ADD c int DEFAULT (1 + id)",
            [("added", name, None, False) for name in "abc"],
        ),
        (
            "ADD a text, ALGORITHM = INSTANT, ALTER b SET DEFAULT 1, ALTER c DROP DEFAULT",
            [("added", "a", None, True)],
        ),
        (
            "/*!80000 DROP a, */ DROP COLUMN IF EXISTS `key`, DROP PRIMARY KEY -- DROP z",
            [("dropped", "a", None, True), ("dropped", "key", None, True)],
        ),
        ("CHANGE a a bigint, RENAME INDEX i TO j, RENAME COLUMN b TO c", [("renamed", "b", "c", True)]),
    ],
)
def test_what_an_alter_does_to_columns(clauses, expected):
    assert notes(f"/* app */ ALTER TABLE `db` . t {clauses}") == expected


def test_statements_that_name_tables():
    assert effects_of("RENAME TABLE a TO other.b, `c` TO a", "db").renamed == [
        (("db", "a"), ("other", "b")),
        (("db", "c"), ("db", "a")),
    ]
    assert effects_of("ALTER TABLE a RENAME b", "db").renamed == [(("db", "a"), ("db", "b"))]
    assert list(effects_of("DROP TABLE IF EXISTS `a`,x.b /* generated by server */", "db").replaced) == [
        ("db", "a"),
        ("x", "b"),
    ]
    assert list(effects_of("ALTER TABLE a EXCHANGE PARTITION p WITH TABLE b", "db").replaced) == [
        ("db", "a"),
        ("db", "b"),
    ]
    assert effects_of("DROP /*!40005 TEMPORARY */ TABLE a", "db").replaced == {}
    assert effects_of("truncate a", "db").truncated == [("db", "a")]


def test_any_words_are_read_to_their_end():
    chance = random.Random(2)
    words = "ALTER TABLE t ADD DROP COLUMN RENAME TO ( ) , . DEFAULT int CHANGE 'x ` \" /*! */ PARTITION SET STATEMENT AS".split()

    for _ in range(ROUNDS * 5):
        sql = chance.choice(["ALTER TABLE t ", "RENAME TABLE ", ""]) + " ".join(
            chance.choices(words, k=chance.randrange(9))
        )
        assert len(notes(sql)) <= 9


def test_sets_of_gtids():
    server = "3e11fa47-71ca-11e1-9e33-c80aa9429562"
    gtids = Gtids(f"{server.upper()}:1-3:7,\n")
    for number in (5, 4, 8):
        gtids.add(bytes.fromhex(server.replace("-", "")), number, number)

    assert str(gtids) == f"{server}:1-5:7-8"
    assert (gtids.holds(Gtids(f"{server}:2-4:8")), gtids.holds(Gtids(f"{server}:5-7"))) == (True, False)
    assert (Gtids("0-1-9,1-1-2").holds(Gtids("0-2-9")), Gtids("0-1-9").holds(Gtids("1-1-1"))) == (True, False)


def test_an_event_that_does_not_say_where_it_ends_is_passed_by_its_size():
    """As MariaDB writes those inside a transaction, from 11.4 on."""
    table_map = struct.pack("<IBIIIH", 1_800_000_000, 19, 1, 60, 0, 0).ljust(60, b"\0")

    assert landmark_of(table_map, 1000).end == 1060
