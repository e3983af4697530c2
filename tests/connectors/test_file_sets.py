"""Many files as one source, only the new ones, and one target as many files."""

import base64
import gzip
import json
import os
import random
import resource
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headwater import DirtyLimitExceeded, HeadwaterError, copy, dirty_rows, run
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.files import file_set, new_files, parts
from headwater.connectors.files.csv_writing import CsvSink
from headwater.connectors.registry import connect
from headwater.connectors.storage import publishing
from headwater.spec.definitions import defined_connection
from headwater.spec.endpoints import Source
from tests.connectors.contract import Contract, Place
from tests.storage.sites import last_log


@pytest.fixture(autouse=True)
def no_wait(monkeypatch):
    monkeypatch.setattr(Cancellation, "sleep", lambda *_: None)


def read(pattern, **source):
    copy(pattern, "out.parquet", mode="replace", source_options=source)
    return pq.read_table("out.parquet")


@contextmanager
def opened(path, **fields):
    connector = connect(defined_connection("here", type="files", root=str(Path.cwd())))
    with connector.open_source(Source(connection="here", path=path, **fields), Cancellation()) as reader:
        yield reader


@contextmanager
def few_descriptors(spare):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len(list(Path("/dev/fd").iterdir())) + spare, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_columns_are_matched_by_name_and_the_file_is_a_column(file):
    file("data/2025/a.csv", "id,name\n1,x\n")
    file("data/2026/a.csv.gz", gzip.compress(b"NAME;Id;extra\ny;2;e\n"))
    file("data/2026/b.jsonl", '{"id": 3}\n')
    file("data/2026/empty.csv", "")
    file("data/2026/mark.csv", "\ufeff\r\n")
    file("data/2026/only header.csv", "id,name\n")
    file("data/2026/.hidden.csv", "id\n9\n")

    assert read("data/20*/*", file_column="file").to_pydict() == {
        "id": [1, 2, 3],
        "name": ["x", "y", None],
        "extra": [None, "e", None],
        "file": ["2025/a.csv", "2026/a.csv.gz", "2026/b.jsonl"],
    }
    with opened("data/**") as reader:
        reader.describe({})
        assert reader.detected[:2] == ["4 files", "2 empty, such as 2026/empty.csv"]
        assert 'no column "extra" in 2025/a.csv and 2 more' in reader.detected


def test_chosen_columns_come_from_files_that_lack_them_too(file):
    file("d/a.csv", "id,ID,x\n1,2,3\n")
    file("d/b.csv", "ID\n4\n")

    assert read("d/*.csv", columns=["x", "id"]).to_pylist() == [{"x": 3, "id": 1}, {"x": None, "id": None}]
    assert read("d/b.csv", file_column="f", columns=["f"]).to_pylist() == [{"f": "b.csv"}]


@pytest.mark.parametrize(
    ("cells", "type", "values"),
    [
        (["4", "004"], "string", ["4", "004"]),
        (["4", "4.6", "0.25"], "decimal128(15, 2)", [Decimal(4), Decimal("4.6"), Decimal("0.25")]),
        (["1.50", "2.5", "x"], "string", ["1.50", "2.5", "x"]),
        (["123456789012345", "0.5"], "decimal128(38, 1)", [Decimal(123456789012345), Decimal("0.5")]),
        (["4", "0.1", "1.5e+3"], "double", [4, 0.1, 1500]),
        (["9007199254740993", "1.5e+3"], "string", ["9007199254740993", "1.5e+3"]),
        (["", "4"], "int64", [None, 4]),
        (["TRUE", "1"], "string", ["TRUE", "1"]),
        (
            ["2026-01-31", "2026-01-31 08:00"],
            "timestamp[us]",
            [datetime(2026, 1, 31), datetime(2026, 1, 31, 8)],
        ),
        (["2026-01-31 08:00Z", "2026-01-31 08:00"], "string", ["2026-01-31 08:00Z", "2026-01-31 08:00"]),
    ],
)
def test_a_type_is_judged_over_all_files(file, cells, type, values):
    for number, cell in enumerate(cells):
        file(f"d/{number}.csv", f"k,v\n{number},{cell}\n")

    column = read("d/*.csv")["v"]

    assert (str(column.type), column.to_pylist()) == (type, values)


