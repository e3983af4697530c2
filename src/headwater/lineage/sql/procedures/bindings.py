"""Values that are bound to SQL in a string, or to a prepared statement."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from headwater.lineage.relations import Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.statements.dispatch import Statements
from headwater.lineage.sql.text.phrases import Phrase

_MARKS = re.compile(r"""'[^']*'|"[^"]*"|(?P<mark>\?|(?<![:\w]):\w+)""")


@contextmanager
def bound(context: Context, statements: Statements, listed: Phrase) -> Iterator[None]:
    """Make `a, b AS name, @name = c` readable as `$1`, `@name` and so on."""
    values: dict[str, Value] = {}
    for number, item in enumerate(listed.items(), 1):
        item = item[item.after(item.after(0, "IN"), "OUT") :]
        name = f"@{number}"
        if item.has(0, "@") and item.has(2, "="):
            name, item = f"@{item.word(1)}", item[3:]
        elif item.has(len(item) - 2, "AS"):
            name, item = f"@{item.word(len(item) - 1)}", item[:-2]
        values[name] = statements.value(item[: item.find(("OUT", "OUTPUT"), 1)])
    hidden = {name: context.variables.read(name) for name in values}
    for name, value in values.items():
        context.variables.assign(name, value)
    try:
        yield
    finally:
        for name, uses in hidden.items():
            context.variables.assign(name, Value(uses or ()))


def numbered(sql: str) -> str:
    """With `${@1}`, `${@2}` in place of marks such as `?` and `:a`, which take their values by position."""
    numbers = count(1)
    return _MARKS.sub(lambda match: f"${{@{next(numbers)}}}" if match["mark"] else match[0], sql)
