"""The named formats of text, as patterns."""

from typing import Literal

FormatName = Literal["email", "phone", "china_mobile", "china_id", "url", "uuid", "ipv4", "date"]

_WORD = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[A-Za-z0-9]+(-+[A-Za-z0-9]+)*"
_BYTE = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_FOURTH = r"(0[48]|[2468][048]|[13579][26])"


def _day(mark: str) -> str:
    month_and_day = (
        rf"(0[1-9]|1[0-2]){mark}(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2]){mark}(29|30)|(0[13578]|1[02]){mark}31"
    )
    return rf"([12]\d{{3}}{mark}({month_and_day})|([12]\d{_FOURTH}|(1[26]|2[048])00){mark}02{mark}29)"


FORMATS: dict[FormatName, str] = {
    "email": rf"{_WORD}(\.{_WORD})*@{_LABEL}(\.{_LABEL})+",
    "phone": r"\+?(\d{1,3} ?)?\(\d{1,4}\)([ -]?\d){5,11}|\+?\d([ -]?\d){6,14}",
    "china_mobile": r"(\+?86[ -]?)?1[3-9]\d{9}",
    "china_id": rf"[1-9]\d{{5}}{_day('')}\d{{3}}[\dXx]",
    "url": rf"https?://{_LABEL}(\.{_LABEL})*(:\d{{1,5}})?([/?#]\S*)?",
    "uuid": r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}",
    "ipv4": rf"{_BYTE}(\.{_BYTE}){{3}}",
    "date": _day("-"),
}
