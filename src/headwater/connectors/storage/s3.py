"""A prefix of an S3 bucket, as a folder. An object appears whole or not at all, so it has no draft."""

import base64
import hashlib
import mimetypes
import os
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import Any

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName
from headwater.connectors.storage.s3_client import Missing, failures, label, new_client
from headwater.connectors.storage.servers import (
    Change,
    Overtaken,
    Refusal,
    Server,
    Status,
    fingerprint,
)
from headwater.errors import BuildError, HeadwaterError, quoted
from headwater.spec.systems.storage import S3Connection

_PART_BYTES = 16 << 20
_MAX_PARTS = 10_000
_PARTS_AT_ONCE = 4
_PAGE = 1000
_BLOCK = 1 << 20
_MARK = "headwater-mark"


@contextmanager
def open_server(spec: S3Connection, cancellation: Cancellation) -> Iterator[Server]:
    with closing(new_client(spec)) as client:
        yield _Bucket(spec, client, cancellation)


def _body(data: bytes) -> dict[str, Any]:
    digest = hashlib.md5(data, usedforsecurity=False).digest()
    return {"Body": data, "ContentMD5": base64.b64encode(digest).decode()}


def _prefix_of(folder: str) -> str:
    return f"{folder}/".lstrip("/")


class _Bucket:
    keeps_marks = True

    def __init__(self, spec: S3Connection, client: Any, cancellation: Cancellation) -> None:
        self._spec = spec
        self._client = client
        self._cancellation = cancellation
        self.root = f"/{spec.root}"
        self.url = f"s3://{spec.bucket}"
        self.label = f"{label(spec)}, the bucket {spec.bucket}"

    def _ask(self, operation: str, **arguments: Any) -> Any:
        with failures(self._spec):
            return getattr(self._client, operation)(Bucket=self._spec.bucket, **arguments)

    def dataset(self, path: str) -> DatasetName:
        return DatasetName(self.url, path[1:] or "/")

    def followed(self, path: str) -> str:
        if re.search("[\ud800-\udfff]", path):
            raise BuildError(f"S3 takes only names in UTF-8, unlike {quoted(path, 200)}", path=("path",))
        return path

    def _object(self, path: str) -> Status | None:
        with suppress(Missing):
            head = self._ask("head_object", Key=path[1:])
            mark = {name.lower(): value for name, value in head.get("Metadata", {}).items()}.get(_MARK)
            if head.get("ContentType") != "httpd/unix-directory" and (
                head["ContentLength"] or mark or self._is_listed(path)
            ):
                return Status("file", head["ContentLength"], head.get("LastModified"), head.get("ETag"), mark)
        return None

    def _is_listed(self, path: str) -> bool:
        """A server that keeps real folders may answer for one as for an empty object."""
        return any(item["Key"] == path[1:] for item in self._first(path[1:]).get("Contents", ()))

    def status(self, path: str) -> Status | None:
        if path == self.root:
            return Status("folder")
        return self._object(path) or (Status("folder") if self._first(_prefix_of(path)) else None)

    def _pages(self, prefix: str, size: int) -> Iterator[Any]:
        """Where a bucket with versions has deleted keys, a page may be empty and yet not the last."""
        onward: dict[str, str] = {}
        seen = set()
        while True:
            self._cancellation.check()
            yield (page := self._ask("list_objects_v2", Prefix=prefix, Delimiter="/", MaxKeys=size, **onward))
            if not page.get("IsTruncated"):
                return
            if not (token := page.get("NextContinuationToken")) or token in seen:
                raise Refusal("the pages of its listing do not lead to an end")
            seen.add(token)
            onward = {"ContinuationToken": token}

    def _first(self, prefix: str) -> Any:
        """A page with the first key or folder that starts so; empty if there is none."""
        return next((p for p in self._pages(prefix, 1) if p.get("Contents") or p.get("CommonPrefixes")), {})

    def check_listable(self, folder: str) -> None:
        next(self._pages(_prefix_of(folder), 1))

    def listing(self, folder: str) -> list[tuple[str, Status]]:
        prefix, found = _prefix_of(folder), []
        for page in self._pages(prefix, _PAGE):
            for item in page.get("CommonPrefixes", ()):
                found.append((item["Prefix"].removeprefix(prefix).removesuffix("/"), Status("folder")))
            for item in page.get("Contents", ()):
                # Consoles make an empty object to stand for a folder.
                if name := item["Key"].removeprefix(prefix):
                    # A listing has the milliseconds that the object's own time lacks.
                    modified = item["LastModified"].replace(microsecond=0)
                    found.append((name, Status("file", item["Size"], modified)))
        # Some services repeat a page.
        return list(dict.fromkeys(found))

    def download(self, path: str, write: Callable[[bytes], object]) -> None:
        with closing(self._ask("get_object", Key=path[1:])["Body"]) as body, failures(self._spec):
            while block := body.read(_BLOCK):
                write(block)

    def check_absent(self, path: str) -> None:
        """An object is never set aside."""

    def _write_over(self, old: Status | None, operation: str, **arguments: Any) -> None:
        if self._spec.conditional_writes:
            arguments |= {"IfMatch": old.tag} if old else {"IfNoneMatch": "*"}
        try:
            self._ask(operation, **arguments)
        except Missing:
            # If the old object was deleted meanwhile, Amazon answers 404 and not 412.
            if "IfMatch" in arguments:
                raise Overtaken from None
            raise

    def _check_unchanged(self, change: Change) -> None:
        if fingerprint(self._object(change.path)) != fingerprint(change.old):
            raise Overtaken

    def publish(self, change: Change) -> None:
        self._check_unchanged(change)
        if change.state:
            self._write_over(change.old_state, "put_object", Key=change.state_path[1:], **_body(change.state))
        kind, packing = mimetypes.guess_type(change.path)
        about = {
            "Metadata": {_MARK: change.mark},
            "ContentType": kind if kind and not packing else "application/octet-stream",
        }
        try:
            if change.size > _PART_BYTES:
                self._put_in_parts(change, about)
            else:
                body = _body(os.pread(change.file.fileno(), change.size, 0))
                self._cancellation.check()
                self._write_over(change.old, "put_object", Key=change.path[1:], **body, **about)
        except (Overtaken, Refusal):
            # A request whose answer was lost is sent again, and is then refused because it had worked.
            if not ((now := self._object(change.path)) and now.mark == change.mark):
                raise

    def _put_in_parts(self, change: Change, about: Mapping[str, Any]) -> None:
        size = max(_PART_BYTES, -(-change.size // _MAX_PARTS))
        started = self._ask("create_multipart_upload", Key=change.path[1:], **about)
        upload = {"Key": change.path[1:], "UploadId": started["UploadId"]}

        def send(number: int) -> dict[str, Any]:
            self._cancellation.check()
            body = _body(os.pread(change.file.fileno(), size, (number - 1) * size))
            sent = self._ask("upload_part", PartNumber=number, **body, **upload)
            return {"PartNumber": number, "ETag": sent["ETag"]}

        try:
            with ThreadPoolExecutor(_PARTS_AT_ONCE, "storage") as pool:
                parts = list(pool.map(send, range(1, -(-change.size // size) + 1)))
            self._cancellation.check()
            self._check_unchanged(change)
            self._write_over(
                change.old, "complete_multipart_upload", MultipartUpload={"Parts": parts}, **upload
            )
        except Exception:
            with suppress(Refusal, OSError, HeadwaterError):
                self._ask("abort_multipart_upload", **upload)
            raise

    def remove(self, path: str) -> None:
        with suppress(Missing):
            self._ask("delete_object", Key=path[1:])
