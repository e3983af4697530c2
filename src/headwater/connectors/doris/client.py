"""One connection to a frontend's MySQL port."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.doris.products import LONGEST_SECONDS, PRODUCTS
from headwater.connectors.mysql import client as mysql
from headwater.spec.systems.doris import FrontendConnection

# Each is set if the server has it.
_SETTINGS = {
    "query_timeout": LONGEST_SECONDS,
    "insert_timeout": LONGEST_SECONDS,
    "wait_timeout": LONGEST_SECONDS,
    "net_write_timeout": 86_400,
    "sql_select_limit": 2**63 - 1,
    "enable_insert_strict": "true",
    "insert_max_filter_ratio": 0,
    "enable_unicode_name_support": "true",
    "enable_unique_key_partial_update": "false",
    "dynamic_overwrite": "false",
    "group_commit": "'off_mode'",
}


class Client(mysql.Client):
    spec: FrontendConnection

    def __init__(
        self,
        spec: FrontendConnection,
        connection: Any,
        cancellation: Cancellation,
        interrupt: Callable[[], None],
    ) -> None:
        super().__init__(spec, connection, cancellation, interrupt)
        self.product = PRODUCTS[spec.type]
        self.dialect = self.product.dialect
        self.label = f"{self.product.title} at {spec.place}"

    def set_up(self) -> None:
        known = {row[0]: row[1] for row in self.query("SHOW VARIABLES")}
        self.lowers_names = known.get("lower_case_table_names") == "1"
        if settings := [f"{name} = {value}" for name, value in _SETTINGS.items() if name in known]:
            self.execute(f"SET {', '.join(settings)}")

    def catch_up(self) -> None:
        """A frontend that follows another may not yet have heard of the last commit."""
        self.execute("SYNC")

    def count(self, sql: str) -> int:
        return int(self.query(sql)[0][0])


@contextmanager
def open_client(spec: FrontendConnection, cancellation: Cancellation) -> Iterator[Client]:
    spec = spec.model_copy(update={"user": spec.user or "root"})
    with (
        network.tunnel_of(spec) as tunnel,
        mysql.connected(spec, tunnel, PRODUCTS[spec.type].title) as (connection, interrupt),
        cancellation.interrupting(interrupt),
    ):
        client = Client(spec, connection, cancellation, interrupt)
        client.set_up()
        yield client
