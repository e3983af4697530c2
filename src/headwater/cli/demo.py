"""`headwater demo`."""

import shlex
from typing import Annotated

import typer


def demo(
    no_serve: Annotated[bool, typer.Option("--no-serve", help="Print the result and exit.")] = False,
) -> None:
    """Run the orders example on SQLite, and show its result and lineage."""
    from headwater.cli.reporting import run_summary
    from headwater.cli.tables import table
    from headwater.control.demo import run_demo

    result = run_demo()
    edges = [
        (f"{str(edge.source_table).rpartition('/')[2]}.{edge.source_column}", edge.role, edge.subtype)
        for edge in result.edges
    ]
    sections = [
        run_summary(result.run),
        f"tier_summary\n\n{table(result.columns, result.rows)}",
        f"Where tier_summary.total_amount comes from\n\n{table(('source', 'role', 'subtype'), edges)}",
        f"The demo has a home of its own. To look further:\n"
        f"  HEADWATER_HOME={shlex.quote(str(result.home))} headwater runs show",
    ]
    typer.echo("\n\n".join(sections))
