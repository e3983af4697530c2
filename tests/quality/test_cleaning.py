"""What each step makes of a value, in a dataflow."""

import hmac
import random
import re
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from headwater.errors import BuildError, DefinitionError, HeadwaterError
from headwater.spec.definitions import define
from headwater.spec.quality.cleaning import CLEANING_STEPS
from headwater.spec.quality.sharing import SharedRule
from tests.engine.dataflow.conftest import bench, literals  # noqa: F401
from tests.graph.outlined import defined, task

KEY = "a key of 密钥"
BLANKS = " \t\n\xa0\u3000\u200b"
ALPHABET = f"{BLANKS}aAbZéÉ019-'\\%张三丰，。１Ａｚ～😀"


def rule(*steps, **fields):
    return define({"kind": "cleaning_rule", "name": "rule", "steps": list(steps), **fields}).resource


def shared(**rules):
    return {("cleaning_rule", name): SharedRule(own, 3) for name, own in rules.items()}


@pytest.fixture
def clean(bench):  # noqa: F811
    def run(values, *steps):
        bench.table("t", pa.table({"v": pa.array(values, pa.string())}))
        node = "type: clean, rules: [{columns: [v], rule: rule}]"
        return [value for (value,) in bench(node, rules=shared(rule=rule(*steps, key=KEY)))]

    return run


def narrow(c):
    return " " if c == "\u3000" else chr(ord(c) - 0xFEE0) if "！" <= c <= "～" else c


def masked(text, first, last):
    hidden = len(text) - first - last
    return text[:first] + "*" * hidden + text[first + hidden :] if hidden > 0 else "*" * len(text)


def first_match(pattern, group, text, otherwise):
    return found[group] if (found := re.search(pattern, text)) else otherwise


READINGS = [
    ({"type": "trim"}, lambda t: t.strip(BLANKS)),
    ({"type": "trim", "side": "left"}, lambda t: t.lstrip(BLANKS)),
    ({"type": "trim", "side": "right"}, lambda t: t.rstrip(BLANKS)),
    ({"type": "trim", "side": "right", "characters": "张'0"}, lambda t: t.rstrip("张'0")),
    ({"type": "case", "to": "lower"}, str.lower),
    ({"type": "case", "to": "upper"}, str.upper),
    ({"type": "case", "to": "title"}, lambda t: re.sub("[^ -]+", lambda word: word[0].capitalize(), t)),
    ({"type": "half_width"}, lambda t: "".join(map(narrow, t))),
    ({"type": "replace", "old": "\\", "new": "'三"}, lambda t: t.replace("\\", "'三")),
    ({"type": "replace", "old": "%"}, lambda t: t.replace("%", "")),
    (
        {"type": "replace_pattern", "pattern": r"(\p{Han})(\d*)", "new": r"\2\\\1"},
        lambda t: re.sub("([一-龥])([0-9]*)", r"\2\\\1", t),
    ),
    (
        {"type": "extract", "pattern": "[a-z'](.)", "group": 1, "unfit": "keep"},
        lambda t: first_match("[a-z'](.)", 1, t, t),
    ),
    ({"type": "extract", "pattern": r"\D+", "unfit": "clear"}, lambda t: first_match("[^0-9]+", 0, t, None)),
    (
        {"type": "map", "values": {"a": "甲", "张": None, "": "'", "'": "a"}},
        lambda t: {"a": "甲", "张": None, "": "'", "'": "a"}.get(t, t),
    ),
    ({"type": "map", "values": {"A": "b", "": "c"}, "others": "clear"}, {"A": "b", "": "c"}.get),
    ({"type": "default", "value": "无 "}, lambda t: t or "无 "),
    ({"type": "mask", "keep_first": 2, "keep_last": 1}, lambda t: masked(t, 2, 1)),
    ({"type": "mask", "keep_first": 1}, lambda t: masked(t, 1, 0)),
    ({"type": "hash"}, lambda t: hmac.digest(KEY.encode(), t.encode(), "sha256").hex()),
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in range(1, 10))])
def test_steps_alone_and_in_chains_do_what_plain_python_does(bench, seed):  # noqa: F811
    chance = random.Random(seed)
    values = [
        None,
        *ALPHABET,
        *("".join(chance.choices(ALPHABET, k=chance.randrange(8))) for _ in range(400)),
    ]
    chains = [[reading] for reading in READINGS] + [chance.choices(READINGS, k=4) for _ in range(12)]
    bench.table("t", pa.table({f"c{n}": values for n in range(len(chains))}))
    rules = {f"r{n}": rule(*(step for step, _ in chain), key=KEY) for n, chain in enumerate(chains)}
    node = {"type": "clean", "rules": [{"columns": [f"c{n}"], "rule": f"r{n}"} for n in range(len(chains))]}

    bench(node, rules=shared(**rules))

    for chain, column in zip(chains, bench.result.columns, strict=True):
        expected = values
        for step, read in chain:
            expected = [None if t is None and step["type"] != "default" else read(t) for t in expected]
        assert column.to_pylist() == expected, [step for step, _ in chain]
    assert {step["type"] for step, _ in READINGS} | {"date", "number"} == {
        model.model_fields["type"].default for model in CLEANING_STEPS
    }