def test_typed_files_are_converted_without_changing_a_value(tmp_path):
    first = {"a": pa.array([1], pa.int8()), "b": [-1], "c": [2**53 + 1], "d": [date(2026, 1, 2)], "e": [None]}
    second = {"a": [2**40], "b": pa.array([2**64 - 1], pa.uint64()), "c": [0.5], "d": ["soon"], "e": [7]}
    pq.write_table(pa.table(first), "p1.parquet")
    pq.write_table(pa.table(second), "p2.parquet")

    assert read("p?.parquet").to_pydict() == {
        "a": [1, 2**40],
        "b": [-1, 2**64 - 1],
        "c": ["9007199254740993", "0.5"],
        "d": ["2026-01-02", "soon"],
        "e": [None, 7],
    }


def test_rows_read_the_same_however_they_are_spread_over_files(file):
    randomly = random.Random(3)
    pools = [["4", "-17"], ["4.6", "0.125"], ["004", "word"], ["2026-01-31"], ["2026-01-31 08:00:00"], [""]]
    for attempt in range(6):
        columns = [[cell for pool in randomly.sample(pools, 2) for cell in pool] for _ in range(6)]
        rows = [
            {"k": str(k)} | {f"c{n}": randomly.choice(c) for n, c in enumerate(columns)} for k in range(6)
        ]

        def text(some, names):
            return "".join(",".join(row[n] for n in names) + "\n" for row in [{n: n for n in names}, *some])

        for number in range(3):
            file(f"{attempt}/{number}.csv", text(rows[2 * number :][:2], randomly.sample(list(rows[0]), 7)))
        whole = read(file("whole.csv", text(rows, list(rows[0]))))

        assert read(f"{attempt}/*.csv").select(whole.column_names) == whole


def test_dirty_rows_name_their_file_and_line(file, sqlite):
    sqlite.execute("CREATE TABLE t (id integer, n integer)")
    file("d/a.csv", "id,n\n1,1\n")
    file("d/b.csv", "n,id\n2,2\n3,3,3\nmany,4\n5,5\n")
    pq.write_table(pa.table({"id": [6, 7], "n": ["6", "few"]}), "d/c.parquet")

    record = copy("d/*", sqlite.url, to="t", max_dirty=3, batch_rows=1)

    places = [row["place"] for row in dirty_rows(record.run_id)]
    assert places == ["b.csv, line 3", "b.csv, line 4", "c.parquet, row 2"]
    assert sqlite.rows("t") == [(1, 1), (2, 2), (5, 5), (6, 6)]


@pytest.mark.parametrize(
    ("pattern", "options", "message"),
    [
        ("d/*.tsv", {}, r"no file matches .*d/\*.tsv"),
        ("d/*/a.csv", {"file_column": "ID"}, 'already have a column "ID"'),
        ("d/1/*.csv", {}, 'b.csv has no column in common with the files before it: it starts with "x"'),
        ("d/*/c.jsonl", {}, "^2/c.jsonl, line 1"),
        ("d/*/../../../*.csv", {}, "outside the root"),
        ("d/1/a.csv", {"if_changed": "skip"}, "if_changed goes with only_new"),
    ],
)
def test_a_set_that_cannot_be_read_names_the_cause(file, pattern, options, message):
    file("d/1/a.csv", "id\n1\n")
    file("d/1/b.csv", "x\n1\n")
    file("d/2/c.jsonl", "{\n")

    with pytest.raises(HeadwaterError, match=message):
        read(pattern, **options)


