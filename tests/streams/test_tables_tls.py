"""A database that wants TLS and a client's certificate, as a source, a lookup table and a target."""

import shutil

import pytest

from headwater.connectors.protocols import Executable
from scripts.servers import USER
from tests.connectors.test_reaching import certificates, secure  # noqa: F401
from tests.streams.tables_rig import Rig, lines_in, running

pytestmark = pytest.mark.servers
SQL = """
INSERT INTO found SELECT CAST(a.id AS INT), b.name FROM (SELECT *, PROCTIME() AS now FROM names) a
  JOIN names FOR SYSTEM_TIME AS OF a.now b ON b.id = a.parent
UNION ALL SELECT CAST(COUNT(*) AS INT) * 10, 'rows' FROM names
"""


@pytest.mark.parametrize("product", ["postgresql", pytest.param("mariadb", marks=pytest.mark.long)])
def test_certificates_travel_in_the_job(tmp_path, planner, flink, secure, certificates, product):  # noqa: F811
    rig, server = Rig(tmp_path), secure(product)
    own = {"host": "localhost", "user": USER if product == "postgresql" else "guest"}
    files = {"tls_ca": "ca.pem", "tls_cert": "client.pem", "tls_key": "client.key"}
    for name in files.values():
        shutil.copy(certificates / name, tmp_path)
    rig.connect(
        "db", server.url("guarded"), **own, **{field: str(tmp_path / n) for field, n in files.items()}
    )
    context = rig.tables().context
    with context.connector("db", Executable, "run SQL").open_session(context.cancellation) as session:
        session.execute("CREATE TABLE names (id int PRIMARY KEY, parent int, name text)")
        session.execute("INSERT INTO names VALUES (1, NULL, 'ada'), (2, 1, 'bo')")
    target = {"connection": "here", "path": "out", "columns": {"id": "int", "name": "text"}}
    prepared = rig.prepared(
        SQL, {"names": {"connection": "db", "table": "names"}}, {"found": target}, mode="batch"
    )
    for name in files.values():
        (tmp_path / name).unlink()

    with running(planner, flink.spec, prepared) as job:
        job.finish()

    assert lines_in(tmp_path / "out") == ['{"id":2,"name":"ada"}', '{"id":20,"name":"rows"}']
