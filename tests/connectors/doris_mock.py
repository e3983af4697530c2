"""A stand-in for a cluster of Doris or StarRocks, made from their manuals. It is not proof of a real one.

sqlglot's grammar of the product reads each statement, and DuckDB runs it. The frontend redirects loads to a backend.
"""

import base64
import json
import re
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import ThreadingTCPServer
from urllib.parse import quote, unquote

import duckdb
import pyarrow as pa
import sqlglot
from sqlglot import exp

from tests.connectors import mysql_protocol
from tests.connectors.mysql_protocol import Fault, Field

PASSWORD = "s3cret/api/@#?"
_NAME = r"`(?:[^`]|``)+`"
_TABLE = rf"`shop`\.({_NAME})"
_STRING = r"'(?:[^'\\]|\\.|'')*'"
_COLUMN = re.compile(
    rf"({_NAME}) (\w+(?:\([\d, ]+\)|<\w+>)?) (NOT NULL|NULL)( AUTO_INCREMENT| AS \w+)?"
    rf"(?: DEFAULT ({_STRING}|\w+))?(?: COMMENT ({_STRING}))?"
)
_HELD_AS = {"DATETIME": "TIMESTAMP", "DATETIMEV2": "TIMESTAMP", "VARBINARY": "BLOB", "LARGEINT": "HUGEINT"}
_HELD_AS |= dict.fromkeys(("VARCHAR", "CHAR", "STRING", "JSON", "BITMAP", "ARRAY", "IPV4"), "VARCHAR")
_CODES = {"BOOLEAN": 1, "TINYINT": 1, "SMALLINT": 2, "INTEGER": 3, "BIGINT": 8, "FLOAT": 4, "DOUBLE": 5}
_CODES |= {"DATE": 10, "TIMESTAMP": 12, "DECIMAL": 246, "BLOB": 252}
_VARIABLES = {
    "doris": ("query_timeout", "insert_timeout", "enable_insert_strict", "enable_unicode_name_support"),
    "starrocks": ("query_timeout", "enable_insert_strict", "dynamic_overwrite"),
}


def _unquoted(name):
    return name[1:-1].replace("``", "`")


def _own(name):
    return '"' + name.replace('"', '""') + '"'


def _text(literal):
    return literal and (sqlglot.parse_one(literal, "mysql").name if literal[0] == "'" else literal)


@dataclass
class Column:
    name: str
    type: str
    null: str
    extra: str
    default: str
    comment: str

    @property
    def held(self):
        base = re.match(r"\w+", self.type)[0]
        default = self.default if self.default[:1] == "'" else self.default and "localtimestamp"
        return f"{_own(self.name)} {_HELD_AS.get(base.upper(), self.type)}" + f" DEFAULT {default}" * bool(
            default
        )


@dataclass
class Table:
    columns: list
    model: str = ""
    key: list = field(default_factory=list)
    comment: str = ""


@dataclass
class Transaction:
    table: str
    state: str = "PREPARE"
    deletes: bool = False
    parts: list = field(default_factory=list)
    counts: dict = field(default_factory=lambda: {"NumberLoadedRows": 0, "NumberFilteredRows": 0})


