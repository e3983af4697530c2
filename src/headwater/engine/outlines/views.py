"""Reads the definitions of a database's views. It is light enough for a server."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from headwater.connectors.abilities import abilities
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.registry import require
from headwater.connectors.structure import Browsable, KnowsViews, ViewText
from headwater.engine.databases.naming import is_ours
from headwater.engine.outlines.model import Outline
from headwater.engine.outlines.systems import Systems, impatient, is_unmade
from headwater.errors import Cancelled, HeadwaterError
from headwater.spec.connections import Connection


@dataclass(frozen=True)
class Views:
    digest: str
    """Of all their definitions."""
    plans: Outline | None
    """None if the digest is the one that was known."""


NO_VIEWS = Views("", {})


def may_have_views(connection: Connection) -> bool:
    """It opens nothing."""
    return "browse" in abilities(type(connection)) and not is_unmade(connection)


def survey_views(
    wanted: Mapping[str, tuple[Connection, str | None]], cancellation: Cancellation, *, traces: bool
) -> dict[str, Views | HeadwaterError]:
    """Each comes with its last digest. Without `traces`, one whose views have changed is left out."""
    systems = Systems({own.name: impatient(own) for own, _ in wanted.values()}, cancellation)
    found: dict[str, Views | HeadwaterError] = {}
    for key, (connection, last) in wanted.items():
        try:
            texts = systems.ask(connection.name, _texts)
            digest = (
                hashlib.sha256(repr((connection.lineage_namespace, texts)).encode()).hexdigest()[:32]
                if texts
                else ""
            )
            if digest == last or not texts:
                found[key] = Views(digest, None if digest == last else {})
            elif traces:
                # It brings sqlglot, and the catalogs of some databases bring Arrow.
                from headwater.engine.outlines.view_lineage import trace_views

                found[key] = Views(digest, trace_views(systems, connection.name, texts))
        except Cancelled:
            raise
        except HeadwaterError as error:
            found[key] = error
    return found


def _texts(connection: Connection, cancellation: Cancellation) -> Sequence[ViewText]:
    with require(connection, Browsable, "be browsed").open_catalog(cancellation) as catalog:
        texts = catalog.views() if isinstance(catalog, KnowsViews) else ()
    return sorted(
        (text for text in texts if not is_ours(text.name)), key=lambda text: (text.schema, text.name)
    )