def test_any_day_and_amount_comes_back_from_any_spelling(clean):
    chance = random.Random(0)
    days = [date(1970, 1, 1) + timedelta(chance.randrange(36_000)) for _ in range(3000)]
    forms = ["%d/%m/%Y", "%Y年%-m月%-d日", "%-d %b %y", "%Y%m%d", " %B %-d, %Y", "%d.%m.%y", "%Y-%m-%d"]
    amounts = [
        Decimal(f"{chance.randrange(-(10**30), 10**30) // 10 ** chance.randrange(30)}e-2") for _ in days
    ]

    spelt_days = [day.strftime(chance.choice(forms)) for day in days]
    spelt_amounts = [f"{n:,}".translate(str.maketrans(",.", f"{chance.choice('. ')},")) for n in amounts]

    assert clean(spelt_days, {"type": "date", "date_order": "day-first"}) == list(map(str, days))
    assert clean(spelt_amounts, {"type": "number", "decimal": "comma"}) == list(map(str, amounts))


DATES = {
    "2026/1/5 下午3:04": "2026-01-05 15:04:00",
    "2026-01-05T08:00:01.250+08:00": "2026-01-05 08:00:01.250+08:00",
    "Jan 5, 2026 12:30 AM UTC": "2026-01-05 00:30:00Z",
    "\u3000民國115年1月5日": "2026-01-05",
    "25/12/2026": "2026-12-25",
    "05/05/2026": "2026-05-05",
    **dict.fromkeys([None, "", " ", "05/01/2026", "2026-02-30", "2026-01-05 25:00", "10:30", "明天"]),
}
NUMBERS = {
    "￥１，２３４．５０": "1234.50",
    "(1,234.5)": "-1234.5",
    " +007 ": "7",
    "-.5": "-0.5",
    "5.": "5",
    "0": "0",
    "1.5e-3": "1.5e-3",
    **dict.fromkeys([None, "", "$5", "1,5", "12%", "NaN", "-", ".", "三"]),
}


@pytest.mark.parametrize(
    ("step", "cases"), [({"type": "date"}, DATES), ({"type": "number", "currency": "¥"}, NUMBERS)]
)
def test_dates_and_numbers_are_never_guessed(clean, step, cases):
    kept = [after or (before if (before or "").strip() else None) for before, after in cases.items()]

    assert clean(list(cases), step | {"unfit": "clear"}) == list(cases.values())
    assert clean(list(cases), step | {"unfit": "keep"}) == kept
    assert clean([None, " "], step) == [None, None]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"type": "date"}], 'column "v" holds "05/01/2026", which is no date, or needs a date_order'),
        ([{"type": "number"}], 'column "v" holds "05/01/2026", which is no number'),
        ([{"type": "extract", "pattern": "x"}], '"05/01/2026", which does not match the pattern'),
        ([{"type": "map", "values": {"a": "b"}, "others": "fail"}], "which is not among the values to map"),
        ([{"type": "number"}, {"type": "hash"}], '^column "v" holds a value that is no number$'),
    ],
)
def test_a_value_that_does_not_fit_fails_the_step(clean, steps, message):
    with pytest.raises(HeadwaterError, match=message):
        clean([None, "05/01/2026"], *steps)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"type": "extract", "pattern": "a**"}, r'the pattern "a\*\*": bad repetition operator'),
        ({"type": "extract", "pattern": "(a)", "group": 2}, "no such group"),
        ({"type": "replace_pattern", "pattern": "a", "new": "\\n"}, "goes before a digit"),
    ],
)
def test_a_bad_pattern_is_reported_with_its_rule_before_a_row_is_read(clean, bench, step, message):  # noqa: F811
    with pytest.raises(BuildError, match=f'step 2 of cleaning_rule "rule": .*{message}'):
        clean(["a"], {"type": "trim"}, step)

    assert bench.rows_read == 0


