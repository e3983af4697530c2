"""How much SQL lineage takes on. Past a limit it gives an issue, and goes on with the rest if it can."""

MAX_SCRIPT_CHARACTERS = 32_000_000
MAX_STATEMENT_CHARACTERS = 4_000_000
MAX_NESTING = 200
"""Of parentheses, brackets and CASE in one statement, and of blocks in a routine."""
MAX_COLUMNS = 20_000
"""Of one query. `SELECT *, *` doubles them, so a short script could ask for any number."""
MAX_EDGES = 1_000_000
"""Of one script. Past it, the edges that shape rows are left out."""
MAX_FAILURES = 200
"""Statements that could not be read, after which the text is taken not to be SQL of this dialect."""
MAX_EXPRESSION_CHARACTERS = 1_000
"""An edge's expression is cut here."""