class Cluster:
    """It has one database, `shop`."""

    def __init__(self, product):
        self.product = product
        self._lock = threading.RLock()
        self._data = duckdb.connect(config={"threads": 1})
        self.reset()

    def reset(self):
        self._data.execute("DROP SCHEMA IF EXISTS shop CASCADE; CREATE SCHEMA shop")
        self.tables, self.views, self.loads, self.statements, self.requests = {}, set(), {}, [], []
        self.hooks = {}
        """By a pattern of a statement or a path, a function that is given the usual work and does what it likes."""
        self.filters = lambda row: False
        self.location = None
        self.is_decoupled, self.lower_case_table_names = False, "0"

    def rows(self, table):
        with self._lock:
            return self._data.execute(f"FROM shop.{_own(table)} ORDER BY ALL").fetchall()

    def hooked(self, subject, work):
        def locked():
            with self._lock:
                return work()

        hook = next((hook for pattern, hook in self.hooks.items() if re.search(pattern, subject)), None)
        return hook(locked) if hook else locked()

    def run(self, sql):
        self.statements.append(sql)
        try:
            return self.hooked(sql, lambda: self._run(sql))
        except (duckdb.Error, sqlglot.errors.ParseError, KeyError) as error:
            raise Fault(f"errCode = 2, detailMessage = {error}") from None

    def _run(self, sql):
        for pattern, handle in self._STATEMENTS.items():
            if found := re.fullmatch(pattern, sql, re.DOTALL):
                return handle(self, *found.groups())
        return self._select(sql)

    def _translated(self, sql):
        sql = sql.replace("unix_timestamp()", str(int(time.time())))
        return sqlglot.transpile(sql, self.product, "duckdb")[0]

    def _select(self, sql):
        result = self._data.execute(self._translated(sql))
        fields = []
        for name, kind, *_ in result.description:
            base, *sizes = re.findall(r"\w+", str(kind))
            fields.append(
                Field(
                    name, _CODES.get(base, 253), int(sizes[1]) if sizes else 0, 63 if base == "BLOB" else 33
                )
            )

        def spelt(value):
            return (
                int(value)
                if isinstance(value, bool)
                else f"{value:f}"
                if isinstance(value, Decimal)
                else value
            )

        short = [self.product == "doris" and field.code == _CODES["FLOAT"] for field in fields]
        return fields, [
            [f"{v:.7g}" if is_short and v else spelt(v) for v, is_short in zip(row, short, strict=True)]
            for row in result.fetchall()
        ]

    def _set(self, assignments):
        for name in re.findall(r"(\w+) = ", assignments):
            if name.lower() not in (*_VARIABLES[self.product], "autocommit"):
                raise Fault(f"Unknown system variable '{name}'")
        return 0

    def _list(self):
        rows = [(name, "BASE TABLE", table.comment or "OLAP", 0) for name, table in self.tables.items()]
        rows = [(name, "VIEW" if name in self.views else kind, *rest) for name, kind, *rest in rows]
        return [Field("name"), Field("type"), Field("comment"), Field("rows", 8)], rows

    def _show_create(self, name):
        table = self.tables[_unquoted(name)]
        lines = [
            f'  `{c.name.replace("`", "``")}` {c.type} {c.null}{c.extra} COMMENT ""' for c in table.columns
        ]
        key = f"{table.model} KEY({', '.join(f'`{name}`' for name in table.key)})\n" * bool(table.model)
        text = (
            f"CREATE TABLE {name} (\n" + ",\n".join(lines) + f"\n) ENGINE=OLAP\n{key}DISTRIBUTED BY RANDOM;"
        )
        return [Field("Table"), Field("Create Table")], [(name, text)]

    def _show_columns(self, name):
        names = "Field Type Collation Null Key Default Extra Privileges Comment".split()
        rows = []
        for column in self.tables[_unquoted(name)].columns:
            kind = column.type.lower().replace(" ", "").replace("string", "text")
            if self.product == "doris":
                kind = (
                    kind.replace("decimal", "decimalv3").replace("date", "datev2").replace("v2time", "timev2")
                )
            null, default = "YES" if column.null == "NULL" else "NO", _text(column.default) or None
            rows.append((column.name, kind, "", null, "NO", default, "", "", _text(column.comment)))
        return list(map(Field, names)), rows

    def _create(self, optional, name, listed, rest):
        whole = f"CREATE TABLE {name} ({listed}){rest}"
        if not isinstance(sqlglot.parse_one(whole.replace(" BITMAP ", " INT "), self.product), exp.Create):
            raise Fault("Syntax error")
        if (name := self._new_name(name)) in self.tables:
            if optional:
                return 0
            raise Fault(f"Table '{name}' already exists")
        table = Table([Column(_unquoted(n), *more) for n, *more in _COLUMN.findall(listed)])
        if model := re.match(r" (\w+) KEY\((.*?)\)", rest):
            table.model, table.key = model[1], list(map(_unquoted, re.findall(_NAME, model[2])))
        self._check(table, rest)
        table.comment = "".join(map(_text, re.findall(f" COMMENT ({_STRING})", rest)))
        self._data.execute(f"CREATE TABLE shop.{_own(name)} ({', '.join(c.held for c in table.columns)})")
        self.tables[name] = table
        return 0

    def _new_name(self, quoted):
        name = _unquoted(quoted)
        if self.product == "doris" and not (re.fullmatch(r"[^\W\d_]\w*", name) and len(name) <= 64):
            raise Fault(f"Incorrect table name '{name}'")
        return name

    def _check(self, table, rest):
        leading = table.columns[: len(table.key) or "without_keys" not in rest]
        if table.key and [column.name for column in leading] != table.key:
            raise Fault("Key columns should be a ordered prefix of the schema")
        barred = "FLOAT|DOUBLE|STRING|JSON|VARBINARY" + "|DECIMAL" * (table.model == "PRIMARY")
        if any(re.match(barred, column.type) for column in leading):
            raise Fault("This type cannot be used in a key column")
        if '"replication_num" = "1"' not in rest:
            raise Fault("replication num should be less than the number of available backends")

    def _add_columns(self, name, listed):
        for found, *more in _COLUMN.findall(listed):
            self.tables[_unquoted(name)].columns.append(column := Column(_unquoted(found), *more))
            self._data.execute(f"ALTER TABLE shop.{_own(_unquoted(name))} ADD COLUMN {column.held}")
        return 0

    def _drop_column(self, name, column):
        table = self.tables[_unquoted(name)]
        table.columns = [c for c in table.columns if c.name != _unquoted(column)]
        self._data.execute(f"ALTER TABLE shop.{_own(_unquoted(name))} DROP {_own(_unquoted(column))}")
        return 0

    def _rename_column(self, name, old, word, new):
        if bool(word) != (self.product == "starrocks"):
            raise Fault("Syntax error")
        table, old, new = self.tables[_unquoted(name)], _unquoted(old), _unquoted(new)
        self._data.execute(f"ALTER TABLE shop.{_own(_unquoted(name))} RENAME {_own(old)} TO {_own(new)}")
        next(column for column in table.columns if column.name == old).name = new
        table.key = [new if part == old else part for part in table.key]
        return 0

    def _modify_column(self, name, listed):
        ((found, *more),) = _COLUMN.findall(listed)
        table, new = self.tables[_unquoted(name)], Column(_unquoted(found), *more)
        table.columns = [new if column.name == new.name else column for column in table.columns]
        self._data.execute(
            f"ALTER TABLE shop.{_own(_unquoted(name))} ALTER " + new.held.replace('" ', '" TYPE ')
        )
        return 0

    def _change_rows(self, sql):
        return self._data.execute(self._translated(sql)).fetchone()[0]

    def _rename(self, old, new):
        self._data.execute(f"ALTER TABLE shop.{_own(_unquoted(old))} RENAME TO {_own(_unquoted(new))}")
        self.tables[_unquoted(new)] = self.tables.pop(_unquoted(old))
        return 0

    def _view(self, verb, name, query):
        if (name := self._new_name(name)) not in self.tables or verb == "ALTER VIEW":
            self._data.execute(f"CREATE OR REPLACE VIEW shop.{_own(name)} AS {self._translated(query)}")
            self.tables[name] = Table([])
            self.views.add(name)
        return 0

    def _drop(self, kind, name):
        self._data.execute(f"DROP {kind} IF EXISTS shop.{_own(_unquoted(name))}")
        self.tables.pop(_unquoted(name), None)
        return 0

    def _insert(self, verb, name, listed, query):
        if verb not in ("INTO", "OVERWRITE TABLE" if self.product == "doris" else "OVERWRITE"):
            raise Fault("Syntax error")
        query = self._translated(f"SELECT * FROM ({query}) AS v" if query.startswith("VALUES") else query)
        names = list(map(_unquoted, re.findall(_NAME, listed)))
        return self._write(_unquoted(name), names, query, overwrites=verb != "INTO")

    def _write(self, name, names, query, *, overwrites=False, deletes=False):
        """Of two new rows with one key the manuals promise neither, so it keeps the first."""
        table, relation = self.tables[name], f"shop.{_own(name)}"
        self._data.execute(f"CREATE OR REPLACE TEMP TABLE new ({', '.join(c.held for c in table.columns)})")
        (count,) = self._data.execute(f"INSERT INTO new ({', '.join(map(_own, names))}) {query}").fetchone()
        if overwrites:
            self._data.execute(f"DELETE FROM {relation}")
        if table.model in ("UNIQUE", "PRIMARY"):
            key = ", ".join(map(_own, table.key))
            self._data.execute(
                f"DELETE FROM new WHERE rowid NOT IN (SELECT min(rowid) FROM new GROUP BY {key})"
            )
            self._data.execute(f"DELETE FROM {relation} WHERE ({key}) IN (SELECT {key} FROM new)")
        if not deletes:
            self._data.execute(f"INSERT INTO {relation} FROM new")
        return count

    def receive(self, load, headers, body):
        """Gives the cause of a failure."""
        columns = {column.name: column for column in self.tables[load.table].columns}
        sign = ",__DORIS_DELETE_SIGN__=1" if self.product == "doris" else ",__op='delete'"
        text = headers["columns"].encode("latin-1").decode()
        load.deletes = text.endswith(sign)
        listed = re.findall(rf"({_NAME}|\w+)(?:=(\w+)\((\w+)[^)]*\))?", text.removesuffix(sign))
        fields = [name for name, function, _ in listed if not function]
        keys = [path.removeprefix("$.") for path in json.loads(headers["jsonpaths"])]
        if headers["format"] != "json" or len(keys) != len(fields):
            return "the columns do not match the paths"
        rows = [
            dict(zip(fields, map(json.loads(line).get, keys), strict=True)) for line in body.split(b"\n")[:-1]
        ]
        for row in rows:
            for name, function, argument in listed:
                if function and (value := row.pop(argument)) is not None:
                    row[name] = bytes.fromhex(value) if function == "to_binary" else value
                row.setdefault(name, None) if function else None
        rows = [{_unquoted(n) if n[0] == "`" else n: value for n, value in row.items()} for row in rows]

        def fits(name, value):
            size = re.match(r"(?:VAR)?CHAR\((\d+)", columns[name].type)
            return (
                columns[name].null == "NULL"
                if value is None
                else not size or len(value.encode()) <= int(size[1])
            )

        good = [row for row in rows if all(map(fits, row, row.values())) and not self.filters(row)]
        load.parts += [pa.Table.from_pylist(good)] if good else []
        load.counts["NumberLoadedRows"] += len(good)
        load.counts["NumberFilteredRows"] += len(rows) - len(good)
        is_over = len(rows) - len(good) > float(headers.get("max_filter_ratio", 0)) * len(rows)
        return "too many filtered rows" if is_over else None

    def end(self, label, state):
        load = self.loads.get(label)
        may = ("PRECOMMITTED", "PREPARED") + ("PREPARE",) * (state == "ABORTED")
        if not load or load.state not in may:
            return f"transaction [{label}] is {load and load.state}"
        for part in load.parts if state == "VISIBLE" else ():
            self._data.register("part", part)
            self._write(load.table, part.column_names, "FROM part", deletes=load.deletes)
        load.state = state
        return None

    _STATEMENTS = {  # noqa: RUF012
        r"SET (.*)": _set,
        r"SYNC|KILL QUERY \d+": lambda self: 0,
        r"SHOW VARIABLES": lambda self: (
            [Field("Variable_name"), Field("Value")],
            [
                ("lower_case_table_names", self.lower_case_table_names),
                *((n, "") for n in _VARIABLES[self.product]),
            ],
        ),
        r"SHOW DATABASES": lambda self: ([Field("Database")], [("information_schema",), ("shop",)]),
        r"SELECT @@version_comment": lambda self: ([Field("v")], [("Doris version doris-3.0.8-rc01",)]),
        r"SELECT current_version\(\)": lambda self: ([Field("v")], [("3.5.2-69de616",)]),
        r"SELECT .* FROM information_schema.tables WHERE table_schema = 'shop'": _list,
        rf"SHOW CREATE TABLE {_TABLE}": _show_create,
        rf"SHOW FULL COLUMNS FROM {_TABLE}": _show_columns,
        rf"CREATE TABLE (IF NOT EXISTS )?{_TABLE} \((.*?(?:NULL|'|\w))\)( (?:\w+ KEY|COMMENT|DISTRIBUTED).*)": _create,
        rf"ALTER TABLE {_TABLE} ADD COLUMN \((.*)\)": _add_columns,
        rf"ALTER TABLE {_TABLE} DROP COLUMN ({_NAME})": _drop_column,
        rf"ALTER TABLE {_TABLE} RENAME COLUMN ({_NAME})( TO)? ({_NAME})": _rename_column,
        rf"ALTER TABLE {_TABLE} MODIFY COLUMN (.*)": _modify_column,
        r"((?:UPDATE|DELETE FROM) .* WHERE .*|TRUNCATE TABLE .*)": _change_rows,
        rf"ALTER TABLE {_TABLE} RENAME ({_NAME})": _rename,
        rf"(CREATE VIEW IF NOT EXISTS|ALTER VIEW) {_TABLE} AS (.*)": _view,
        rf"DROP (TABLE|VIEW) IF EXISTS {_TABLE}(?: FORCE)?": _drop,
        rf"INSERT ([A-Z ]+) {_TABLE} \(((?:{_NAME}|, )+)\) (.*)": _insert,
    }