def test_a_pattern_needs_a_targets_name_and_stays_in_its_root(file, sqlite):
    file("d/a.csv", "id\n1\n")

    with pytest.raises(HeadwaterError, match="is a pattern, so name the target with --to"):
        copy("d/*.csv", sqlite.url)
    with pytest.raises(HeadwaterError, match="outside the root"), opened("../*.csv"):
        pass


def test_a_file_that_changes_while_it_is_read_stops_the_load(file):
    file("d/a.csv", "id\n1\n")

    with opened("d/*.csv") as reader:
        file("d/a.csv", "id\n1\n2\n")
        with pytest.raises(HeadwaterError, match=r"a.csv changed while it was being read"):
            reader.describe({})


def test_there_can_be_more_files_than_descriptors(file, sqlite, monkeypatch):
    monkeypatch.setattr(file_set, "_KEPT_OPEN", 5)
    for number in range(60):
        file(f"d/{number}.csv.gz", gzip.compress(f"n\n{number}\n".encode()))
        file(f"d/{number}.csv", f"n\n{number}\n")

    with few_descriptors(40):
        copy("d/*", sqlite.url, to="t")

    assert sqlite.query("SELECT count(*), sum(n) FROM t") == [(120, 3540)]


@pytest.mark.parametrize("options", [{}, {"max_rows": 5}])
def test_a_copy_does_not_read_its_own_output(file, options):
    file("d/a.csv", "n\n1\n")
    copy("d/*.csv", "d/all.csv", mode="replace", target_options=options)

    with pytest.raises(HeadwaterError, match=r"also finds all.*csv, which is the target's own"):
        copy("d/*.csv", "d/all.csv", mode="replace", target_options=options)

    assert [path.read_text() for path in Path("d").glob("all*")] == ["n\n1\n"]


def test_a_dataflow_that_reads_its_own_output_is_warned(file, workflow, sqlite):
    file("d/all.csv", "n\n1\n")
    steps = """
    steps:
      - name: flow
        type: dataflow
        nodes:
          - {name: old, type: read, source: {connection: here, path: d/*.csv}}
          - {name: out, type: write, input: old, target: {connection: here, path: d/all.csv, mode: replace}}
    """
    run(workflow(sqlite, steps))

    assert "also finds all.csv" in last_log()


