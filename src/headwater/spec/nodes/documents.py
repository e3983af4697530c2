"""The nodes that read and write JSON and XML in a column."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, Model, invalid
from headwater.spec.nodes.base import Filled, OneInput


class JsonField(Model):
    path: str
    """Such as `$.amount`. With `[*]`, as in `$.items[*].sku`, there is a row for each item of the array."""
    type: str = "text"
    """Of the new column."""


class ParseJson(OneInput):
    """Add columns taken from a column of JSON text. A path that is absent gives NULL."""

    type: Literal["parse_json"] = "parse_json"
    column: str
    """The column with the JSON."""
    fields: Annotated[dict[str, JsonField], Field(min_length=1)]
    """The new columns, by name."""


class XmlField(Model):
    path: str
    """From the top, as in `/order/@id`, or from the row's element, as in `price` or `../@id`."""
    type: str = "text"
    """Of the new column."""


class ParseXml(OneInput):
    """Add columns taken from a column of XML text. A path that is absent gives NULL."""

    type: Literal["parse_xml"] = "parse_xml"
    column: str
    """The column with the XML."""
    each: str | None = None
    """The path of the elements that give a row each, such as `/order/item`; a document with none still gives
    one. By default the top element.
    """
    fields: Annotated[dict[str, XmlField], Field(min_length=1)]
    """The new columns, by name."""


class BuildJson(OneInput):
    """Add a column with each row as a JSON object, or gather the rows of each group in an array.

    A column of type `json` goes in as JSON, so two nodes in a row build nested arrays. Times are ISO 8601,
    binary is Base64, and NaN is a string.
    """

    type: Literal["build_json"] = "build_json"
    into: Filled
    """The new column."""
    fields: dict[str, str] = Field(default_factory=dict)
    """From a key to the column with its value; a key such as `customer.name` nests. By default all columns
    but those in `by`.
    """
    array: Late[bool] = False
    """Give one row for each group, with an array of its objects."""
    by: Late[list[str]] = Field(default_factory=list)
    """With `array`: the columns that make a group."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.by and self.array is False:
            raise invalid("by goes with array: true", "by")
        return self
