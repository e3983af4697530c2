"""Schemas that come from outside the scripts: from JSON, from files of DDL, or from a live database."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from headwater.control.access.actors import local_actor
from headwater.control.lineage.scripts import SUFFIXES, Script, UnreadableFileError, find_scripts, read_text
from headwater.errors import BuildError, DefinitionError
from headwater.lineage.catalog import KnownTable, Name, identity
from headwater.spec.connections import Connection, is_url

if TYPE_CHECKING:
    from headwater.connectors.protocols import Executable

Schema: TypeAlias = Mapping[str, Any] | str | os.PathLike[str] | Script
_FORM = '{"table": {"column": "TYPE"}}'


def load_schemas(schemas: Iterable[Schema], dialect: str, encoding: str | None) -> dict[Name, KnownTable]:
    """Where several describe one table, the last counts."""
    tables: dict[Name, KnownTable] = {}
    for schema in schemas:
        if isinstance(schema, Mapping):
            tables |= _tables(schema, "the schema")
            continue
        for script in [schema] if isinstance(schema, Script) else find_scripts([schema]):
            try:
                text = read_text(script, encoding if script.name.lower().endswith(SUFFIXES) else None)[0]
            except UnreadableFileError as error:
                raise DefinitionError(f"{script.name}: {error}") from None
            if Path(script.name).suffix.lower() in SUFFIXES:
                tables |= _defined(text, script.name, dialect, tables)
            else:
                tables |= _tables(_json(text, script.name), script.name)
    return tables


def _json(text: str, file: str) -> object:
    def without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
        if len(found := dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            raise DefinitionError(f'{file}: "{next(n for n in names if names.count(n) > 1)}" is there twice')
        return found

    try:
        return json.loads(text.removeprefix("\ufeff"), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise DefinitionError(f"{file}:{error.lineno}:{error.colno}: not JSON: {error.msg}") from None
    except RecursionError:
        raise DefinitionError(f"{file}: nested too deeply for {_FORM}") from None


def _tables(schema: object, where: str) -> dict[Name, KnownTable]:
    def walk(node: object, name: Name) -> Iterator[tuple[Name, Sequence[str]]]:
        nested = isinstance(node, Mapping) and all(
            isinstance(v, Mapping | list | tuple) for v in node.values()
        )
        if isinstance(node, Mapping) and nested and len(name) < 4 and (node or not name):
            for key, inner in node.items():
                yield from walk(inner, (*name, *(part.strip('"`[]') for part in str(key).split("."))))
        elif name and isinstance(node, Mapping | list | tuple) and all(isinstance(c, str) for c in node):
            yield name, list(node)
        else:
            what = f'the columns of "{".".join(name)}"' if name else "tables"
            raise DefinitionError(f"{where}: expected {what}, as in {_FORM}")

    return {identity(name): KnownTable(columns=tuple(columns) or None) for name, columns in walk(schema, ())}


def _defined(
    text: str, file: str, dialect: str, earlier: Mapping[Name, KnownTable]
) -> dict[Name, KnownTable]:
    from headwater.lineage.sql import read_script

    binder = read_script(text, dialect, lambda name: earlier.get(identity(name)))
    if not (definitions := binder.definitions()) and binder.issues:
        message, line, column = binder.issues[0]
        raise DefinitionError(f"{file}:{line}:{column}: {message}")
    return {identity(made.name): made.known for made in definitions}


def open_database(connection: str | Connection) -> "Executable":
    """A database by its URL, or by the name of its connection."""
    from headwater.connectors.protocols import Executable
    from headwater.connectors.registry import require
    from headwater.control.lifecycle.in_force import find_connection
    from headwater.control.workspace import open_workspace
    from headwater.spec.definitions import defined_connection

    if isinstance(connection, Connection):
        found = connection
    elif is_url(connection):
        found = defined_connection("connection", url=connection)
    elif any(mark in connection for mark in "@=/"):
        # Not shown, since it may hold a password.
        raise DefinitionError("the connection is not a URL such as postgresql://user:password@host/database")
    else:
        with open_workspace() as workspace:
            found = find_connection(workspace, local_actor(), connection)
    if (path := getattr(found, "path", None)) and not Path(path).exists():
        # Opening it would make an empty one.
        raise DefinitionError(f"no database file {path}")
    return require(found, Executable, "describe tables")


def look_up(database: "Executable", names: Iterable[Name]) -> dict[Name, KnownTable]:
    """Those of some tables that a database has, under the names that they were asked for by."""
    from headwater.connectors.cancellation import Cancellation

    found = {}
    with database.open_session(Cancellation()) as session:
        for name in names:
            with suppress(BuildError):
                dataset, table = session.find_table(name)
                location = (database.dialect.name, dataset.namespace, dataset.name)
                found[name] = KnownTable(columns=table.names if table else None, location=location)
    return found
