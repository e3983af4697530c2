"""`headwater roles` and `headwater grants`."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, has_command
from headwater.errors import DefinitionError, suggestion

T = TypeVar("T", bound=str)
roles_app = typer.Typer(help="List the roles, or make, change and delete one.", rich_markup_mode=None)
app = typer.Typer(help="List the grants, or give and revoke one.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The role.")]
User = Annotated[str | None, Option(metavar="NAME", help="A user's name.")]
Role = Annotated[str | None, Option(metavar="NAME", help="A role's name.")]
Folder = Annotated[str | None, Option(metavar="PATH", help="It covers all below it but connections.")]
Connection = Annotated[str | None, Option(metavar="NAME", help="Or * for every connection.")]


@roles_app.callback(invoke_without_command=True)
def list_roles(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.access import roles

    found = desk.listed(None, roles.list_roles)
    rows = [(role.name, role.permissions, role.description) for role in found]
    typer.echo(json_text({"roles": found}) if as_json else text_table(["name", "permissions", ""], rows))


@roles_app.command("set")
def set_role(
    name: Name,
    permissions: Annotated[
        str | None, Option(metavar="LIST", help="Of admin, connect, lineage and local, with commas; or none.")
    ] = None,
    description: Annotated[str | None, Option(metavar="TEXT", help="What it is for.")] = None,
) -> None:
    """Make a role, or change one."""
    from headwater.cli import desk
    from headwater.control.access import rights, roles

    chosen = None if permissions is None else _chosen(permissions, rights.PERMISSIONS, "permission")
    role = desk.call(roles.set_role, name, description, chosen)
    typer.echo(f"role {role.name}: {', '.join(role.permissions) or 'no permissions'}")


@roles_app.command("delete")
def delete_role(name: Name) -> None:
    """Delete a role, with its grants."""
    from headwater.cli import desk
    from headwater.control.access import roles

    desk.call(roles.delete_role, name)
    typer.echo(f"role {name}: deleted")


@app.callback(invoke_without_command=True)
def list_grants(
    context: typer.Context,
    folder: Folder = None,
    connection: Connection = None,
    user: User = None,
    role: Role = None,
    as_json: Json = False,
) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.access import grants

    found = desk.listed(None, grants.list_grants, folder, connection, user, role)
    rows = [
        (
            f"user {g.user}" if g.user else f"role {g.role}",
            f"folder {g.folder}" if g.folder else f"connection {g.connection}",
            g.actions,
        )
        for g in found
    ]
    typer.echo(
        json_text({"grants": found}) if as_json else text_table(["to", "on", "may"], rows, "no grants")
    )


@app.command("set")
def set_grant(
    actions: Annotated[
        str, Argument(metavar="ACTIONS", help="Of view, edit, run and manage, with commas; or none.")
    ],
    folder: Folder = None,
    connection: Connection = None,
    user: User = None,
    role: Role = None,
) -> None:
    """Say what a user or role may do in a folder or with a connection."""
    from headwater.cli import desk
    from headwater.control.access import grants, rights

    given = desk.call(
        grants.set_grant, _chosen(actions, rights.ACTIONS, "action"), folder, connection, user, role
    )
    typer.echo(f"{user or role} may {', '.join(given)}" if given else f"{user or role} has no grant there")


def _chosen(text: str, known: Sequence[T], what: str) -> list[T]:
    words = set(text.lower().replace(",", " ").split()) - {"none"}
    for word in words.difference(known):
        raise DefinitionError(f'unknown {what} "{word}".{suggestion(word, known)}')
    return [name for name in known if name in words]
