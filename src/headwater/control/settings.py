"""Settings: each is a HEADWATER_… variable, or else a line of `headwater.toml` in the home folder."""

import json
import os
import re
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from headwater.connectors.flink.setup import FlinkSetup
from headwater.errors import DefinitionError, suggestion

_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_LEAST = {
    "session_hours": 1,
    "lease_seconds": 3,
    "change_log_mb": 1,
    "flink_memory_mb": 512,
    "lineage_outbox_events": 1,
    "service_connections": 1,
    "call_millions": 1,
}
_RECORDS = ("none", "failures", "calls", "parameters")


@dataclass(frozen=True)
class Settings:
    home: Path
    memory_limit: str = "2GB"
    """What one dataflow, diff, check or sync may use before it spills to disk."""
    lineage_namespace: str = "headwater"
    """The namespace of jobs in OpenLineage events."""
    lineage_compact: bool = False
    """List the edges that shape rows once for each dataset, not under every column."""
    lineage_view_minutes: int = 60
    """How often a server reads the views of its databases again, for the lineage graph; 0 is never."""
    lineage_transports: str = ""
    """Where the OpenLineage events of all runs are sent: URLs, connections or files."""
    lineage_outbox_events: int = 50_000
    """The most events that are kept for one transport."""
    store: str | None = field(default=None, repr=False)
    """The URL of a PostgreSQL database to be the store, in place of the file `headwater.db`."""
    secret_key: str | None = field(default=None, repr=False)
    """32 random bytes in base64, which encrypt stored secrets, in place of the file `secret.key`. Further
    keys, after commas, only decrypt.
    """
    upgrade_backup: bool = True
    """Whether a store is backed up before it is migrated."""
    server: str | None = None
    """The URL of a server for commands to work on, in place of this home."""
    token: str | None = field(default=None, repr=False)
    """The token for that server."""
    admin_password: str | None = field(default=None, repr=False)
    """Of the first administrator, in place of one that is made up. It has no effect once there is one."""
    path_prefix: str = ""
    """Where a proxy shows the server, such as `/headwater`."""
    public_url: str | None = None
    """Where people open the web app, with any prefix. Alerts then link to their runs, replications and
    streams.
    """
    trusted_proxies: str | None = None
    """The addresses or networks whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed. Unset, the web
    app believes loopback, and the data service nobody.
    """
    service_connections: int = 8
    """The most that one process of the data service has to one database."""
    call_records: str = "calls"
    """Which calls of the data service are recorded: `none`, `failures`, `calls`, or `parameters`, which keeps
    their values too. Every call is counted in charts, metrics and alerts.
    """
    call_days: int = 7
    """How long those records are kept; 0 is for ever. Hourly counts are kept for `keep_days`."""
    call_millions: int = 5
    """The most of them that are kept, in millions."""
    session_hours: int = 168
    """How long a sign-in lasts."""
    password_sign_in: bool = True
    """Whether a password opens a session."""
    oidc_issuer: str | None = None
    """The OpenID provider, exactly as it spells itself, with or without a last `/`. It, the provider's
    endpoints and `public_url` need `https`, except on loopback.
    """
    oidc_client_id: str | None = None
    """Headwater's, at the provider."""
    oidc_client_secret: str | None = field(default=None, repr=False)
    """Only `headwater serve` needs it. No command hands it to a process that it starts."""
    oidc_client_auth: str | None = None
    """`client_secret_basic` or `client_secret_post`. Unset, as the provider's description says."""
    oidc_roles: str = ""
    """Each group's role, or list of roles. As a variable, `etl=developer,staff=viewer`, or the table in JSON.
    Groups are case-sensitive, and `*` is everyone whom the provider lets in.
    """
    oidc_groups_claim: str = "groups"
    """Where the groups are. Dots lead into objects, as in `realm_access.roles`. If the ID token lacks it, the
    user info is asked.
    """
    oidc_name_claim: str = "preferred_username"
    """Names a new user; failing that, `email` or `sub` does. What a name cannot hold becomes `_`."""
    oidc_scopes: str = "openid profile email"
    """What is asked of the provider."""
    oidc_label: str = ""
    """What the sign-in page calls the provider."""
    oidc_tls_ca: str | None = None
    """A PEM file with the provider's authority. A relative path starts at the home."""
    oidc_sign_out: bool = False
    """Signing out leads on to the provider's own sign-out; register `public_url` and a `/` as the address
    after it. Otherwise the provider's session stays, and the button lets the same person straight back in.
    """
    oidc_token_days: int = 30
    """How long after such a user's last sign-in their tokens work; 0 is for ever."""
    parallel_runs: int = 4
    """How many runs one worker has under way. With 0, a server runs none."""
    max_runs: int = 0
    """How many runs all workers together have under way; 0 is no limit."""
    lease_seconds: int = 60
    """How long a run's process may be silent before the run counts as lost; or a replication's or stream's,
    before it is taken over.
    """
    keep_days: int = 90
    """How long the records of runs and alerts, the logs of replications and streams, streams' starts, and
    closed dirty rows are kept; 0 is for ever.
    """
    shutdown_seconds: int = 20
    """How long a worker that is told to stop lets its runs go on."""
    http_hosts: str = "*"
    """The hosts that HTTP connections, webhooks and chats may call."""
    change_log: str = "files"
    """Where new captures keep their change logs: in segment files under `changes` in the home, or in a topic
    of the Kafka connection of this name. A capture keeps the kind that it was made with.
    """
    change_log_mb: int = 10_240
    """The most that one change log may hold. One transaction must fit in three quarters of it."""
    change_log_hours: int = 24
    """How long changes are kept after all consumers have them, as long as there is room."""
    finedb_timezone: str = "UTC"
    """In which queries on the connection finedb see days and times."""
    flink_jars: str | None = None
    """A folder with the jars of Flink's connectors, so that none is fetched. Every other jar in it goes with
    each job. `headwater flink jars FOLDER` fills one.
    """
    maven_repository: str | None = field(default=None, repr=False)
    """The URL that they are fetched from. Without it, Maven fetches them."""
    flink_python: str | None = None
    """An interpreter that has `apache-flink` 2.2.1, in place of the one that Headwater sets up."""
    flink_memory_mb: int = 1536
    """For the heap, buffers and managed memory of a TaskManager that Headwater starts."""

    @property
    def flink(self) -> FlinkSetup:
        return FlinkSetup(self.flink_jars, self.maven_repository, self.flink_python, self.flink_memory_mb)


