"""What the processes of the data service share, and the calls that they record."""

from sqlalchemy import BigInteger, Column, Index, Integer, LargeBinary, String, Table, Text

from headwater.store.tables.base import SERIAL, Instant, metadata, owner

retired_credentials = Table(
    "retired_credentials",
    metadata,
    owner("resources", "app_id", key=True),
    Column("field", String(64), primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("until", Instant, nullable=False),
)

# Of rate limits and alerts. Each counts until its window ends, and then starts again.
api_counters = Table(
    "api_counters",
    metadata,
    Column("key", String(255), primary_key=True),
    Column("count", BigInteger, nullable=False),
    Column("ends_at", Instant, nullable=False),
    Index(None, "ends_at"),
)

api_nonces = Table(
    "api_nonces",
    metadata,
    Column("app_id", String(36), primary_key=True),
    Column("nonce", String(128), primary_key=True),
    Column("until", Instant, nullable=False),
    Index(None, "until"),
)

# These two refer to nothing, so that recording a call takes no look at another table. An id is empty where
# a call named no app or API that there is. Times are milliseconds since 1970.
api_calls = Table(
    "api_calls",
    metadata,
    Column("id", SERIAL, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("app_id", String(36), nullable=False),
    Column("api_id", String(36), nullable=False),
    Column("version", Integer),
    Column("address", String(64), nullable=False),
    Column("status", Integer, nullable=False),
    Column("micros", BigInteger, nullable=False),
    Column("row_count", Integer, nullable=False),
    Column("detail", Text),
    Index(None, "app_id", "id"),
    Index(None, "api_id", "id"),
)

api_tallies = Table(
    "api_tallies",
    metadata,
    # 60 or 3600; and 0, from the start 0, for all time.
    Column("seconds", Integer, primary_key=True, autoincrement=False),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("app_id", String(36), primary_key=True),
    Column("api_id", String(36), primary_key=True),
    Column("status", Integer, primary_key=True, autoincrement=False),
    # The milliseconds that each of these calls stayed within.
    Column("bound", Integer, primary_key=True, autoincrement=False),
    Column("calls", BigInteger, nullable=False),
    Column("micros", BigInteger, nullable=False),
    Column("row_count", BigInteger, nullable=False),
)
