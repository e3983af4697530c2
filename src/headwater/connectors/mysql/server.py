"""What kind of server it is. A proxy greets with a version of its own, so the server is asked."""

import re
from dataclasses import dataclass

QUESTION = "SELECT @@version, @@lower_case_table_names, @@max_allowed_packet, @@local_infile"


@dataclass(frozen=True)
class Server:
    version: str
    lower_case_table_names: int
    max_allowed_packet: int
    local_infile: int

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.version

    def is_mysql_before(self, *version: int) -> bool:
        return not self.is_mariadb and tuple(map(int, re.findall(r"\d+", self.version)[:3])) < version

    @property
    def exact_collation(self) -> str:
        """It compares byte for byte, so that 'sku', 'SKU' and 'sku ' are three keys."""
        if self.is_mariadb:
            return "utf8mb4_nopad_bin"
        # The old one takes 'sku ' for 'sku', and the second of them is then refused.
        return "utf8mb4_bin" if self.is_mysql_before(8, 0, 17) else "utf8mb4_0900_bin"

    def stored(self, table: str) -> str:
        """The name that a new table gets."""
        return table.lower() if self.lower_case_table_names == 1 else table
