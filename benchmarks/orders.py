"""The table that the benchmarks move, and a digest of its rows that each system computes by itself."""

COLUMNS = {
    "id": "bigint",
    "customer_id": "int",
    "status": "varchar(16)",
    "amount": "numeric(12,2)",
    "fee": "double precision",
    "paid": "boolean",
    "created_at": "timestamp",
    "ship_date": "date",
    "note": "text",
    "sku": "varchar(24)",
}

GENERATE = """
INSERT INTO orders
SELECT i, i * 7919 % 100000, (ARRAY['paid', 'shipped', 'cancelled', 'pending'])[i % 4 + 1],
       i * 104729 % 1000000 / 100.0, i * 31 % 10007 / 997.0::float8, i % 3 = 0,
       timestamp '2024-01-01' + i * interval '3.000123 s',
       CASE WHEN i % 10 > 0 THEN date '2024-01-01' + (i % 365)::int END,
       md5(i::text) || CASE WHEN i % 2 = 0 THEN ' 青山茶业 加急' ELSE ' urgent.' END,
       'SKU-' || i * 13 % 9999991
FROM generate_series(1, {rows}::bigint) i
"""

# How each system spells a time, and a number made from the first eight digits of a hash.
_SPELLINGS = {
    "postgresql": (
        "to_char({}::timestamp, 'YYYYMMDDHH24MISSUS')",
        "('x' || left({}, 8))::bit(32)::bigint",
        "bigint",
    ),
    "mariadb": ("date_format({}, '%Y%m%d%H%i%s%f')", "cast(conv(left({}, 8), 16, 10) AS signed)", "signed"),
    "duckdb": ("strftime({}::timestamp, '%Y%m%d%H%M%S%f')", "('0x' || left({}, 8))::bigint", "bigint"),
}


def create(name: str, system: str, *, keyed: bool = False) -> str:
    types = COLUMNS | ({"created_at": "datetime(6)"} if system == "mariadb" else {})
    columns = ", ".join(f"{column} {kind}" for column, kind in types.items())
    options = " DEFAULT CHARSET = utf8mb4" if system == "mariadb" else ""
    return f"CREATE TABLE {name} ({columns}{', PRIMARY KEY (id)' if keyed else ''}){options}"


def digest(relation: str, system: str) -> str:
    """A query for the number of rows and a sum over all their values."""
    time, number, whole = _SPELLINGS[system]
    values = [
        "id, customer_id, status",
        f"cast(cast(amount AS decimal(12,2)) * 100 AS {whole})",
        f"cast(floor(cast(fee AS {'double' if system == 'mariadb' else 'float8'}) * 1e12) AS {whole})",
        "paid" if system == "mariadb" else "paid::text::boolean::int",
        time.format("created_at"),
        time.format("ship_date"),
        "note, sku",
    ]
    row_hash = f"md5(concat_ws('|', {', '.join(values)}))"
    return f"SELECT count(*), sum({number.format(row_hash)}) FROM {relation}"
