"""The secrets that a text surely has, by what stands around them."""

import re
from typing import Literal

from headwater.spec import placeholders
from headwater.spec.passwords.spans import Patterns, Span, joined, replaced
from headwater.spec.passwords.words import SURE, may_hold_secrets

BLANK = "<secret>"
"""What a bundle has in the place of one."""
Language = Literal["text", "sql", "code", "prose"]

_SETTING = re.compile(
    r"true|false|yes|no|on|off|none|null|[01]|basic|bearer|simple|plain|kerberos|ldap|oauth2?", re.IGNORECASE
)
_VARIABLE = re.compile(r"(?:^|\s)(?:[$`]|%[s(]|\{\w*[}\[.])")
_STRING = r"'(?P<it>(?:[^']|'')++)'"

_ANYWHERE = Patterns(
    # Addresses.
    r"""://[^\s/:@'"]{0,200}:(?!\d+[?;,#])(?P<it>[^\s/'"]{1,500})@""",
    r"https?://(?P<it>[\w-]{20,200})@",
    r"""jdbc:oracle:\w+:[^\s/@'"]{1,200}/(?P<it>[^\s@'"]{1,500})@""",
    rf"""[?&][\w.-]{{0,60}}?{SURE}=(?P<it>[^\s&;'"]+)""",
    r"[?&](?:key|sig|sign)=(?P<it>[\w%+/=-]{16,})",
    r"(?:hooks\.slack\.com/services|/bot/v2/hook|/api/webhooks)/(?P<it>[\w/-]{16,})",
    # Connection strings.
    r"""; ?(?:password|pwd)=(?P<it>\{[^}\n]{1,500}\}|[^\s;'"]+)""",
    r"""\b(?:host|port|dbname|user)=[^\s,]{1,200} +password=(?P<it>[^\s'"]+)""",
    r'LoginModule\s[^;]{0,300}?\bpassword="(?P<it>[^"\n]+)"',
    # Options and clauses of SQL.
    rf"{SURE}'\s*=\s*{_STRING}",
    rf"\bidentified\s+(?:with\s+\w+\s+)?by\s+{_STRING}",
    rf"\b(?:with|by)\s+password\s*=\s*n?{_STRING}",
    rf"\b(?:password|secret|secret_access_key|credentials) +(?!'[\s,|)+;]){_STRING}",
    r"\bbearer (?=[a-z_.-]{0,200}\d)(?P<it>[\w.~+/=-]{12,})",
    r"PRIVATE KEY-----\s*+(?P<it>[\w+/=\\]++(?:\s++[\w+/=\\]++)*+)\s*+-----END",
)
# Elsewhere, these are two columns.
_HAS_PROPERTIES = re.compile(r"\b(?:properties|s3|files|kafka)\s*\(|\bwith\s+broker\b", re.IGNORECASE)
_PROPERTIES = Patterns(rf'{SURE}"\s*=\s*"(?P<it>[^"\n]+)"')
_CODE = Patterns(
    rf"""{SURE}['"]?\]? *[:=] *(?P<mark>['"])(?![\s,+)%.;|\]])"""
    r"(?P<it>(?:\\.|(?!(?P=mark))[^\n\\])++)(?P=mark)",
    r"""(?-i:PASSWORD|_PWD|_PASS|SECRET|TOKEN|(?:API|ACCESS|SECRET)_?KEY)="""
    r"""(?P<it>[^\s'";(\[,)]{1,2000}+)(?![^\s'";])""",
    rf"""(?<!\S)--(?!no-)[\w-]{{0,60}}?{SURE}[= ]['"]?(?P<it>[^\s'"|<>&;\\-][^\s'";]*)""",
    rf"""(?:-H|--header) +['"][\w-]{{0,60}}?{SURE}: *(?P<it>[^'"\n]+)""",
    r"""\bcurl\b.{0,300}? (?:-u|--user) +['"]?[^\s:'"]{1,200}:(?P<it>[^\s'"]+)""",
    r"""\bmysql(?:dump|admin)? [^\n|;&]{0,300}?(?<= )(?-i:-p)['"]?(?P<it>[^\s'"]+)""",
)
_PROSE = Patterns(
    rf"""(?:{SURE}|密[码碼])['"]? *[:=：] *"""
    rf"""(?P<it>(?=[^\s'"]{{0,200}}\d)[^\s'"]++|[^\s'"]{{1,200}}+(?=[ \t]*$))"""
)
_QUOTED = r"""'[^'\n]*'|"[^"\n]*"|"""
_REMARKS: dict[Language, re.Pattern[str]] = {
    "sql": re.compile(rf"{_QUOTED}(?<!\S)(?P<it>--[^\n]*|/\*.*?(?=\*/|\Z))", re.DOTALL),
    "code": re.compile(rf"{_QUOTED}(?<!\S)(?P<it>#.*)"),
    "prose": re.compile(r"(?P<it>.+)", re.DOTALL),
}


def is_literal(value: str) -> bool:
    return bool(value.strip()) and not (placeholders.names_in(value) or _SETTING.fullmatch(value))


def remarks_in(text: str, language: Language) -> list[Span]:
    found = _REMARKS[language].finditer(text) if language in _REMARKS else ()
    return [own.span("it") for own in found if own["it"]]


def secrets_in(text: str, language: Language) -> list[Span]:
    """In their order, with the blanks that it has already."""
    if not may_hold_secrets(text):
        return []

    def found(patterns: list[Patterns], within: Span | None, *, is_code: bool) -> list[Span]:
        values = ((span, text[slice(*span)]) for own in patterns for span in own.spans(text, within))
        return [
            span for span, value in values if is_literal(value) and not (is_code and _VARIABLE.search(value))
        ]

    is_code, has_properties = language == "code", bool(_HAS_PROPERTIES.search(text))
    spans = found([_ANYWHERE, *[_PROPERTIES] * has_properties, *[_CODE] * is_code], None, is_code=is_code)
    for remark in remarks_in(text, language):
        spans += found([_PROPERTIES, _CODE, _PROSE], remark, is_code=True)
    # With that, it is XML.
    if "</secret>" not in text:
        spans += (blank.span() for blank in re.finditer(BLANK, text))
    return joined(spans)


def blanked(text: str, language: Language = "prose") -> str:
    spans = secrets_in(text, language)
    return replaced(text, spans, [BLANK] * len(spans))