def load_settings(home: Path | None = None) -> Settings:
    home = (home or _default_home()).expanduser().absolute()
    defaults = {setting.name: setting.default for setting in fields(Settings) if setting.name != "home"}
    file = home / "headwater.toml"
    given = {name: (_text(value), f"{file}: {name}") for name, value in _read(file).items()}
    for name in given.keys() - defaults.keys():
        raise DefinitionError(f'{file}: unknown setting "{name}".{suggestion(name, defaults)}')
    for name in defaults:
        if value := os.environ.get(variable := f"HEADWATER_{name.upper()}"):
            given[name] = value, variable
    values: dict[str, Any] = {}
    for name, (text, place) in given.items():
        values[name] = _FLAGS.get(text.lower()) if isinstance(defaults[name], bool) else text
        if values[name] is None:
            raise DefinitionError(f"{place} must be true or false")
        if type(defaults[name]) is int:
            least = _LEAST.get(name, 0)
            if not re.fullmatch("[0-9]{1,5}", text) or int(text) < least:
                raise DefinitionError(f"{place} must be a whole number from {least} to 99999")
            values[name] = int(text)
        if name == "memory_limit" and not re.fullmatch(r"\d+(\.\d+)? ?[KMGT]i?B", text, re.IGNORECASE):
            raise DefinitionError(f"{place} must be a size such as 500MB or 4GB")
        if name == "public_url" and not re.fullmatch(
            r"https?://[^\s/?#<>@]{1,200}(/[^\s?#<>]{0,200})?", text
        ):
            raise DefinitionError(f"{place} must be an address such as https://headwater.example.org")
        if name == "call_records" and text not in _RECORDS:
            raise DefinitionError(f"{place} must be one of {', '.join(_RECORDS)}")
        if name == "trusted_proxies":
            _check_proxies(text, place)
        if name == "finedb_timezone":
            _check_zone(text, place)
        if name == "http_hosts":
            _check_hosts(text, place)
        if name == "lineage_transports":
            _check_transports(text, place)
        if name.startswith("oidc_"):
            from headwater.control.access.sso.options import check_setting

            check_setting(name, text, place)
    return Settings(home, **values)


def settings_for_child(settings: Settings) -> dict[str, Any]:
    """As JSON, which holds secrets."""
    withheld = dict.fromkeys(("token", "admin_password", "oidc_client_secret"))
    return vars(settings) | {"home": str(settings.home), **withheld}


def withhold_from_children() -> None:
    """Children inherit the environment. Only a server needs this secret, and has read it by then."""
    os.environ.pop("HEADWATER_OIDC_CLIENT_SECRET", None)


def settings_from(given: dict[str, Any]) -> Settings:
    return replace(Settings(**given), home=Path(given["home"]))


def _text(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)


def _check_hosts(text: str, place: str) -> None:
    from headwater.spec.hosts import wrong_entry

    if entry := wrong_entry(text):
        raise DefinitionError(
            f'{place}: "{entry}" is not a host such as api.example.com, *.example.com, erp:8443 or 10.0.0.0/8'
        )


def _check_zone(text: str, place: str) -> None:
    from headwater.spec.clock import checked_zone

    try:
        checked_zone(text)
    except ValueError as error:
        raise DefinitionError(f"{place}: {error}") from None


def _check_proxies(text: str, place: str) -> None:
    from ipaddress import ip_network

    for entry in filter(None, (entry.strip() for entry in text.split(","))):
        try:
            ip_network("::/0" if entry == "*" else entry)
        except ValueError:
            raise DefinitionError(
                f'{place}: "{entry}" is not an address or a network such as 10.0.0.0/8'
            ) from None


def _check_transports(text: str, place: str) -> None:
    from headwater.spec.transports import transports_in

    try:
        transports_in(text)
    except ValueError as error:
        raise DefinitionError(f"{place}: {error}") from None


def _default_home() -> Path:
    if home := os.environ.get("HEADWATER_HOME"):
        return Path(home)
    from platformdirs import user_data_path

    return user_data_path("headwater")


def _read(file: Path) -> dict[str, Any]:
    try:
        # Not `is_file`, which from Python 3.14 takes a folder that may not be entered for an empty one.
        text = file.read_text(encoding="utf-8-sig")
        import tomllib

        return tomllib.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise DefinitionError(f"cannot read {file}: {error.strerror}") from None
    except ValueError as error:
        raise DefinitionError(f"{file}: {error}") from None
