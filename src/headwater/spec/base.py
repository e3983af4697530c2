"""What every definition is made of: the base model and the kinds of field."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    SecretStr,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from headwater.errors import FieldPath, suggestion
from headwater.spec.placeholders import sole_name

T = TypeVar("T")


@dataclass(frozen=True)
class Reading:
    """The context in which a document is validated."""

    folder: Path | None = None
    """What relative paths are relative to; the working directory by default."""
    bound: bool = False
    """Whether parameters have their values by now."""


def invalid(message: str, *path: str | int) -> PydanticCustomError:
    """An error for a validator to raise about the field at `path` below its model."""
    where: FieldPath = path
    return PydanticCustomError("headwater", "{message}", {"message": message, "path": where})


class Model(BaseModel):
    """A part of a definition."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        hide_input_in_errors=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_fields(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise invalid(f'unknown field "{key}".{suggestion(str(key), cls.model_fields)}', key)
            # A field with nothing after its colon is as good as left out.
            return {key: value for key, value in data.items() if value is not None}
        return data

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        from headwater.spec.descriptions import field_descriptions

        schema = handler(core_schema)
        fields = handler.resolve_ref_schema(schema).get("properties", {})
        for name, text in field_descriptions(cls).items():
            if name in fields:
                fields[name]["description"] = text
        return schema


def without_marks(name: str) -> str:
    """For `\\w`, which does not take the vowel signs of scripts such as Hindi and Thai for letters."""
    return name[:1] + "".join(c for c in name[1:] if unicodedata.category(c) not in ("Mn", "Mc"))


def _name(value: str) -> str:
    if "${" in value:
        raise invalid("a name cannot hold a parameter")
    value = unicodedata.normalize("NFC", value)
    if len(value) > 128 or not re.fullmatch(r"\w([\w .()-]*[\w)])?", without_marks(value)):
        raise invalid(
            "a name has at most 128 letters, digits, spaces and _ - . ( ); "
            "it starts with a letter, a digit or _, and ends with one of those or )"
        )
    return value


def fitted(label: str) -> str:
    """Any text as the name of a step or a result. Texts that differ stay different."""
    if len(label) <= 128 and "\0" not in label:
        return label
    return f"{label.replace(chr(0), '')[:119]}~{hashlib.sha256(label.encode()).hexdigest()[:8]}"


def _late(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    if isinstance(value, str) and sole_name(value) and not (info.context and info.context.bound):
        return value
    return handler(value)


def _local_path(value: str, info: ValidationInfo) -> str:
    if not value or "\0" in value:
        raise invalid("expected a path")
    if "\n" in value.strip() or "-----BEGIN" in value:
        raise invalid("expected the path of a file, not its text")
    folder = info.context.folder if info.context else None
    try:
        return str(((folder or Path.cwd()) / Path(value).expanduser()).resolve())
    except (RuntimeError, OSError, ValueError):
        raise invalid("cannot follow this path; your home folder is written ~/") from None


class SqlText:
    """Marks a field that holds SQL: its parameters are substituted by token, in the right dialect."""


class For:
    """Marks a field of a source or target that only some connections take, by what they `hold`."""

    def __init__(self, *holds: str, formats: Iterable[str] = ()) -> None:
        self.holds = holds
        self.formats = tuple(formats)
        """Of files: the formats that take it. None is all."""


class Verbatim:
    """Marks a field that takes no parameters: a note, or a program, in which `${x}` has its own meaning."""


Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(ge=1)]
Name = Annotated[str, AfterValidator(_name)]
Sql = Annotated[str, SqlText]
Note = Annotated[str, Verbatim]
LocalPath = Annotated[str, AfterValidator(_local_path)]
Late = Annotated[T, WrapValidator(_late)]
"""A field that is not free text, yet may be exactly `${x}`. It is validated once x has a value."""


def _is_local_path(annotation: Any) -> bool:
    return annotation == LocalPath or any(map(_is_local_path, get_args(annotation)))


class Reference(NamedTuple):
    """One place where a resource names another."""

    kind: str
    name: str
    path: FieldPath
    only_reads: bool = False
    hint: str = ""
    """A sentence, with a leading space, on what else the name may have meant."""


def distinct(references: Iterable[Reference]) -> list[Reference]:
    """For each resource, the first place that does more than read it, or else the first."""
    found: dict[tuple[str, str], Reference] = {}
    for reference in references:
        first = found.setdefault(reference[:2], reference)
        if first.only_reads and not reference.only_reads:
            found[reference[:2]] = reference
    return list(found.values())


class Resource(Model):
    """Anything that users make and the store keeps."""

    kind: str
    name: Name
    """Unique within its kind, whatever the folder. Workflows, syncs, streams and checks share their names."""
    description: str = ""
    """A note, which searches look in too."""

    keeps_secrets: ClassVar[bool] = False
    """Headwater can make its secrets, so a file that leaves one out does not remove it."""

    def secrets(self) -> dict[str, str]:
        """Fields of type `SecretStr` are stored encrypted, apart from the versions. `a.b` is within `a`."""
        return {name: value.get_secret_value() for name, value in self if isinstance(value, SecretStr)}

    def audience(self) -> str:
        """Whom its secrets are sent to. A secret is kept for its audience, and goes to no other."""
        return ""

    def needed_secrets(self) -> list[str]:
        """Those without which it cannot be deployed. A model cannot demand them: documents lack them."""
        return []

    @classmethod
    def path_fields(cls) -> list[str]:
        return [
            name for name, field in cls.model_fields.items() if _is_local_path(field.rebuild_annotation())
        ]

    def local_fields(self) -> list[str]:
        """Those by which it reaches the machine that Headwater runs on. Setting one takes a permission."""
        return [name for name in self.path_fields() if getattr(self, name) is not None]

    def references(self) -> list[Reference]:
        """A kind that names other resources lists them here. Renaming, deleting and publishing go by it."""
        return []


def filled_in(document: Mapping[str, Any], secrets: Mapping[str, str]) -> dict[str, Any]:
    whole = dict(document)
    for name, secret in secrets.items():
        outer, _, inner = name.partition(".")
        whole[outer] = {**whole[outer], inner: secret} if inner else secret
    return whole
