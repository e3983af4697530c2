import json
import socket

import pytest

import headwater
from headwater import DefinitionError, DirtyLimitExceeded
from headwater.cli.layout import json_text
from headwater.control.access.actors import local_actor
from headwater.control.runs import history
from headwater.control.workspace import open_workspace

pytestmark = pytest.mark.usefixtures("store")


def test_a_record_reads_back_as_it_was_returned(sqlite, csv):
    runs = [headwater.copy(csv("a,b\n1,x\n"), sqlite.url, to="t") for _ in range(3)]

    with open_workspace() as workspace:
        for run in runs:
            shown = json.loads(json_text(history.show_run(workspace, local_actor(), run.run_id[:10])))
            assert shown == run.to_json() | dict.fromkeys(["resource", "triggered_by", "retried_by"]) | {
                "host": socket.gethostname(),
                "is_settled": True,
                "may_stop": True,
                "may_retry": False,
                "may_see_dirty_rows": True,
            }
        assert history.show_run(workspace, local_actor(), "latest").run_id == runs[-1].run_id
        for start in ("%", "\0", "\udcff", runs[0].run_id + "0"):
            with pytest.raises(DefinitionError, match="no run"):
                history.show_run(workspace, local_actor(), start)


def test_dirty_rows_and_errors_are_kept_whatever_they_hold(sqlite, file):
    sqlite.execute("CREATE TABLE t (n integer, f real)")
    rows = file("rows.jsonl", r'{"n": "a\u0000b 名", "f": 1e999}')

    with pytest.raises(DirtyLimitExceeded) as raised:
        headwater.copy(rows, sqlite.url, to="t")

    (dirty,) = headwater.dirty_rows(raised.value.run_id)
    assert dirty["values"]["n"] == "a\0b 名"
    with open_workspace() as workspace:
        assert "名" in history.show_run(workspace, local_actor(), "latest").error
