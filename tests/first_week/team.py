"""What the team has: its servers, and the `headwater` command."""

import json
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from time import monotonic, sleep

import pytest
from psycopg.errors import UndefinedColumn

from scripts.servers import free_port
from tests.databases import Database
from tests.first_week import shop
from tests.mailbox import Mailbox
from tests.serving import Served

DEFINITIONS = Path(__file__).with_name("definitions")


def until_equal(probe, expected):
    """Each is a function, since both may still change. The limit only keeps a broken test from hanging."""
    deadline = monotonic() + 600
    while probe() != expected() and monotonic() < deadline:
        sleep(0.5)
    assert probe() == expected()


def _comparable(value):
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, time):
        return timedelta(hours=value.hour, minutes=value.minute, seconds=value.second)
    if isinstance(value, str) and value.startswith("{"):
        value = json.loads(value)
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else value


def contents(database, schema):
    """Each of the shop's tables that is there, by the database's own driver: its rows, as pairs of column and value."""
    found, tables = {}, {}
    for table, column, kind in database.query(
        f"SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = '{schema}'"
    ):
        quoted = f"`{column}`" if database.is_mysql else f'"{column}"'
        tables.setdefault(table, {})[column] = quoted + " + 0" * (kind == "bit")
    for table in tables.keys() & shop.TABLES:
        columns = dict(sorted(tables[table].items()))
        rows = database.query(f"SELECT {', '.join(columns.values())} FROM {schema}.{table}")
        found[table] = Counter(tuple(zip(columns, map(_comparable, row), strict=True)) for row in rows)
    return found


@dataclass
class Team:
    command: object
    environment: pytest.MonkeyPatch
    shop: Database
    warehouse: Database
    reports: Path
    """The folder of the accounts office, on its SFTP server."""
    mailbox: Mailbox
    served: Served | None = None

    def headwater(self, *words, status=0):
        """Gives all that it printed."""
        result = self.command(*words)
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    def asks(self, *words, status=0):
        result = self.command(*words, "--json")
        assert result.returncode == status, result.stdout + result.stderr
        return json.loads(result.stdout)

    def deploys(self, path, **variables):
        for name, value in variables.items():
            self.environment.setenv(name, str(value))
        return self.headwater("apply", DEFINITIONS / path, "--deploy", "--folder", "Sales")

    def serves(self):
        port = free_port()
        self.environment.setenv("HEADWATER_PUBLIC_URL", f"http://127.0.0.1:{port}")
        self.served = Served.start(self.command, "--port", port)

    def saves_report(self, takings=None):
        (self.reports / shop.report_name()).write_bytes(shop.report(takings=takings))

    def reads_mail(self, subject, count=1):
        """The texts of those with this subject, once so many have come."""

        def texts():
            return [mail.body() for mail in self.mailbox.mails if mail.subject == subject]

        until_equal(lambda: len(texts()), lambda: count)
        return texts()

    def waits_for_the_replica(self):
        until_equal(
            lambda: self.served.admin("GET /replications/shop_to_warehouse")["phases"],
            lambda: {"following": len(shop.TABLES)},
        )
        until_equal(self._replica, lambda: contents(self.shop, self.shop.name))

    def _replica(self):
        try:
            return contents(self.warehouse, "ods")
        except UndefinedColumn:
            return "a table is being altered"

    def has_summary_of(self, days):
        expected = [row for row in shop.daily_summary() if row.day in days]
        columns = ", ".join(shop.Summary._fields)
        assert self.warehouse.query(f"SELECT {columns} FROM daily_summary ORDER BY 1, 2") == expected
