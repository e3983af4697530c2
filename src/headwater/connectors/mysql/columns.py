"""The clauses of each column, as SHOW CREATE TABLE prints them.

To change one thing about a column is to restate all of it, and `information_schema` does not tell all.
"""

from headwater.connectors import ddl
from headwater.connectors.mysql import wire
from headwater.connectors.mysql.client import Client
from headwater.sql.dialects import MYSQL

# In the order that both servers accept.
CLAUSES = ("type", "compression", "collation", "generated", "null", "default", "other", "comment", "check")
_OPENERS = {
    **dict.fromkeys(("CHARACTER", "COLLATE"), "collation"),
    **dict.fromkeys(("NOT", "NULL"), "null"),
    **dict.fromkeys(("ON", "AUTO_INCREMENT", "INVISIBLE", "WITH", "WITHOUT", "REF_SYSTEM_ID"), "other"),
    "GENERATED": "generated",
    "DEFAULT": "default",
    "COMMENT": "comment",
    "CHECK": "check",
}


def clauses_of(client: Client, relation: str) -> dict[str, dict[str, str]]:
    """By the column's quoted name."""
    # Some modes leave clauses out, or quote names in another way.
    client.execute("SET sql_mode = '', sql_quote_show_create = 1")
    text = ""
    # MariaDB prints a binary default as it is, and the driver would fail to decode it.
    with client.errors():
        for result in wire.text_results(client.connection, f"SHOW CREATE TABLE {relation}"):
            for row in () if isinstance(result, int) else result[1]:
                row.read_length_coded_string()
                text = row.read_length_coded_string().decode(errors="replace")
    return {name.strip(): _clauses(rest) for name, *rest in ddl.definitions(text, MYSQL)}


def _clauses(pieces: list[str]) -> dict[str, str]:
    found = dict.fromkeys(CLAUSES, "")
    clause, before = "type", ""
    for piece in pieces:
        word = piece.strip()
        if word.startswith("/*"):
            clause = "compression" if "COMPRESSED" in word else "other"
        elif before != "DEFAULT":
            clause = _OPENERS.get(word, clause)
        found[clause] += piece
        before = word
    return {name: text.strip() for name, text in found.items()}


def default_of(clauses: dict[str, str]) -> str | None:
    expression = clauses["default"].removeprefix("DEFAULT").strip()
    return None if expression in ("", "NULL") else expression
