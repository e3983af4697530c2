"""`kind: parameter`: a value that every workflow can use."""

from typing import Literal, Self

from pydantic import field_validator, model_validator

from headwater.spec.base import Reference, Resource, invalid
from headwater.spec.endpoints import Source
from headwater.spec.parameters import Parameter, ParameterType, check_only_built_ins, own_name, texts_in


class GlobalParameter(Resource):
    """A value that all tasks can use as `${name}`. It has either a `value` or a `source`."""

    kind: Literal["parameter"] = "parameter"
    type: ParameterType = "text"
    """What the value is read as."""
    many: bool = False
    """The value is a list."""
    value: str | list[str] | None = None
    """It may use the built-in parameters."""
    source: Source | None = None
    """One column, which is read once at the start of each run that uses it. It gives one row, or with `many`
    up to 100,000. With no row, the value is NULL or an empty list. It may use the built-in parameters.
    """
    preview_value: str | list[str] | None = None
    """With a source: what the previews of nodes, syncs and streams use, so that they need not read it. No run
    does.
    """

    @property
    def declaration(self) -> Parameter:
        return Parameter.model_construct(type=self.type, many=self.many, default=self.value)

    def previewed(self) -> Self:
        if self.preview_value is None:
            return self
        return self.model_copy(update={"value": self.preview_value, "source": None})

    @field_validator("name")
    @classmethod
    def _name(cls, name: str) -> str:
        return own_name(name)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.value is None) == (self.source is None):
            raise invalid("give exactly one of value, source")
        check_only_built_ins(texts_in(self.source, ("source",)))
        self.declaration.check_default("value")
        if self.preview_value is not None and self.source is None:
            raise invalid("preview_value goes with a source; previews use the value", "preview_value")
        self.previewed().declaration.check_default("preview_value")
        return self

    def references(self) -> list[Reference]:
        path = ("source", "connection")
        return [Reference("connection", self.source.connection, path, only_reads=True)] if self.source else []
