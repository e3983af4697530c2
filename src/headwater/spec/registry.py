"""Families of models told apart by a tag, which outside packages can add to."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Generic, TypeVar

from pydantic import GetJsonSchemaHandler, ValidationInfo

from headwater.errors import suggestion
from headwater.spec.base import Model, invalid

M = TypeVar("M", bound=Model)
ENTRY_POINT_GROUP = "headwater.plugins"


@cache
def load_plugins() -> list[str]:
    """Import the modules that other packages name under the entry point group; they register themselves.

    Gives what is wrong with those that fail, which keep no other from being used.
    """
    from importlib.metadata import entry_points

    faults = []
    for entry in entry_points(group=ENTRY_POINT_GROUP):
        try:
            entry.load()
        except (Exception, SystemExit) as error:
            package = entry.dist.name if entry.dist else entry.name
            faults.append(f"the plug-in {package} could not be loaded: {type(error).__name__}: {error}")
    return faults


class Family(Generic[M]):
    """The models that a field such as `type` chooses among. Each gives its tag as that field's default."""

    def __init__(self, noun: str, tag: str, *models: type[M]) -> None:
        self._noun = noun
        self._tag = tag
        self._models: dict[str, type[M]] = {}
        for model in models:
            self.add(model)

    def add(self, model: type[M]) -> None:
        tag = model.model_fields[self._tag].default
        if self._models.setdefault(tag, model) is not model:
            raise ValueError(f'there is already a {self._noun} of {self._tag} "{tag}"')

    def __iter__(self) -> Iterator[type[M]]:
        return iter(self._models.values())

    def __get_pydantic_json_schema__(self, _: object, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """As an annotation, it describes a field as any one of its members."""
        for model in self:
            model.model_rebuild()
        members = [handler(model.__pydantic_core_schema__) for model in self]
        return {"oneOf": members, "discriminator": {"propertyName": self._tag}}

    def validate(self, data: Any, info: ValidationInfo) -> M:
        """Validate `data` as the member that its tag names."""
        if not isinstance(data, dict):
            raise invalid(f"expected the fields of a {self._noun}")
        tag = data.get(self._tag)
        if not isinstance(tag, str):
            raise invalid(f'a {self._noun} needs a "{self._tag}": one of {", ".join(self._models)}')
        faults = [] if tag in self._models else load_plugins()
        if tag not in self._models:
            raise invalid(f'unknown {self._noun} {self._tag} "{tag}".{self._hint(tag, faults)}', self._tag)
        return self._models[tag].model_validate(data, context=info.context)

    def _hint(self, tag: str, faults: list[str]) -> str:
        from difflib import get_close_matches

        if faults:
            return f" Perhaps that is because {'; '.join(faults)}"
        hint = suggestion(tag, self._models)
        is_slip = get_close_matches(tag.casefold(), self._models, cutoff=0.8)
        is_settled = is_slip or self._noun not in ("connection", "node", "step")
        return hint if is_settled else f"{hint} If it is a plug-in's, install that package beside Headwater."
