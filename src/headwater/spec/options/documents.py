"""Where the rows are in a document."""

from typing import Annotated, Self

from pydantic import BeforeValidator, model_validator

from headwater.spec.base import For, Late, Model, invalid
from headwater.spec.json_paths import JsonPath

_JSON = For("files", "http", formats=["json", "jsonl"])
OneOrMany = BeforeValidator(lambda given: given if isinstance(given, list) else [given])


class DocumentReading(Model):
    rows: Annotated[str | None, For("files", "http", formats=["json", "jsonl", "xml"])] = None
    """The path to the rows, such as `$.data.items` in JSON or `orders/order` in XML. In JSON Lines it applies
    to each line.
    """
    child: Annotated[JsonPath | None, _JSON] = None
    """The path of a list inside each row. Its items are read in place of the rows."""
    parent_columns: Annotated[Late[Annotated[list[JsonPath], OneOrMany] | None], _JSON] = None
    """What each item of `child` takes from its row: `id` becomes the column `parent_id`."""

    @model_validator(mode="after")
    def _check_child(self) -> Self:
        if self.parent_columns and self.child is None:
            raise invalid("parent_columns goes with child", "parent_columns")
        return self