class Node(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle_expect_100(self):
        return True

    def do_GET(self):
        cluster, secret = self.server.cluster, base64.b64encode(f"loader:{PASSWORD}".encode()).decode()
        is_frontend = self.server.server_address[1] == cluster.http_port
        self.close_connection = True
        if self.headers["Authorization"] != f"Basic {secret}":
            return self._answer(401, {})
        if self.command != "GET" and is_frontend:
            if self.headers["Expect"] != "100-continue":
                return self._answer(200, {"status": "FAILED", "msg": "There is no 100-continue header"})
            user = f"loader:{PASSWORD}@" * (cluster.product == "doris")
            location = cluster.location or f"http://{user}127.0.0.1:{cluster.backend_port}{self.path}?"
            return self._answer(307, {}, Location=location)
        if size := int(self.headers["Content-Length"]):
            self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body = self.rfile.read(size)
        subject = f"{self.path} {self.headers['txn_operation'] or ''}"
        cluster.requests.append((subject, self.headers, body))
        reply = cluster.hooked(subject, lambda: self._work(cluster, body))
        return reply and self._answer(200, reply)

    do_PUT = do_POST = do_GET

    def _work(self, cluster, body):
        *_, table, action = map(unquote, self.path.partition("?")[0].split("/"))
        label = self.headers["label"]
        if action == "get_load_state":
            state = getattr(cluster.loads.get(self.path.partition("=")[2]), "state", "UNKNOWN")
            return (
                {"code": 0, "data": state} if cluster.product == "doris" else {"state": state, "status": "OK"}
            )
        if (table == "transaction") != (cluster.product == "starrocks"):
            return {"status": "FAILED", "msg": "Not implemented"}
        if action == "_stream_load_2pc":
            cause = cluster.end(
                label, {"commit": "VISIBLE", "abort": "ABORTED"}[self.headers["txn_operation"]]
            )
            return {"status": "ANALYSIS_ERROR" if cause else "Success", "msg": cause or "done"}
        in_two_phases = self.headers["two_phase_commit"] == "true"
        if in_two_phases and cluster.is_decoupled and "UNIQUE" in cluster.tables[table].model:
            return {
                "Status": "Fail",
                "Message": "[NOT_IMPLEMENTED_ERROR]stream load 2pc is unsupported for mow table",
            }
        if action == "_stream_load" and label in cluster.loads:
            return {"Status": "Label Already Exists", "Message": "Label has already been used"}
        if action in ("begin", "_stream_load"):
            cluster.loads[label] = Transaction(self.headers["table"] or table)
        load, cause, more = cluster.loads.get(label), None, {}
        if action in ("load", "_stream_load") and (cause := cluster.receive(load, self.headers, body)):
            load.state = "ABORTED"
            more = {
                "ErrorURL": f"http://127.0.0.1:{cluster.backend_port}/api/_load_error_log?file=error_log_1"
            }
        elif action in ("prepare", "_stream_load"):
            load.state = "PREPARED" if action == "prepare" else "PRECOMMITTED"
            if action == "_stream_load" and not in_two_phases:
                cause = cluster.end(label, "VISIBLE")
        elif action in ("commit", "rollback"):
            cause = cluster.end(label, "VISIBLE" if action == "commit" else "ABORTED")
        if action == "_stream_load":
            more["TwoPhaseCommit"] = self.headers.get("two_phase_commit", "false")
        good, bad = ("Success", "Fail") if cluster.product == "doris" else ("OK", "FAILED")
        return {
            "Status": bad if cause else good,
            "Message": cause or "",
            **getattr(load, "counts", {}),
            **more,
        }

    def _answer(self, status, document, **headers):
        body = json.dumps(document).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def running(product):
    cluster = Cluster(product)
    kinds = {
        "port": (ThreadingTCPServer, mysql_protocol.Handler),
        "http_port": (ThreadingHTTPServer, Node),
        "backend_port": (ThreadingHTTPServer, Node),
    }
    with ExitStack() as stack:
        for name, (kind, handler) in kinds.items():
            server = stack.enter_context(kind(("127.0.0.1", 0), handler))
            server.daemon_threads, server.cluster = True, cluster
            server.password, server.run = PASSWORD, cluster.run
            setattr(cluster, name, server.server_address[1])
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            stack.callback(server.shutdown)
        query = f"http_port={cluster.http_port}&replicas=1&tls=off"
        cluster.url = f"{product}://loader:{quote(PASSWORD, safe='')}@127.0.0.1:{cluster.port}/shop?{query}"
        yield cluster
