"""MySQL and MariaDB: the binary row protocol out, LOAD DATA in."""
