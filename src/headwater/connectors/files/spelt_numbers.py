"""Numbers with a decimal comma or marks between thousands, rewritten as plain ones."""

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import null_where, present
from headwater.errors import quoted

_GROUPS = {",": ",", ".": ".", " ": " \xa0\u202f\u2009", "'": "'’"}
_LOOK_ALIKES = dict(zip("\u2212０１２３４５６７８９．，－", "-0123456789.,-", strict=True))
_CURRENCY = "[$€£¥￥]"
_GAP = "[ \xa0\u202f]*"
_BYTE = r"(25[0-5]|2[0-4]\d|[01]?\d?\d)"
_CODE = rf"^({_BYTE}(\.{_BYTE}){{3}}|\d{{3}}([ .]\d{{3}}){{2}})$"


class Numbers:
    """Its ways of reading are the decimal marks."""

    def __init__(self, decimal: str | None, thousands: str | None, *, is_known: bool = False) -> None:
        """Unless the column `is_known` to hold numbers, $1, (1) and 1- are none, though (1.50) is."""
        self._is_known = is_known
        self._currency: str | None = None
        amount = r"\d[^()]*" if is_known else r"\d[^()]*[.,]\d+"
        self._negative = rf"^(?:\(({amount})\)|({amount})-)$"
        implied = decimal or {",": ".", ".": ","}.get(thousands or "")
        self.ways: tuple[str, ...] = (implied,) if implied else (".", ",")
        self._groups = _GROUPS.get(thousands, "") if thousands else "".join(_GROUPS.values())
        self._is_told = thousands is not None

    def is_plain(self, text: pa.Array, way: str) -> bool:
        # The last three are the first bytes of the signs that are not ASCII.
        found = present(text, b"-,( $'\xc2\xe2\xef" + (b"." if way == "," else b""))
        return not found or (found == b"-" and not pc.ends_with(text, "-").true_count)

    def rewritten(self, text: pa.Array, way: str) -> pa.Array:
        """NULL where a value is no number when read this way, nor a word such as NaN."""
        for sign, plain in _LOOK_ALIKES.items():
            if present(text, sign.encode()[:1]):
                text = pc.replace_substring(text, sign, plain)
        if self._is_known and present(text, b"$\xc2\xe2\xef"):
            text = self._without_currency(text)
        if present(text, b"(") or pc.ends_with(text, "-").true_count:
            text = pc.replace_substring_regex(text, self._negative, r"-\1\2")
        found = present(text, b",. '\xc2\xe2")
        groups = [sign for sign in self._groups if sign != way and sign.encode()[0] in found]
        wholes = [r"\d*", *(rf"[1-9]\d{{0,2}}([{sign}]\d{{3}})+" for sign in groups)]
        # India groups by lakhs and crores.
        wholes += [r"[1-9]\d?(,\d\d)+,\d{3}"] * ("," in groups)
        number = rf"^[-+]?({'|'.join(wholes)})([{way}]\d*)?([eE][-+]?\d+)?$|^[-+]?[A-Za-z]+$"
        text = null_where(text, pc.invert(pc.match_substring_regex(text, number)))
        for sign in groups:
            text = pc.replace_substring(text, sign, "")
        return text if way == "." else pc.replace_substring(text, ",", ".")

    def _without_currency(self, text: pa.Array) -> pa.Array:
        """A column has one, its first. An amount in another is no number."""
        if self._currency is None:
            signs = pc.extract_regex(text, f"(?P<sign>{_CURRENCY})").drop_null()
            if not len(signs):
                return text
            self._currency = signs[0]["sign"].as_py()
        sign = f"[{self._currency}]"
        amount = rf"^([-+(]?){sign}{_GAP}([-(]?\d.*)$|^(.*\d){_GAP}{sign}(\)?)$"
        return pc.replace_substring_regex(text, amount, r"\1\2\3\4")

    def may_be_codes(self, text: pa.Array) -> bool:
        """Whether all are like IP addresses or phone numbers."""
        return not self._is_told and not pc.match_substring_regex(text, _CODE).false_count

    def phrase(self, way: str, example: str) -> str:
        if way == "," and "," in example:
            return "decimal commas"
        if self._currency:
            return f"amounts in {self._currency}"
        is_grouped = any(sign in example for sign in self._groups if sign != way)
        return "thousands marks" if is_grouped else f"numbers such as {quoted(example)}"


def has_decimal_commas(text: pa.Array) -> bool:
    """Whether all values are numbers when a comma is the decimal mark, and not all otherwise."""
    numbers = Numbers(None, None)
    comma, point = (numbers.rewritten(text, way).null_count for way in ",.")
    return bool(present(text, b",")) and text.null_count == comma < point
