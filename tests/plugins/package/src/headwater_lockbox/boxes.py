"""A folder with an encrypted Arrow file for each table."""

import base64
import fcntl
import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

import pyarrow as pa
from cryptography.fernet import Fernet, InvalidToken
from pydantic import SecretStr

from headwater import plugins


class Lockbox(plugins.Connection):
    """Encrypted tables in a folder."""

    type: Literal["lockbox"] = "lockbox"
    folder: plugins.LocalPath
    passphrase: SecretStr
    """What the tables are encrypted with."""
    longest_text: int = 1000

    def data_address(self) -> str:
        return f"lockbox://{self.folder}"

    def file_of(self, table: str) -> Path:
        if not Path(self.folder).is_dir():
            raise plugins.ConnectionFailed(f"there is no folder {self.folder}")
        return Path(self.folder, f"{quote(table, safe='')}.box")

    def cipher(self) -> Fernet:
        key = hashlib.pbkdf2_hmac("sha256", self.passphrase.get_secret_value().encode(), b"lockbox", 1000)
        return Fernet(base64.urlsafe_b64encode(key))


@dataclass(frozen=True)
class Box:
    rows: pa.Table
    table: plugins.Table
    checkpoints: Mapping[str, str]

    def batches(self, request: plugins.ReadRequest) -> Iterator[pa.RecordBatch]:
        yield from self.rows.select(request.columns).to_batches()


def opened(spec: Lockbox, table: str) -> Box | None:
    if not (file := spec.file_of(table)).exists():
        return None
    try:
        label, _, data = spec.cipher().decrypt(file.read_bytes()).partition(b"\n")
    except InvalidToken:
        raise plugins.ConnectionFailed(f"the passphrase does not open {file.name}") from None
    rows, (key, checkpoints) = pa.ipc.open_stream(data).read_all(), json.loads(label)
    return Box(rows, plugins.Table(rows.schema, tuple(key)), checkpoints)


class Packer:
    modes = ("append", "replace")

    def __init__(self, spec: Lockbox, table: str) -> None:
        self._spec, self._file, self._old = spec, spec.file_of(table), opened(spec, table)
        self.existing = self._old.table if self._old else None
        self.checkpoints = self._old.checkpoints if self._old else {}

    def begin(self, load: plugins.Load) -> None:
        self._table = self.existing or load.table
        self._parts = [
            self._old.rows if self._old and load.mode == "append" else self._table.schema.empty_table()
        ]

    def write(self, rows: pa.RecordBatch) -> int:
        for name in (field.name for field in rows.schema if field.type == pa.string()):
            if any(len(text) > self._spec.longest_text for text in rows[name].drop_null().to_pylist()):
                raise plugins.Refused(f"is longer than {self._spec.longest_text} characters", name)
        self._parts.append(pa.Table.from_batches([rows]))
        return len(rows)

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        rows, data = pa.concat_tables(self._parts, promote_options="default"), pa.BufferOutputStream()
        with pa.ipc.new_stream(data, rows.schema) as stream:
            stream.write_table(rows)
        label = json.dumps([self._table.key, dict(checkpoints)]).encode()
        draft = self._file.with_suffix(".new")
        draft.write_bytes(self._spec.cipher().encrypt(label + b"\n" + data.getvalue().to_pybytes()))
        draft.replace(self._file)


@plugins.connector(Lockbox)
class LockboxConnector:
    def __init__(self, spec: Lockbox) -> None:
        self._spec = spec

    def test(self, cancellation: plugins.Cancellation) -> str:
        boxes = [opened(self._spec, name) for name in self.table_names(cancellation)]
        return f"tables that it opens: {len(boxes)}"

    def table_names(self, cancellation: plugins.Cancellation) -> list[str]:
        return [unquote(file.stem) for file in self._spec.file_of("any").parent.glob("*.box")]

    @contextmanager
    def open_source(self, table: str, cancellation: plugins.Cancellation) -> Iterator[plugins.Reader]:
        if (box := opened(self._spec, table)) is None:
            raise plugins.BuildError(f'no table "{table}" in {self._spec.folder}')
        yield box

    @contextmanager
    def open_target(self, table: str, cancellation: plugins.Cancellation) -> Iterator[plugins.Writer]:
        with self._spec.file_of(table).with_suffix(".lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    cancellation.sleep(0.1)
            yield Packer(self._spec, table)
