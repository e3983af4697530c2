import pytest

import headwater
from headwater import BuildError


@pytest.fixture
def connection(database, file):
    def define(rule):
        text = f"{{kind: connection, name: db, url: '{database.url}', letter_case: {rule}}}"
        headwater.apply(file("c.yaml", text), deploy=True)

    return define


@pytest.mark.parametrize(("rule", "spelt"), [("keep", str), ("lower", str.lower), ("upper", str.upper)])
def test_a_new_table_follows_the_rule_and_is_found_again(database, connection, csv, rule, spelt, tmp_path):
    connection(rule)

    for city in ("Graz", "Linz"):
        headwater.copy(csv(f"SıraNo,Città\n1,{city}\n"), "db", to="YazıStraße", mode="upsert", key="SıraNo")

    assert database.tables() == {spelt("YazıStraße")}
    headwater.copy("db", "back.csv", table="YazıStraße")
    assert (tmp_path / "back.csv").read_text() == spelt("SıraNo,Città") + "\n1,Linz\n"


def test_a_table_that_exists_keeps_its_names(database, connection, csv):
    database.execute("CREATE TABLE orders (id int)")
    connection("upper")

    headwater.copy(csv("Id\n1\n"), "db", to="Orders")

    assert (database.tables(), database.rows("orders")) == ({"orders"}, [(1,)])


def test_columns_that_the_rule_would_merge_are_refused(database, connection, file):
    connection("lower")

    with pytest.raises(BuildError, match='"id" and "ID" would both go into "id"'):
        headwater.copy(file("rows.jsonl", '{"id": 1, "ID": 2}'), "db")