def test_the_hash_is_that_of_rfc_4231_and_each_rule_has_its_own_key(bench):  # noqa: F811
    bench.table("t", "(VALUES ('what do ya want for nothing?', 'x')) t(a, b)")
    rules = shared(one=rule({"type": "hash"}, key="Jefe"), two=rule({"type": "hash"}, key=KEY * 9))

    assert bench(
        "type: clean, rules: [{columns: [a], rule: one}]",
        "type: clean, rules: [{columns: [b], rule: two}]",
        rules=rules,
    ) == [
        (
            "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843",
            hmac.digest(KEY.encode() * 9, b"x", "sha256").hex(),
        )
    ]


def test_rules_follow_each_other_keep_the_order_and_show_in_lineage_and_the_log(bench):  # noqa: F811
    bench.table("t", "(VALUES (' ab ', 13800138000, 1), (' cd', 7, 2)) t(x, sign, v)")
    hidden = rule({"type": "mask", "keep_first": 1})

    rows = bench(
        "type: sort, order: [{column: v, descending: true}]",
        "type: clean, rules: [{columns: [X], steps: [{type: trim}, {type: replace, old: a, new: '${new}'}]},"
        " {columns: [x, sign], rule: hidden}]",
        rules=shared(hidden=hidden, unused=hidden),
        parameters={"new": "甲"},
    )

    assert rows == [("c*", "*", 2), ("甲*", "1**********", 1)]
    assert [e.expression for e in bench.lineage.columns if (e.target_column, e.role) == ("x", "DIRECT")] == [
        """CLEAN_MASK(REPLACE(CLEAN_TRIM("x"), 'a', '甲'), 1, 0, '*')"""
    ]
    assert [line for line in bench.lines if "signature" in line] == [
        f'cleaning_rule "hidden": version 3, signature {hidden.signature()}'
    ]


@pytest.mark.long
def test_many_rows_pass_through_the_kernels_in_their_order(clean):
    steps = [{"type": "number"}, {"type": "map", "values": {"1000": "x"}}, {"type": "hash"}]

    assert clean([f"{n:,}" for n in range(200_000)], *steps) == [
        hmac.digest(KEY.encode(), b"x" if n == 1000 else b"%d" % n, "sha256").hex() for n in range(200_000)
    ]


def test_the_longest_rule_is_not_computed_many_times_over(clean):
    steps = [{"type": "half_width"}, {"type": "trim"}, {"type": "number"}, {"type": "case", "to": "title"}]

    assert clean([" １,２３４ "], *steps * 12, {"type": "default", "value": ""}, {"type": "mask"}) == ["****"]


def test_a_signature_goes_by_what_the_steps_do():
    head = "kind: cleaning_rule\nname: "
    one, same, *others = (
        own.resource.signature()
        for own in defined(
            head + "a\nsteps: [{type: trim}, {type: map, values: {a: b, c: null}}]",
            head
            + "b\ndescription: New\nkey: k\nsteps:\n- {side: both, type: trim}\n- {type: map, values: {c: , a: 'b'}}",
            head + "c\nsteps: [{type: map, values: {a: b, c: null}}, {type: trim}]",
            head + "d\nsteps: [{type: trim}, {type: map, values: {a: b}}]",
        )
    )

    assert one == same == "4b06fddabec74ca2a0a2776c0f912e443bfe8112fb7df14e7b883f2d55781754"
    assert len({one, *others}) == 3


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("{columns: [a]}", "give either a rule or steps"),
        ("{columns: [a], steps: [{type: hash}]}", "a hash needs a key"),
        ("{columns: [a], steps: [{type: trimm}]}", 'Did you mean "trim"'),
        ("{columns: [a], steps: [{type: extract, pattern: 'a(?=b)'}]}", "cannot look ahead"),
        (r"{columns: [a], steps: [{type: extract, pattern: '[\u4e00-\u9fa5]'}]}", "for Chinese"),
        (r"{columns: [a], steps: [{type: extract, pattern: '[(]\((a'}]}", "has no partner"),
        ("{columns: [a], steps: [{type: number, decimal: comma, thousands: comma}]}", "the same sign"),
        (r"{columns: [a], steps: [{type: extract, pattern: '[]([:alpha:]]\[\\u'}]}", "the operator clean cannot be translated"),
    ],
)  # fmt: skip
def test_a_definition_is_refused_with_its_node(fields, message):
    with pytest.raises(DefinitionError, match=f"node tidy: .*{message}"):
        task(f"""
            steps:
              - name: flow
                type: dataflow
                engine: flink
                nodes:
                  - {{name: rows, type: read, source: {{connection: db, table: t}}}}
                  - {{name: tidy, type: clean, input: rows, rules: [{fields}]}}
                  - {{name: out, type: write, input: tidy, target: {{connection: db, table: u}}}}
            """)
