"""`headwater users` and `headwater token`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, has_command

if TYPE_CHECKING:
    from pydantic import SecretStr

    from headwater.control.access.users import User

app = typer.Typer(help="List the users, or make, change and delete one.", rich_markup_mode=None)
token = typer.Typer(help="List the tokens, or make and revoke one.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The user.")]
TokenName = Annotated[str, Argument(metavar="NAME", help="Tells it from its user's other tokens.")]
FullName = Annotated[str | None, Option(metavar="TEXT", help="What others see beside the name.")]
Email = Annotated[str | None, Option(metavar="ADDRESS", help="Where their alerts go. Empty for none.")]
Roles = Annotated[
    list[str] | None, Option("--role", metavar="NAME", help="May repeat. They replace the roles before.")
]
Ask = Annotated[
    bool,
    Option("--ask", help="Ask for the password, or read it from standard input. By default one is made up."),
]
Owner = Annotated[
    str | None,
    Option(metavar="NAME", help="Whose it is. By default yours, or here the oldest administrator's."),
]


@app.callback(invoke_without_command=True)
def list_users(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.access import users

    found = desk.listed(None, users.list_users)
    rows = [(u.name, u.full_name, u.email, u.roles, u.signed_in_at or "never", _marks(u)) for u in found]
    typer.echo(
        json_text({"users": found})
        if as_json
        else text_table(["name", "", "email", "roles", "signed in", ""], rows, "no users")
    )


def _marks(user: "User") -> str:
    return ", ".join(["single sign-on"] * bool(user.single_sign_on) + ["disabled"] * user.disabled)


@app.command("create")
def create_user(
    name: Name,
    full_name: FullName = None,
    email: Email = None,
    role: Roles = None,
    ask: Ask = False,
    inherit_alerts: Annotated[
        bool, Option("--inherit-alerts", help="Let them get the alerts of a deleted user of this name.")
    ] = False,
) -> None:
    """Make a user. A password that is made up is printed."""
    from headwater.cli import desk
    from headwater.control.access import users

    made = desk.call(
        users.create_user, name, full_name or "", role or (), _password(ask), email or "", inherit_alerts
    )
    typer.echo(made.password or f"user {made.user.name}: made")


@app.command("set")
def change_user(
    name: Name,
    full_name: FullName = None,
    email: Email = None,
    role: Roles = None,
    no_roles: Annotated[bool, Option("--no-roles", help="Take all roles away.")] = False,
    disabled: Annotated[
        bool | None, Option("--disable/--enable", help="A disabled user cannot get in.")
    ] = None,
) -> None:
    """Change a user.

    A disabled user's sessions end, and their tokens do not work meanwhile.
    """
    from headwater.cli import desk
    from headwater.control.access import users

    user = desk.call(users.change_user, name, full_name, role or ([] if no_roles else None), disabled, email)
    typer.echo(f"user {user.name}: {', '.join(user.roles) or 'no roles'}{'; disabled' * user.disabled}")


@app.command()
def profile(email: Annotated[str, Option(metavar="ADDRESS", help="Empty for none.")]) -> None:
    """Say where your own alerts go, on a server."""
    from headwater.cli import desk
    from headwater.control.access import signing_in

    me = desk.call(signing_in.change_profile, email)
    typer.echo(f"user {me.name}: {me.email or 'no mail address'}")


@app.command()
def reset_password(name: Name, ask: Ask = False) -> None:
    """Give a user a new password, and end their sessions. Their tokens stay.

    On the server's machine, this is the way back in.
    """
    from headwater.cli import desk
    from headwater.control.access import users

    made = desk.call(users.reset_password, name, _password(ask))
    typer.echo(made.password or f"user {made.user.name}: has the new password")


@app.command()
def link(
    name: Name, subject: Annotated[str, Option(metavar="TEXT", help="Their claim sub at the provider.")]
) -> None:
    """Have a user sign in by single sign-on, in place of their password.

    The password is removed and sessions end; roles, grants and tokens stay. It also moves a user to a new
    oidc_issuer.
    """
    from headwater.cli import desk
    from headwater.control.access.sso import linking

    typer.echo(f"user {desk.call(linking.link_user, name, subject).name}: uses single sign-on")


@app.command()
def unlink(name: Name) -> None:
    """Part a user from the provider, and from the roles of their groups.

    Their sessions end. Tokens that had stopped are revoked; the others stay, with no limit of
    oidc_token_days. Give them a password with reset-password.
    """
    from headwater.cli import desk
    from headwater.control.access.sso import linking

    typer.echo(
        f"user {desk.call(linking.unlink_user, name).name}: unlinked; reset-password gives them a password"
    )


@app.command("delete")
def delete_user(name: Name) -> None:
    """Delete a user, with their grants and tokens.

    A later user of that name sees none of their single copies or audit entries.
    """
    from headwater.cli import desk
    from headwater.control.access import users

    desk.call(users.delete_user, name)
    typer.echo(f"user {name}: deleted")


def _password(ask: bool) -> "SecretStr | None":
    from pydantic import SecretStr

    if not ask:
        return None
    if sys.stdin.isatty():
        return SecretStr(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    return SecretStr(sys.stdin.readline().removeprefix("\ufeff").rstrip("\r\n"))


@token.callback(invoke_without_command=True)
def list_tokens(
    context: typer.Context,
    everyone: Annotated[bool, Option("--all", help="Every user's, on a server too.")] = False,
    as_json: Json = False,
) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.access import tokens

    found = desk.listed(None, tokens.list_tokens, everyone=everyone)
    rows = [(t.name, t.user, t.created_at, t.expires_at or "never", t.used_at or "never") for t in found]
    typer.echo(
        json_text({"tokens": found})
        if as_json
        else text_table(["name", "user", "made", "ends", "used"], rows, "no tokens")
    )


@token.command("create")
def create_token(
    name: TokenName,
    user: Owner = None,
    days: Annotated[
        int | None, Option(min=1, max=36_500, metavar="N", help="By default it lasts until it is revoked.")
    ] = None,
) -> None:
    """Print a new token, for --server and for Authorization: Bearer."""
    from headwater.cli import desk
    from headwater.control.access import tokens

    typer.echo(desk.call(tokens.create_token, name, user, days).secret)


@token.command()
def revoke(name: TokenName, user: Owner = None) -> None:
    """End a token at once."""
    from headwater.cli import desk
    from headwater.control.access import tokens

    desk.call(tokens.revoke_token, name, user)
    typer.echo(f"token {name}: revoked")