class TestOnlyNew:
    @pytest.fixture
    def load(self, sqlite, tmp_path):
        (tmp_path / "d").mkdir()

        def load(**source):
            copy("d/*.csv", sqlite.url, to="t", source_options={"only_new": True, **source})
            return [n for (n,) in sqlite.rows("t")] if "t" in sqlite.tables() else None

        return load

    def test_each_file_loads_once_whatever_its_name_and_time(self, file, load):
        assert load() is None
        loaded = file("d/m.csv", "n\n1\n")
        assert load() == load() == [1]
        os.utime(file("d/a.csv", "n\n2\n"), (0, 0))
        os.utime(loaded, (5, 5))
        assert load() == [1, 2]
        loaded.rename("away")
        file("d/z.csv", "n\n3\n")
        assert load() == [1, 2, 3]
        Path("away").rename(loaded)
        assert load() == [1, 2, 3]

    def test_a_failed_load_leaves_its_files_new_and_a_dropped_table_starts_again(self, file, load, sqlite):
        file("d/a.csv", "n\n1\n")
        load()
        file("d/b.csv", "n\n2\n")
        file("d/c.csv", "n\nmany\n")
        with pytest.raises(DirtyLimitExceeded, match=r"c.csv, line 2"):
            load()
        file("d/c.csv", "n\n3\n")
        assert load() == [1, 2, 3]
        sqlite.execute("DROP TABLE t")
        assert load() == [1, 2, 3]

    def test_a_file_without_rows_is_loaded_when_it_gets_some(self, file, load):
        file("d/a.csv", "")
        file("d/b.csv", "n\n")
        file("d/c.csv", "n\n1\n")
        assert load() == load() == [1]
        file("d/a.csv", "n\n2\n")
        file("d/b.csv", "n\n3\n")
        assert load() == [1, 2, 3]

    def test_a_loaded_file_that_changes_stops_the_load_unless_told_otherwise(self, file, load):
        file("d/a.csv", "n\n1\n")
        load()
        file("d/a.csv", "n\n1\n2\n")
        file("d/b.csv", "n\n3\n")
        with pytest.raises(HeadwaterError, match=r"a.csv changed after being loaded.* if_changed"):
            load()
        assert load(if_changed="skip") == load() == [1, 3]
        file("d/a.csv", "n\n40\n")
        assert load(if_changed="load") == load() == [1, 3, 40]

    def test_a_file_that_is_being_written_waits_for_the_next_run(self, file, load, monkeypatch):
        file("d/a.csv", "n\n1\n")
        file("d/b.csv", "n\n2")
        with monkeypatch.context() as patch:
            patch.setattr(Cancellation, "sleep", lambda *_: file("d/b.csv", "n\n20\n"))
            assert load(quiet_seconds=600) == [1]
        assert load() == [1, 20]

    def test_the_log_says_why_nothing_is_new(self, file, load):
        load()
        assert "no file matches" in last_log()
        file("d/a.csv", "n\n1\n")
        load()
        file("d/a.csv", "n\n20\n")
        load(if_changed="skip")
        assert "a.csv changed, and passed over" in last_log()

    def test_each_sheet_of_a_workbook_keeps_its_own_place(self, file):
        def add(**sheet):
            copy("d/*.csv", "w.xlsx", source_options={"only_new": True}, target_options=sheet)
            return read("w.xlsx", **sheet)["n"].to_pylist()

        def replace(sheet):
            copy("d/a.csv", "w.xlsx", mode="replace", target_options={"sheet": sheet})

        file("d/a.csv", "n\n1\n")
        add()
        replace("Summary")
        file("d/b.csv", "n\n2\n")
        assert add(sheet="Sheet1") == add(sheet="Again") == [1, 2]
        replace("again")
        with pytest.raises(HeadwaterError, match="rows were replaced"):
            add(sheet="Again")
        copy("d/a.csv", "other.xlsx")
        Path("other.xlsx").replace("w.xlsx")
        assert add(sheet="Again") == [1, 2]

    def test_a_step_that_has_no_target_refuses_it(self, file, workflow, sqlite):
        file("a.csv", "n\n1\n")
        steps = """
        steps:
          - {name: a, type: assign, source: {connection: here, path: a.csv, only_new: true}, set: {n: {column: n}}}
        """
        with pytest.raises(HeadwaterError, match="only_new needs a target"):
            run(workflow(sqlite, steps))

    def test_the_position_is_bounded(self, file, load, sqlite, monkeypatch):
        monkeypatch.setattr(new_files, "MAX_FILES", 2)
        file("d/stays.csv", "n\n0\n")
        for number in (1, 2, 3):
            passing = file(f"d/{number}.csv", f"n\n{number}\n")
            assert load() == list(range(number + 1))
            passing.unlink()
        ((state,),) = sqlite.query("SELECT state FROM _headwater_state")
        assert len(base64.b64decode(json.loads(state)["files"])) == 2 * 24
        file("d/x.csv", "n\n8\n")
        file("d/y.csv", "n\n9\n")
        with pytest.raises(HeadwaterError, match=r"3 files match .* at most 2"):
            load()

    def test_a_step_and_a_dataflow_keep_their_own_place_in_each_target(self, file, workflow, database):
        steps = """
        steps:
          - name: plain
            type: copy
            source: {connection: here, path: in/*.csv.gz, only_new: true}
            target: {connection: db, table: copied}
          - name: flow
            type: dataflow
            nodes:
              - {name: new, type: read, source: {connection: here, path: in/*.csv.gz, only_new: true}}
              - {name: out, type: write, input: new, target: {connection: db, table: flowed}}
        """
        for n in (1, 1, 2, 2):
            file(f"in/{n}.csv.gz", gzip.compress(f"n\n{n}\n".encode(), mtime=0))
            run(workflow(database, steps))

        assert database.rows("copied") == database.rows("flowed") == [(1,), (2,)]

    def test_a_dataflow_that_fails_leaves_its_files_new(self, file, workflow, sqlite):
        steps = """
        steps:
          - name: flow
            type: dataflow
            nodes:
              - {name: new, type: read, source: {connection: here, path: in/*.csv, only_new: true}}
              - {name: out, type: write, input: new, target: {connection: db, table: t}}
        """
        sqlite.execute("CREATE TABLE t (n int UNIQUE); INSERT INTO t VALUES (2)")
        file("in/a.csv", "n\n1\n")
        run(workflow(sqlite, steps))
        file("in/b.csv", "n\n3\n2\n")
        with pytest.raises(DirtyLimitExceeded):
            run(workflow(sqlite, steps))
        sqlite.execute("DELETE FROM t WHERE n = 2")
        run(workflow(sqlite, steps))

        assert sqlite.rows("t") == [(1,), (2,), (3,)]
        with pytest.raises(HeadwaterError, match="mode replace would drop the earlier rows"):
            run(workflow(sqlite, steps.replace("table: t", "table: t, mode: replace")))

    def test_a_dataflow_gives_new_files_to_numbered_files(self, file, workflow, sqlite):
        steps = """
        steps:
          - name: flow
            type: dataflow
            nodes:
              - {name: new, type: read, source: {connection: here, path: in/*.csv, only_new: true, file_column: f}}
              - {name: out, type: write, input: new, target: {connection: here, path: out/o.csv, max_rows: 5}}
        """
        for name in "aab":
            file(f"in/{name}.csv", "n\n1\n")
            run(workflow(sqlite, steps))

        assert written() == {"o-00001.csv": "n,f\n1,a.csv\n", "o-00002.csv": "n,f\n1,b.csv\n"}


