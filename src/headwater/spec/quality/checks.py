"""`kind: check`: rules that some tables must meet."""

from typing import Annotated, Literal

from pydantic import Field, PlainValidator, SerializeAsAny

from headwater.spec.base import Late, Model, Name, SqlText
from headwater.spec.endpoints import Source
from headwater.spec.quality.base import RULES, Rule
from headwater.spec.tasks import Runnable

AnyRule = SerializeAsAny[Annotated[Rule, PlainValidator(RULES.validate), RULES]]


class CheckedTable(Model):
    name: Name | None = None
    """In results and their history. By default that of its table or file."""
    source: Source
    where: Annotated[str | None, SqlText] = None
    """Only the rows for which this holds are checked. It is in the dialect of their database."""
    rules: Annotated[list[AnyRule], Field(min_length=1, max_length=1000)]


class Check(Runnable):
    kind: Literal["check"] = "check"
    tables: Annotated[list[CheckedTable], Field(min_length=1, max_length=1000)]
    sample_rows: Late[Annotated[int, Field(ge=0, le=1000)]] = 20
    """How many of the rows that fail a rule are kept."""
