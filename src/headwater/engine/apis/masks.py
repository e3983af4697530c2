"""Finds the masked columns that callers could find out, by what their parameters are compared with.

It goes by names, so it also holds before the tables are there. It does not see into views.
"""

from collections.abc import Iterator

from sqlglot import exp

from headwater.engine.apis.expressions import parameter_in, parsed
from headwater.errors import FieldPath, quoted
from headwater.spec.apis.apis import Api
from headwater.sql.dialects import Dialect

_BETWEEN_TERMS = (exp.Connector, exp.Where, exp.Having, exp.Qualify, exp.Join)


def faults_of_masks(api: Api, dialect: Dialect) -> Iterator[tuple[FieldPath, str]]:
    guarded = [name for name, own in api.fields.items() if own.mask and not own.mask.filterable]
    if not (guarded and api.parameters and (query := parsed(api, dialect))):
        return
    uses = [
        (name, _columns_in(_term_of(own)))
        for own in query.find_all(exp.Literal)
        if (name := parameter_in(own))
    ]
    for column in guarded:
        names = _names_of(query, column.casefold())
        if parameter := next((name for name, columns in uses if columns & names), None):
            yield (
                ("fields", column, "mask"),
                f'by trying values of the parameter "{parameter}", callers could find out those of '
                f"{quoted(column)}; take that condition out, or give the mask filterable: true",
            )


def _term_of(part: exp.Expr) -> exp.Expr:
    """The condition or the value that it is a part of."""
    while (parent := part.parent) and not isinstance(parent, _BETWEEN_TERMS):
        if isinstance(parent, exp.Select) and parent.args.get("from_"):
            break
        part = parent
    return part


def _columns_in(part: exp.Expr) -> set[str]:
    return {own.name.casefold() for own in part.find_all(exp.Column)}


def _names_of(query: exp.Expr, column: str) -> set[str]:
    """With the columns that it is made of, and those that are made of them."""
    made = [(own.alias.casefold(), _columns_in(own)) for own in query.find_all(exp.Alias)]
    for union in query.find_all(exp.SetOperation):
        pairs = zip(union.left.selects, union.right.selects, strict=False)
        made += [(first.output_name.casefold(), _columns_in(other)) for first, other in pairs]
    names = {column}
    while more := {part for name, parts in made if name in names for part in parts} - names:
        names |= more
    while more := {name for name, parts in made if parts & names} - names:
        names |= more
    return names
