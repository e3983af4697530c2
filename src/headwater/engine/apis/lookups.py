"""Runs one API's query, a page at a time, in an order that leaves no two rows tied."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from headwater.connectors.answering import MAX_REPLY_BYTES, Answerer, Answering, Output, Unfit
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.registry import require
from headwater.connectors.structure import Browsable, TableInfo
from headwater.engine.apis.shaping import Shape, reply_fields
from headwater.engine.apis.statements import key_of, sample_sql, template_of
from headwater.engine.databases.naming import find_table
from headwater.errors import Cancelled, ConnectionFailed, DefinitionError, HeadwaterError, within
from headwater.spec.apis.apis import Api
from headwater.spec.connections import Connection
from headwater.spec.values import Value
from headwater.sql.tables import column_position, split_table_name
from headwater.sql.templates import Piece, Template, bind, joined

_PLAN_SECONDS = 300
_REPLY = (
    b'{"code":0,"message":"success","output":[%b],"rowCount":%d,"pageNum":%d,"pageSize":%d,"totalNum":%b}'
)


class Asked(NamedTuple):
    values: Mapping[str, Value]
    page: int
    size: int
    wants_total: bool


class Found(NamedTuple):
    body: bytes
    rows: int


class BadCall(DefinitionError):
    """The caller's fault. Its message is for the caller; its `cause` is not."""

    def __init__(self, message: str, cause: str = "") -> None:
        super().__init__(message)
        self.cause = cause


@dataclass(frozen=True)
class Plan:
    outputs: tuple[Output, ...]
    ordered: Sequence[Piece]
    """LIMIT and OFFSET can follow it."""
    counting: Sequence[Piece]


def answering(connection: Connection) -> Answering:
    return require(connection, Answering, "answer an API's queries; copy its data into one that can")


class Lookup:
    """Any number of threads may use it at once."""

    def __init__(self, api: Api, connection: Connection) -> None:
        assert api.source
        self._api, self._source, self._connection = api, api.source, connection
        self._dialect = answering(connection).dialect
        self._plan: Plan | None = None
        self._planned_at = 0.0
        self._shape: Shape | None = None

    @property
    def fresh_plan(self) -> Plan | None:
        return self._plan if time.monotonic() < self._planned_at + _PLAN_SECONDS else None

    def forget_plan(self) -> None:
        """After a failure, which a change of its tables may explain."""
        self._plan = None

    def plan(self, answerer: Answerer, cancellation: Cancellation) -> Plan:
        if plan := self.fresh_plan:
            return plan
        # Meanwhile the other threads go on with the old one.
        self._planned_at = time.monotonic()
        with within("source", "query" if self._source.query else "table"):
            table = self._table(cancellation)
            template = template_of(self._source, self._dialect, table)
            answerer.check_read_only(sql := sample_sql(self._api, template, self._dialect))
            outputs = answerer.describe(sql)
        reply_fields(self._api, outputs)
        if self._dialect.name == "clickhouse" and template.is_compound:
            # There, an ORDER BY at the end would be that of the last SELECT alone.
            template = Template(_enclosed("*", template))
        is_settled = template.keeps_ties or (table is not None and key_of(self._source, table))
        ordered = template if is_settled else self._settled(template, outputs, answerer)
        self._shape = None
        self._plan = plan = Plan(
            outputs,
            joined(_enclosed("*", ordered) if ordered.limit else ordered.body),
            joined(_enclosed("count(*)", template)),
        )
        return plan

    def _table(self, cancellation: Cancellation) -> TableInfo | None:
        if self._source.table is None:
            return None
        *above, name = split_table_name(self._source.table)
        with require(self._connection, Browsable, "list its tables").open_catalog(cancellation) as catalog:
            return find_table(catalog, above[-1] if above else None, name)

    def _settled(self, template: Template, outputs: Sequence[Output], answerer: Answerer) -> Template:
        """Among rows that tie, a database picks anew for each page: some twice, and some never."""
        with within("source", "key"):
            key = [str(column_position(n, [own.name for own in outputs]) + 1) for n in self._source.key]
        terms = key or [term for n, own in enumerate(outputs, 1) for term in answerer.sort_keys(n, own)]

        def suits(terms: Sequence[str]) -> bool:
            try:
                answerer.describe(sample_sql(self._api, _sorted_by(template, terms), self._dialect))
            except (Cancelled, ConnectionFailed):
                raise
            except HeadwaterError:
                return False
            return True

        return _sorted_by(template, terms if key or suits(terms) else [t for t in terms if suits([t])])

    def find(self, answerer: Answerer, plan: Plan, asked: Asked) -> Found:
        skipped = (asked.page - 1) * asked.size
        paged = [*plan.ordered, f" LIMIT {asked.size} OFFSET {skipped}"]
        sql, values, names = bind(paged, asked.values, answerer.marker)
        try:
            outputs, cells = answerer.run(sql, values)
            rows = _bounded(map(self._shaped(plan, outputs).row, cells))
            total = b"null"
            if asked.wants_total and len(rows) < asked.size and (rows or not skipped):
                total = b"%d" % (skipped + len(rows))
            elif asked.wants_total:
                sql, values, names = bind(plan.counting, asked.values, answerer.marker)
                ((count,),) = answerer.run(sql, values).rows
                total = b"%d" % int(count or 0)
        except Unfit as error:
            blamed = list(dict.fromkeys(names if error.position is None else names[error.position :][:1]))
            which = " or ".join(f'"{name}"' for name in blamed)
            raise BadCall(
                f"parameter {which} has a value that does not suit the data", error.message
            ) from None
        return Found(_REPLY % (b",".join(rows), len(rows), asked.page, asked.size, total), len(rows))

    def _shaped(self, plan: Plan, outputs: tuple[Output, ...]) -> Shape:
        """By the result's own names, so that a mask stays on its column even if the table has changed."""
        if (shape := self._shape) is None or shape.outputs != outputs:
            if len(outputs) != len(plan.outputs):
                self._planned_at = float("-inf")
            shape = self._shape = Shape(self._api, outputs, dict(plan.outputs))
        return shape


def _sorted_by(template: Template, terms: Sequence[str]) -> Template:
    opening = ", " if template.is_ordered else " ORDER BY "
    return replace(template, body=[*template.body, f"{opening}{', '.join(terms)} "]) if terms else template


def _enclosed(selected: str, template: Template) -> list[Piece]:
    return [f"SELECT {selected} FROM (", *template.body, *template.limit, ") AS q"]


def _bounded(rows: Iterable[bytes]) -> list[bytes]:
    kept, size = [], 0
    for row in rows:
        kept.append(row)
        if (size := size + len(row)) > MAX_REPLY_BYTES:
            raise BadCall(f'this page is over {MAX_REPLY_BYTES >> 20} MB; give a smaller "pageSize"')
    return kept
