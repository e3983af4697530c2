"""A caller must not find out a masked column by trying values."""

import pytest

from headwater.engine.apis.masks import faults_of_masks
from headwater.spec.definitions import define
from headwater.sql.dialects import POSTGRES


def api(source, **mask):
    source = {"connection": "db"} | ({"query": source} if isinstance(source, str) else source)
    fields = {"parameters": {"p": {"type": "text"}}, "fields": {"Phone": {"mask": {"keep_last": 2, **mask}}}}
    return {"kind": "api", "name": "people", "path": "people", "source": source, **fields}


def filtered(column, operator):
    return {"table": "t", "filters": [{"column": column, "operator": operator, "value": "${p}"}]}


def faults(document):
    return [path for path, _ in faults_of_masks(define(document).resource, POSTGRES)]


@pytest.mark.parametrize(
    "source",
    [
        *(filtered("phone", operator) for operator in ("=", ">", "in", "contains", "starts_with")),
        "SELECT * FROM t WHERE id > 0 [[AND t.PHONE LIKE '%${p}%']]",
        "SELECT mobile AS phone FROM t WHERE NOT (id = 1 OR substr(mobile, 1, 3) = ${p})",
        "WITH a AS (SELECT phone, lower(phone) AS low FROM t) SELECT phone FROM a WHERE low < ${p}",
        "SELECT phone FROM t UNION ALL SELECT fax FROM u WHERE fax = ${p}",
        "SELECT phone FROM t WHERE phone IN (SELECT ${p})",
        "SELECT phone, phone > ${p} AS is_later FROM t",
        "SELECT phone FROM t ORDER BY phone > ${p}",
    ],
)
def test_a_parameter_that_meets_the_column_is_refused_unless_its_author_allows_it(source):
    assert faults(api(source)) == [("fields", "Phone", "mask")]
    assert faults(api(source, filterable=True)) == []


@pytest.mark.parametrize(
    "source",
    [
        filtered("city", "contains"),
        "SELECT phone FROM t WHERE phone LIKE '1%' AND city = ${p} ORDER BY phone",
        "SELECT phone FROM t WHERE id IN (SELECT person FROM orders WHERE city = ${p})",
    ],
)
def test_other_conditions_are_free(source):
    assert faults(api(source)) == []


def test_publishing_says_what_to_do(admin, sqlite):
    sqlite.execute("CREATE TABLE t (phone text)")
    admin.apply(f'{{kind: connection, name: db, url: "{sqlite.url}"}}')

    refusal = admin.refused(
        "POST /apply", definitions=[{"document": api(filtered("phone", "="))}], deploy=True
    )

    assert refusal.endswith("take that condition out, or give the mask filterable: true")
