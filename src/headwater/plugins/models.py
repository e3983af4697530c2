"""The base of plug-ins' connections, and what is demanded of their models."""

import json
from collections.abc import Iterator
from typing import Any, ClassVar, get_args

from pydantic import BaseModel, Secret, SecretBytes, SecretStr

from headwater.spec import connections
from headwater.spec.base import Model

_SECRET_TYPES = (SecretStr, SecretBytes, Secret)


class Connection(connections.Connection):
    """A system that has tables. A field of type `SecretStr` is stored encrypted, and is in no export."""

    _needed: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        # Stored documents lack their secrets. So one with no default is demanded at a deploy and at its use.
        for name, field in cls.model_fields.items():
            if field.annotation is SecretStr and field.is_required():
                field.default = None
                cls._needed = (*cls._needed, name)

    def data_address(self) -> str:
        """Where its tables are, as in `acme://host/shop`, with no secret. Lineage and cursors go by it."""
        raise NotImplementedError

    def needed_secrets(self) -> list[str]:
        return list(self._needed)

    def audience(self) -> str:
        # Any of its own fields may decide where a secret is sent.
        fields = type(self).model_fields
        own = fields.keys() - Connection.model_fields.keys()
        plain = {name for name in own if not _is_secret(fields[name].annotation)}
        given = self.model_dump(mode="json", include=plain, exclude_defaults=True)
        return json.dumps([self.type, given], sort_keys=True)

    @property
    def addresses_in_lineage(self) -> list[str]:
        return [self.data_address()]

    def instance(self) -> str:
        return f"{self.type} {self.lineage_namespace}"


def _is_secret(annotation: Any) -> bool:
    return annotation in (SecretStr, SecretStr | None)


def check_model(model: type[Model], base: type[Model]) -> None:
    """Refuse one that would be stored and then not be read back the same."""
    if not issubclass(model, base):
        raise TypeError(f"{model.__name__} must derive from headwater.plugins.{base.__name__}")
    for fault in _faults(model, base):
        raise TypeError(f"{model.__name__}: {fault}")


def _faults(model: type[Model], base: type[Model]) -> Iterator[str]:
    if not isinstance(model.model_fields["type"].default, str):
        yield 'give its tag as the default of its field type, as in type: Literal["acme"] = "acme"'
    if issubclass(model, Connection) and model.data_address is Connection.data_address:
        yield "it needs a method data_address"
    for name, field in model.model_fields.items():
        if name in base.model_fields or (base is Connection and _is_secret(field.annotation)):
            continue
        if hasattr(base, name) or (base is Connection and name == "url"):
            yield f'Headwater has its own use for the name "{name}"; call that field something else'
        for part in _types_in(field.annotation, set()):
            if issubclass(part, _SECRET_TYPES):
                yield f"{name} would not be kept; a secret must be a connection's own field of type SecretStr"
            if issubclass(part, BaseModel) and not issubclass(part, Model):
                yield f"{part.__name__} must derive from headwater.plugins.Model"


def _types_in(annotation: Any, seen: set[type]) -> Iterator[type]:
    inner = [*get_args(annotation), *filter(None, [getattr(annotation, "__origin__", None)])]
    if not inner and isinstance(annotation, type) and annotation not in seen:
        seen.add(annotation)
        yield annotation
        if issubclass(annotation, BaseModel):
            inner = [field.annotation for field in annotation.model_fields.values()]
    for part in inner:
        yield from _types_in(part, seen)