def written():
    return {path.name: path.read_text() for path in Path("out").glob("[!.]*")}


class TestSplitOutput:
    @pytest.fixture
    def put(self, csv):
        def put(*numbers, to="out/o.csv", **options):
            rows = csv("n\n" + "".join(f"{n}\n" for n in numbers))
            copy(rows, to, target_options={"max_rows": 2}, **options)

        Path("out").mkdir()
        return put

    def test_append_adds_parts_and_replace_removes_stale_ones(self, put, file):
        other = {file("out/o-20260101.csv", "mine").name: "mine"}
        put(1, 2, 3, batch_rows=3)
        put()
        put(4, 5, batch_rows=1)
        assert written() == other | {
            "o-00001.csv": "n\n1\n2\n",
            "o-00002.csv": "n\n3\n",
            "o-00003.csv": "n\n4\n5\n",
        }
        put(6, mode="replace")
        assert written() == other | {"o-00001.csv": "n\n6\n"}
        put(mode="replace")
        assert written() == other | {"o-00001.csv": "n\n"}
        assert len(list(Path("out").iterdir())) == 2

    @pytest.mark.parametrize("name", ["o.parquet", "o.jsonl.gz", "o.csv.zip"])
    def test_parts_read_back_by_a_pattern(self, put, name):
        put(1, 2, 3, to=f"out/{name}")

        assert read("out/o-*", file_column="f").to_pydict() == {
            "n": [1, 2, 3],
            "f": [f"o-0000{n}{name[1:]}" + f"/o-0000{n}.csv" * name.endswith("zip") for n in (1, 1, 2)],
        }

    def test_nothing_is_published_until_all_is_written(self, put, monkeypatch):
        put(1)
        monkeypatch.setattr(parts, "MAX_PARTS", 2)

        with pytest.raises(HeadwaterError, match="at most 2 files; raise max_rows"):
            put(1, 2, 3, 4, 5, mode="replace", to="out/o-*.csv")

        assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"o-00001.csv": "n\n1\n"}

    def test_there_can_be_more_parts_than_the_soft_limit_on_descriptors(self, put):
        with few_descriptors(30):
            put(*range(100))

        assert len(written()) == 50

    @pytest.mark.parametrize("fault", [HeadwaterError("the disk is full"), RuntimeError("as if killed")])
    def test_a_load_that_ends_between_two_parts_repeats_no_row(self, put, monkeypatch, fault):
        def publish(draft, *arguments, **options):
            if "00003" in draft.file.name:
                raise fault
            real(draft, *arguments, **options)

        real, cursor = publishing.Draft.publish, {"cursor": "n"}
        Path("in.csv").write_text("n\n1\n")

        def load(**options):
            copy("in.csv", "out/o.csv", target_options={"max_rows": 1}, **options)

        load(**cursor)
        Path("in.csv").write_text("n\n1\n2\n3\n")
        with monkeypatch.context() as patch, pytest.raises(Exception, match=str(fault)):  # noqa: PT012
            patch.setattr(publishing.Draft, "publish", publish)
            load(**cursor)
        assert len(written()) == (1 if isinstance(fault, HeadwaterError) else 2)
        load(**cursor)
        assert read("out/o-*.csv")["n"].to_pylist() == [1, 2, 3]

        with monkeypatch.context() as patch, pytest.raises(Exception, match=str(fault)):  # noqa: PT012
            patch.setattr(publishing.Draft, "publish", publish)
            load(mode="replace")
        with pytest.raises(HeadwaterError, match="old and new files are mixed; replace them again"):
            load()

    def test_a_load_that_another_writer_overtook_touches_none_of_its_files(self, put, file, monkeypatch):
        def commit(writer, checkpoints):
            file("out/o-00001.csv", "theirs")
            real(writer, checkpoints)

        real = parts.PartsWriter.commit
        monkeypatch.setattr(parts.PartsWriter, "commit", commit)

        with pytest.raises(HeadwaterError, match="changed by someone else"):
            put(1, 2, 3)

        assert [path.read_text() for path in Path("out").iterdir()] == ["theirs"]

    def test_a_star_needs_max_rows(self, csv):
        with pytest.raises(HeadwaterError, match="for the numbers of max_rows"):
            copy(csv("n\n1\n"), "o-*.csv")


@pytest.mark.parametrize("name", ["o.csv", "o.csv.gz", "o.zip"])
def test_a_sink_that_keeps_a_part_of_its_file_is_shown_the_one_it_replaces(csv, monkeypatch, name):
    shown = []

    class Keeping(CsvSink):
        def replacing(self, old):
            shown.append(old.read_text())

    monkeypatch.setattr("headwater.connectors.files.csv_writing.CsvSink", Keeping)

    for n, mode in enumerate(["replace", "append", "replace"]):
        copy(csv(f"n\n{n}\n"), name, mode=mode)

    assert shown == ["n\n0\n1\n"]


class TestPackedParts(Contract):
    @pytest.fixture
    def place(self, tmp_path):
        class Parts(Place):
            def run(self, local, step, **options):
                for end in [step, *step.get("nodes", ())]:
                    if end.get("target", {}).get("connection") == "there":
                        end["target"]["max_rows"] = 4000 if "prices" in end["target"]["path"] else 3
                return super().run(local, step, **options)

        return Parts(
            {"type": "files", "root": str(tmp_path)},
            lambda name: {"path": f"{name}-*.parquet.gz"},
            lambda name: ("file", str(tmp_path / f"{name}-*.parquet.gz")),
            modes=("append", "replace"),
        )
