"""Random rules on random rows, beside a plain Python reading of each."""

# ruff: noqa: F811
import random
import re
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal as D
from fractions import Fraction

import pytest

from tests.quality.measuring import checked, new_place, place, rule  # noqa: F401
from tests.short_form import long

COLUMNS = {"n": "int", "amount": "money", "word": "text", "shipped": "date", "made": "wall"}
LETTERS = "aaAb1 é青😀\n'\\%"
ATOMS = ["a", "A", "b", "é", "😀", " ", ".", r"\d", r"\w", r"\s", r"\S", "[a-b]", "[^a]", r"[\\%']", r"\n"]
DRAW = {
    "n": lambda dice: dice.randint(-3, 6),
    "amount": lambda dice: D(dice.randint(-9, 9)).scaleb(dice.choice([-2, -1, 7])).quantize(D("0.01")),
    "word": lambda dice: "".join(dice.choices(LETTERS, k=dice.choice([0, 1, 1, 2, 2, 4]))),
    "shipped": lambda dice: date(2026, 2, 25) + timedelta(days=dice.randint(0, 8)),
    "made": lambda dice: datetime(2026, 3, 1) + timedelta(seconds=dice.randint(-4, 4) / 2),
}


def some_rows(dice, count):
    return [
        {name: None if dice.random() < 0.15 else draw(dice) for name, draw in DRAW.items()}
        for _ in range(count)
    ]


def some_pattern(dice, depth=0):
    def item():
        atom = (
            f"({some_pattern(dice, depth + 1)})" if depth < 2 and dice.random() < 0.2 else dice.choice(ATOMS)
        )
        return atom + dice.choice(["", "", "?", "*", "+", "{2}", "{0,2}"])

    return "|".join("".join(item() for _ in range(dice.randint(1, 2))) for _ in range(dice.randint(1, 2)))


def aggregate(function, values):
    if function in ("count", "distinct", "sum"):
        return {"count": len, "distinct": lambda own: len(set(own)), "sum": sum}[function](values)
    return {"min": min, "max": max, "avg": lambda own: Fraction(sum(own)) / len(own)}[function](values)


def readings(dice, rows, others, other):
    """Each rule on rows, with the number that fail it."""

    def failing(name, is_met):
        return sum(row[name] is not None and not is_met(row[name]) for row in rows)

    def keys(names, of):
        return [key for row in of if None not in (key := tuple(row[name] for name in names))]

    name = dice.choice(list(COLUMNS))
    yield rule("not_null", name), sum(row[name] is None for row in rows)
    yield rule("not_blank", "word"), sum(not (row["word"] or "").strip() for row in rows)
    values = [DRAW[name](dice) for _ in range(4)]
    yield rule("one_of", name, values=list(map(str, values))), failing(name, values.__contains__)
    name = dice.choice(["n", "amount", "shipped", "made"])
    low, high = sorted(DRAW[name](dice) for _ in range(2))
    if name in ("n", "amount"):
        low, high = low - dice.choice([0, D("0.001")]), high + dice.choice([0, D("0.999")])
    yield rule("range", name, min=str(low), max=str(high)), failing(name, lambda value: low <= value <= high)
    least, most = sorted(dice.choices(range(5), k=2))
    yield (
        rule("length", "word", min=least, max=most),
        failing("word", lambda word: least <= len(word) <= most),
    )
    for _ in range(2):
        pattern = some_pattern(dice)
        yield (
            rule("pattern", "word", pattern=pattern),
            failing("word", re.compile(pattern, re.A | re.S).fullmatch),
        )
    names = dice.sample(list(COLUMNS), dice.randint(1, 2))
    yield rule("unique", names), sum(n for n in Counter(keys(names, rows)).values() if n > 1)
    yield (
        rule("references", names, other=other),
        sum(key not in keys(names, others) for key in keys(names, rows)),
    )
    yield rule("sql", condition=f"n <> {least}"), failing("n", lambda n: n != least)


def measures(dice, rows, others, other, earlier):
    """Each rule on a value, with that value and whether it is met."""
    function = dice.choice(["count", "distinct", "sum", "avg", "min", "max"])
    name = dice.choice(list(COLUMNS) if function in ("count", "distinct") else ["n", "amount"])
    own, theirs = (
        Fraction(aggregate(function, [r[name] for r in of if r[name] is not None])) for of in (rows, others)
    )
    bound, slack = round(own) + dice.randint(-1, 1), dice.randint(0, 20)
    yield rule("aggregate", name, function=function, max=bound), own, own <= bound
    yield (
        rule("reconcile", name, function=function, other=other, tolerance=slack),
        own - theirs,
        abs(own - theirs) <= slack,
    )
    bound = len(rows) + dice.randint(-1, 1)
    yield rule("row_count", min=bound), len(rows), len(rows) >= bound
    runs = dice.randint(1, 4)
    usual = Fraction(sum(earlier[:runs]), len(earlier[:runs]))
    yield (
        rule("change", runs=runs, tolerance=f"{slack}%"),
        len(rows),
        abs(len(rows) - usual) <= usual * slack / 100,
    )


@pytest.mark.parametrize("seed", [0, *long(*range(1, 10))])
def test_each_rule_agrees_with_a_plain_reading(place, seed):
    dice = random.Random(f"{seed} {place.system}")
    rows, others, earlier = some_rows(dice, 60), some_rows(dice, 25), [dice.randint(50, 70) for _ in range(3)]
    source, other = (
        place.put(n, COLUMNS, [tuple(r.values()) for r in of]) for n, of in (("own", rows), ("other", others))
    )
    cases = []
    for _ in range(2):
        for own, failing in readings(dice, rows, others, other):
            share = dice.choice([0, 5, 50])
            cases.append((own | {"tolerance": f"{share}%"}, failing, failing * 100 <= share * len(rows)))
        cases += measures(dice, rows, others, other, earlier)

    found = checked(place, source, [own for own, *_ in cases], earlier=earlier)

    for (own, value, is_met), result in zip(cases, found.rules, strict=True):
        assert result.verdict == ("PASS" if is_met else "NOT_PASS"), (own, result)
        assert abs(Fraction(result.value) - value) < 1e-15, (own, result)
