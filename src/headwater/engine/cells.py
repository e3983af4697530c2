"""Values as previews and reports show them."""

CELL_CHARACTERS = 2000


def cut(text: str | None) -> str | None:
    return text[:CELL_CHARACTERS] + "…" if text and len(text) > CELL_CHARACTERS else text
