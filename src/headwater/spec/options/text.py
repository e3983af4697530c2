"""How text is encoded, cut into cells, and read as numbers and dates."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from headwater.spec.base import Count, For, Late, Model, invalid

DateOrder = Literal["day-first", "month-first", "year-first"]
FIRST_YEAR = 1970
_CSV = For("files", formats=["csv"])
_GRIDS = For("files", formats=["csv", "excel"])
_TEXTS = For("files", formats=["csv", "json", "jsonl"])
_SIGNS = {
    "\\t": "\t",
    "tab": "\t",
    "space": " ",
    "comma": ",",
    "point": ".",
    "semicolon": ";",
    "apostrophe": "'",
    "backslash": "\\",
}


def _is_sign(value: str, excepted: str) -> bool:
    return len(value) == 1 and value.isascii() and not value.isalnum() and value not in f"\0\r\n{excepted}"


def _delimiter(value: str) -> str:
    if not _is_sign(value := _SIGNS.get(value, value), '"'):
        raise invalid('a delimiter is one ASCII sign other than a quote, or "tab"')
    return value


def _sign_or_none(value: str) -> str:
    if (value := _SIGNS.get(value, value)) != "none" and not _is_sign(value, " \t,;|"):
        raise invalid('expected one ASCII sign that is no delimiter, or "none"')
    return value


def _decimal(value: str) -> str:
    if (value := _SIGNS.get(value, value)) not in (".", ","):
        raise invalid('expected "point" or "comma"')
    return value


def _thousands(value: str) -> str:
    if (value := _SIGNS.get(value, value)) not in (".", ",", " ", "'", "none"):
        raise invalid('expected "comma", "point", "space", "apostrophe" or "none"')
    return value


def _encoding(value: str) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except (LookupError, ValueError):
        raise invalid(f'unknown encoding "{value}"; try utf-8, gb18030, big5 or cp1252') from None


def _words(value: Any) -> Any:
    listed = value if isinstance(value, list | tuple) else [value]
    return [str(word) if type(word) is int else word for word in listed]


_Encoding = Annotated[str, AfterValidator(_encoding)]
_Sign = Annotated[str, AfterValidator(_sign_or_none)]
DecimalMark = Annotated[str, AfterValidator(_decimal)]
ThousandsMark = Annotated[str, AfterValidator(_thousands)]


class _Text(Model):
    delimiter: Annotated[Late[Annotated[str, AfterValidator(_delimiter)] | None], _CSV] = None
    """One ASCII sign, or `tab`, `space`, `comma` or `semicolon`. By default a source's is detected, and a
    target's is a comma, or a tab in `.tsv` and `.tab`.
    """
    header: Annotated[Late[bool], _GRIDS] = True
    """Whether the first line holds the names. Without one, a source's columns are `column_1`, `column_2` and
    so on.
    """


class TextReading(_Text):
    encoding: Annotated[Late[_Encoding | None], _TEXTS] = None
    """Any that Python knows, such as `shift_jis` or `cp1250`; a byte-order mark overrules it. By default it
    is detected in CSV, and JSON is UTF-8, UTF-16 or UTF-32.
    """
    skip_lines: Annotated[Late[Count | None], _CSV] = None
    """How many lines stand above the header; 0 says that the first is the header. By default a title is
    detected.
    """
    skip_footer: Annotated[Late[Annotated[int, Field(ge=0, le=1000)]], _GRIDS] = 0
    """How many lines at the end are left out, such as a total. Those with nothing but spaces and delimiters
    do not count.
    """
    ragged_rows: Annotated[Late[Literal["dirty", "fill"]], _CSV] = "dirty"
    """With `fill`, missing last fields are NULL, and surplus empty ones are dropped."""
    quote: Annotated[Late[_Sign | None], _CSV] = None
    """The sign around a field, or `none`. By default it is detected."""
    escape: Annotated[Late[_Sign | None], _CSV] = None
    """The sign before a quote inside a field, such as `backslash`, or `none`. By default it is detected."""
    decimal: Annotated[Late[DecimalMark | None], _GRIDS] = None
    """`point` or `comma`. By default it is detected for each column."""
    thousands: Annotated[Late[ThousandsMark | None], _GRIDS] = None
    """`comma`, `point`, `space`, `apostrophe` or `none`. By default it is detected."""
    date_order: Annotated[Late[DateOrder | None], _GRIDS] = None
    """Of dates such as 05/01/2026. By default it is detected for each column."""
    first_year: Annotated[Late[Annotated[int, Field(ge=1000, le=9900)]], _GRIDS] = FIRST_YEAR
    """The earliest year that two digits stand for."""
    null_values: Annotated[Late[Annotated[list[str], BeforeValidator(_words)]], _GRIDS] = Field(
        default_factory=list
    )
    """Words that stand for NULL, such as `NA`. In quotes they stay words, unless the file quotes every
    field.
    """
    empty_rows: Annotated[Late[Literal["skip", "keep"] | None], _CSV] = None
    """With `keep`, a line of delimiters alone is a row of NULLs; with one column, a blank line is. By default
    they are skipped, except in a file of one column.
    """
    types: Annotated[dict[str, str], _GRIDS] = Field(default_factory=dict)
    """A type by column, such as `text` or `decimal(12,2)`, in place of the one detected."""

    @model_validator(mode="after")
    def _signs_differ(self) -> Self:
        for one, other in (("decimal", "thousands"), ("delimiter", "quote"), ("delimiter", "escape")):
            if (sign := getattr(self, one)) and len(sign) == 1 and sign == getattr(self, other):
                raise invalid(f"{one} and {other} cannot be the same sign", other)
        return self


class TextWriting(_Text):
    encoding: Annotated[Late[_Encoding | None], _CSV] = None
    """By default UTF-8, or that of the file that is appended to. `utf-8-sig`, `utf-16` and `utf-32` start
    with a byte-order mark. A character that it lacks makes its row dirty.
    """
    decimal: Annotated[Late[DecimalMark | None], _CSV] = None
    """`point` or `comma`. By default a point, or what the file that is appended to has."""
    for_spreadsheet: Annotated[Late[bool], _CSV] = False
    """Start UTF-8 with a byte-order mark, and put `'` before a text that starts with `=`, `+`, `-` or `@`."""
