"""One load by dlt at its fastest settings: connectorx's Arrow stream, and Parquet load files.

Runs in dlt's own environment. Arguments: source URL, source table, destination, disposition.
"""

import sys
import tempfile

import dlt
from dlt.sources.sql_database import sql_table

source, table, destination, disposition = sys.argv[1:]
rows = sql_table(
    source.replace("mysql://", "mysql+pymysql://").replace("postgresql://", "postgresql+psycopg2://"),
    table,
    backend="connectorx",
    backend_kwargs={"conn": source, "return_type": "arrow_stream"},
    chunk_size=100_000,
)
to = (
    dlt.destinations.postgres(destination)
    if "://" in destination
    else dlt.destinations.filesystem(destination)
)
with tempfile.TemporaryDirectory() as folder:
    dlt.pipeline("bench", folder, destination=to, dataset_name="dlt").run(
        rows,
        table_name="target",
        write_disposition=disposition,
        primary_key="id" if disposition == "merge" else None,
        loader_file_format="parquet",
    )
