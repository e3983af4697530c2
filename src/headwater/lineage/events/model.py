"""What lineage reads of an OpenLineage event. All else that it holds is passed over."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from headwater.lineage.excerpts import shortened
from headwater.lineage.redaction import redacted, redacted_name


def _as_text(given: object) -> object:
    if not isinstance(given, str | datetime):
        raise PydanticCustomError("time", "expected a time such as 2026-03-01T08:00:00Z")
    return given


def _in_utc(time: datetime) -> datetime:
    if not 1970 <= time.year < 9999:
        raise PydanticCustomError("time", "expected a time from 1970 to 9998")
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_as_text), AfterValidator(_in_utc)]
Label = Annotated[str, Field(max_length=2000), AfterValidator(redacted_name)]
GivenLabel = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(redacted_name)]
FieldName = Annotated[str, Field(min_length=1, max_length=1000)]
Excerpt = Annotated[str, AfterValidator(lambda text: shortened(redacted(text)))]


class Foreign(BaseModel):
    """A part of what another tool sends."""

    model_config = ConfigDict(alias_generator=to_camel, extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        return {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else given


class Named(Foreign):
    namespace: Label
    name: GivenLabel


class SchemaField(Foreign):
    name: FieldName
    type: str = ""
    fields: list["SchemaField"] = []


class SchemaFacet(Foreign):
    fields: list[SchemaField] = []


class Transformation(Foreign):
    type: str
    subtype: str = ""
    description: Excerpt = ""
    masking: bool = False


class InputField(Named):
    field: FieldName
    transformations: list[Transformation] = []


class OutputField(Foreign):
    input_fields: list[InputField] = []
    transformation_type: str = ""
    transformation_description: Excerpt = ""
    """These two are the older form of `transformations`."""


class ColumnLineageFacet(Foreign):
    fields: dict[FieldName, OutputField] = {}
    dataset: list[InputField] = []


class Symlink(Named):
    type: str = ""


class SymlinksFacet(Foreign):
    identifiers: list[Symlink] = []


class DatasetFacets(Foreign):
    columns: SchemaFacet | None = Field(default=None, alias="schema")
    column_lineage: ColumnLineageFacet | None = None
    symlinks: SymlinksFacet | None = None


class EventDataset(Named):
    facets: DatasetFacets = DatasetFacets()


class SqlFacet(Foreign):
    query: str = ""
    dialect: Annotated[str, Field(max_length=100)] = ""


class JobFacets(Foreign):
    sql: SqlFacet | None = None


class EventJob(Named):
    facets: JobFacets = JobFacets()


class StatedIssue(Foreign):
    message: Excerpt
    line: int | None = None
    column: int | None = None


class SystemEdge(Named):
    field: FieldName
    subtype: Literal["AGGREGATION", "CONSTANT", "GENERATED"]
    expression: Excerpt = ""


class HeadwaterFacet(Foreign):
    status: Literal["COMPLETE", "PARTIAL", "UNAVAILABLE"]
    issues: list[StatedIssue] = []
    system_edges: list[SystemEdge] = []


class ParentFacet(Foreign):
    job: Named | None = None


class RunFacets(Foreign):
    parent: ParentFacet | None = None
    own: HeadwaterFacet | None = Field(default=None, alias="headwater_lineage")


class EventRun(Foreign):
    run_id: UUID
    facets: RunFacets = RunFacets()


class OpenLineageEvent(Foreign):
    """A run event has a `run` and a `job`, a job event only a `job`, and a dataset event a `dataset`."""

    event_time: Moment
    event_type: Literal["OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL"] = "OTHER"
    producer: str = ""
    run: EventRun | None = None
    job: EventJob | None = None
    dataset: EventDataset | None = None
    inputs: list[EventDataset] = []
    outputs: list[EventDataset] = []

    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if not self.job and (self.run or not self.dataset):
            raise PydanticCustomError("subject", "an event needs a job, or else a dataset and no run")
        return self
