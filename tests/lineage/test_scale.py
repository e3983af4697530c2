"""Scripts that a recursive or path-by-path derivation would never finish."""

import pytest

from tests.lineage.notation import found, script, stated

pytestmark = pytest.mark.timeout(30)


def test_ctes_that_each_join_the_one_before_to_itself():
    steps = [
        f"c{i + 1} AS (SELECT l.k, l.x + r.x AS x FROM c{i} l JOIN c{i} r ON l.k = r.k)" for i in range(1000)
    ]
    lineage = script(f"CREATE TABLE o AS WITH c0 AS (FROM a), {', '.join(steps)} SELECT x FROM c1000")

    assert found(lineage) == stated("x: a.x TRANSFORMATION, a.k JOIN")


def test_a_thousand_union_branches():
    lineage = script("CREATE TABLE o AS " + " UNION ".join(f"SELECT v FROM s{i}" for i in range(1000)))

    assert found(lineage) == {f"v: s{i}.v {way}" for i in range(1000) for way in ("IDENTITY", "GROUP_BY")}


def test_two_thousand_columns_and_terms():
    names = tuple(f"c{i}" for i in range(2000))
    lineage = script(
        f"CREATE TABLE o AS SELECT *, {' + '.join(names)} AS v FROM wide", schemas={"wide": names}
    )

    assert found(lineage) == {f"{c}: wide.{c} IDENTITY" for c in names} | {
        f"v: wide.{c} TRANSFORMATION" for c in names
    }
