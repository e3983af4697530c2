"""`kind: api`: rows that callers ask for, or send, over HTTP."""

from datetime import timedelta
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from headwater.errors import suggestion
from headwater.spec.apis.parameters import PAGING, ApiParameter
from headwater.spec.apis.paths import ApiPath, parameter_in
from headwater.spec.apis.receiving import Receive
from headwater.spec.apis.sources import ApiSource, OutputField
from headwater.spec.base import Reference, Resource, invalid
from headwater.spec.clock import Duration, Zone, duration_of
from headwater.spec.parameters import ParameterName

Records = Literal["none", "failures", "calls", "parameters"]
_PageSize = Annotated[int, Field(ge=1, le=100_000)]
_OF_SOURCES = ("parameters", "fields", "page_size", "max_page_size", "cache", "numbers_as_text")


class Api(Resource):
    """A query or a table that apps call over HTTP, or a place that they send rows to."""

    kind: Literal["api"] = "api"
    path: ApiPath
    """Below the path of each app that has it. `{name}` stands for a required parameter."""
    method: Literal["GET", "POST"] = "GET"
    """`GET` answers `HEAD` too."""
    source: ApiSource | None = None
    """The rows that it gives."""
    receive: Receive | None = None
    """In place of a source: it takes rows."""
    parameters: Annotated[dict[ParameterName, ApiParameter], Field(max_length=100)] = Field(
        default_factory=dict
    )
    """By name: what callers may give."""
    fields: dict[str, OutputField] = Field(default_factory=dict)
    """By the names of the source's columns. Any other goes out as it is."""
    page_size: _PageSize | None = None
    """If the caller names none. By default 100, or `max_page_size` if that is less."""
    max_page_size: _PageSize | None = None
    """By default 1,000, or `page_size` if that is more. A page has at most 32 MB."""
    timeout: Duration = "30s"
    """At most 1h. Then, or when its caller hangs up, a query is cancelled on its server."""
    cache: Duration | None = None
    """For so long, each process gives the same call the same reply. It keeps 64 MB in all."""
    numbers_as_text: bool = False
    """Numbers go out as strings, for callers such as JavaScript that would round 9100000000000001. Otherwise
    they have every digit.
    """
    timezone: Zone = "UTC"
    """Of `${cyctime}` in defaults."""
    records: Records | None = None
    """How much is recorded of its calls, in place of the setting `call_records`."""

    @property
    def connection(self) -> str:
        return self.references()[0].name

    @property
    def usual_page(self) -> int:
        return self.page_size or min(100, self.largest_page)

    @property
    def largest_page(self) -> int:
        return self.max_page_size or max(1000, self.page_size or 0)

    @property
    def path_parameters(self) -> list[str]:
        return [name for segment in self.path.split("/") if (name := parameter_in(segment))]

    @model_validator(mode="before")
    @classmethod
    def _usual_method(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if isinstance(method := data.get("method"), str):
            return data | {"method": method.upper()}
        return data | {"method": "POST"} if data.get("receive") and method is None else data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.source is None) == (self.receive is None):
            raise invalid("give exactly one of source, receive")
        if duration_of(self.timeout) > timedelta(hours=1):
            raise invalid("timeout: at most 1h", "timeout")
        if self.usual_page > self.largest_page:
            raise invalid("page_size is more than max_page_size", "page_size")
        if self.receive:
            if self.method != "POST":
                raise invalid("an API that receives rows has the method POST", "method")
            for name in (name for name in _OF_SOURCES if getattr(self, name)):
                raise invalid(f"{name} goes with a source, and this API receives rows", name)
        self._check_parameters()
        return self

    def _check_parameters(self) -> None:
        for name in self.parameters.keys() & {*PAGING, "_"}:
            raise invalid(f'"{name}" has its own meaning in a call; choose another name', "parameters", name)
        for name in (in_path := self.path_parameters):
            if name not in self.parameters:
                raise invalid(f'no parameter "{name}".{suggestion(name, self.parameters)}', "path")
            if in_path.count(name) > 1 or self.parameters[name].many or not self.parameters[name].is_required:
                raise invalid(f'in a path, "{name}" stands once, is required, and is no list', "path")
        for position, own in enumerate(self.source.filters if self.source else ()):
            declared = self.parameters.get(own.parameter or "")
            if declared and declared.many and own.operator != "in":
                message = f'"{own.parameter}" is a list, which goes with the operator in'
                raise invalid(message, "source", "filters", position)

    def references(self) -> list[Reference]:
        if self.source:
            return [
                Reference("connection", self.source.connection, ("source", "connection"), only_reads=True)
            ]
        assert self.receive
        return [Reference("connection", self.receive.target.connection, ("receive", "target", "connection"))]
