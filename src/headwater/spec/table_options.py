"""How a table that Headwater creates is laid out, beyond its columns and its key."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from headwater.errors import quoted
from headwater.spec.base import Model, Note, invalid

_ENGINE = re.compile(
    r"(Replacing|Summing|Aggregating|Collapsing|VersionedCollapsing)?MergeTree(\s*\(.*\))?", re.DOTALL
)
_Columns = Annotated[list[str], Field(min_length=1)]


def _engine(text: str) -> str:
    if not _ENGINE.fullmatch(text):
        raise invalid(
            "expected MergeTree or one of its kin, such as ReplacingMergeTree(version); "
            "create a table with any other engine yourself"
        )
    return text


def _properties(properties: dict[str, str]) -> dict[str, str]:
    for name in properties:
        if not re.fullmatch(r"[A-Za-z_]\w*(\.\w+)*", name, re.ASCII):
            raise invalid(f"{quoted(name)} is not the name of a property", name)
    return properties


class TableOptions(Model):
    """How a new table is laid out. One that exists is left as it is, and an option that its database does not
    take is refused.
    """

    engine: Annotated[Note, AfterValidator(_engine)] | None = None
    """ClickHouse: `MergeTree`, or its `Replacing`, `Summing`, `Aggregating`, `Collapsing` or
    `VersionedCollapsing` kind. Those make one row of the rows with the same sorting key, so they need a key
    or an `order_by`, which must hold the key's columns unless the engine sums or aggregates.
    """
    partition_by: Annotated[Note, Field(min_length=1)] | None = None
    """What follows `PARTITION BY`: in MySQL and MariaDB such as `HASH(id) PARTITIONS 8`, in ClickHouse
    `toYYYYMM(day)`, in Doris and StarRocks `RANGE(day) (…)`.
    """
    order_by: _Columns | None = None
    """ClickHouse: the sorting key, in place of the table's key."""
    distributed_by: _Columns | None = None
    """Doris and StarRocks: the columns whose hash chooses a row's bucket, in place of the key."""
    buckets: Annotated[int, Field(ge=1, le=100_000)] | None = None
    """Doris and StarRocks: how many each partition has."""
    properties: Annotated[dict[str, str], AfterValidator(_properties)] = Field(default_factory=dict)
    """PostgreSQL's `WITH (…)`; MySQL's table options, such as `row_format`, but not `engine`; ClickHouse's
    `SETTINGS`; the `PROPERTIES` of Doris and StarRocks.
    """

    def given(self) -> list[str]:
        return [name for name, value in self if value]


def overlaid(shared: TableOptions | None, own: TableOptions | None) -> TableOptions | None:
    """What one table says holds over what its task says for all."""
    if shared is None or own is None:
        return own or shared
    fields = {name: getattr(own, name) for name in own.given()}
    return shared.model_copy(update=fields | {"properties": shared.properties | own.properties})
