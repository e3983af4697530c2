"""S3, against SeaweedFS."""

import itertools
import random
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

import headwater
from headwater import Conflict, HeadwaterError
from headwater.connectors.storage import s3 as bucket
from headwater.errors import BuildError, Cancelled, ConnectionFailed
from scripts.servers import PASSWORD, USER, free_port
from scripts.services import ftp, s3
from tests import ssh_host
from tests.connectors.contract import Contract
from tests.storage.sites import Site, checkpoints, get, put, transfer
from tests.storage.suite import RemoteStorage

pytestmark = pytest.mark.servers
_numbers = itertools.count()


@dataclass(frozen=True)
class Prefix(Site):
    client: Any

    def write(self, files):
        for path, data in files.items():
            self.client.put_object(Bucket=self.fields["bucket"], Key=self.prefix + path, Body=data)

    def files(self):
        where = {"Bucket": self.fields["bucket"]}
        keys = [
            item["Key"]
            for item in self.client.list_objects_v2(**where, Prefix=self.prefix).get("Contents", ())
        ]
        return {
            key.removeprefix(self.prefix): self.client.get_object(**where, Key=key)["Body"].read()
            for key in keys
        }


@pytest.fixture(scope="module")
def service():
    with s3.running() as server, closing(server.connect()) as client:
        yield server.endpoint, client


@pytest.fixture
def site(service):
    root, (endpoint, client) = f"tests/{next(_numbers)}", service
    fields = {"type": "s3", "endpoint": endpoint, "bucket": s3.BUCKET, "root": root}
    fields |= {"access_key": USER, "secret_key": PASSWORD}
    return Prefix(fields, None, f"s3://{s3.BUCKET}", f"{root}/", client)


@pytest.fixture
def before(monkeypatch):
    """Has something happen once, just before a request about a key that ends so."""
    ask, waiting = bucket._Bucket._ask, {}

    def asking(self, operation, **arguments):
        waiting.pop((operation, arguments.get("Key", "").rpartition("/")[2]), lambda: None)()
        return ask(self, operation, **arguments)

    monkeypatch.setattr(bucket._Bucket, "_ask", asking)
    yield lambda operation, name, action: waiting.update({(operation, name): action})
    assert not waiting


class TestS3(Contract, RemoteStorage):
    @pytest.fixture
    def place(self, site):
        return site.place(".csv", "secret_key")


def test_a_large_file_goes_in_parts_and_a_stop_leaves_none(site, monkeypatch, before):
    def stop():
        raise Cancelled

    monkeypatch.setattr(bucket, "_PART_BYTES", 5 << 20)
    data = random.Random(1).randbytes((10 << 20) + 1)

    with site.open() as storage:
        put(storage, "a", data, {"n": "1"})
        before("complete_multipart_upload", "a", stop)
        with pytest.raises(Cancelled):
            put(storage, "a", data[::-1], {"n": "2"})

        assert (get(storage, "a") == data, checkpoints(storage, "a")) == (True, {"n": "1"})
    assert site.client.head_object(Bucket=s3.BUCKET, Key=f"{site.prefix}a")["ETag"].endswith('-3"')
    assert not site.client.list_multipart_uploads(Bucket=s3.BUCKET).get("Uploads")


@pytest.mark.parametrize("old", [{}, {"a": b"old"}])
@pytest.mark.parametrize("theirs", [{}, {"n": "rival"}])
def test_a_writer_overtaken_at_the_last_moment_leaves_the_winner_its_checkpoints(site, before, old, theirs):
    site.write(old)

    with site.open() as storage, site.open() as other, other.draft("a") as rival:
        if not theirs:
            rival.checkpoints()
        rival.file.write(b"rival")
        before("put_object", "a", lambda: rival.publish(theirs, replaces=False))
        with pytest.raises(Conflict):
            put(storage, "a", b"loser", {"n": "loser"})

        assert (get(storage, "a"), checkpoints(storage, "a")) == (b"rival", theirs)


def test_a_listing_takes_every_page(site, monkeypatch):
    monkeypatch.setattr(bucket, "_PAGE", 2)
    site.write(dict.fromkeys(["a", "b", "c/x", "d", "e", "f/"], b""))

    with site.open() as storage:
        assert sorted(entry.path for entry in storage.entries("")) == list("abcdef")
        assert list(storage.entries("f")) == []


def test_an_empty_page_is_not_the_end(site, monkeypatch):
    """Amazon gives one where it has passed over many keys that were deleted."""
    ask = bucket._Bucket._ask

    def asking(self, operation, **arguments):
        if operation == "list_objects_v2" and arguments.pop("ContinuationToken", None) is None:
            return {"IsTruncated": True, "NextContinuationToken": "on"}
        return ask(self, operation, **(arguments | {"MaxKeys": 9} if "MaxKeys" in arguments else arguments))

    site.write({"empty": b"", "folder/a": b"a"})
    monkeypatch.setattr(bucket._Bucket, "_ask", asking)

    with site.open() as storage:
        assert [storage.entry(path).is_folder for path in ("empty", "folder")] == [False, True]
        assert storage.entry("none") is None


def test_amazons_answer_to_a_write_over_a_deleted_object_is_a_conflict(site, before):
    def deleted():
        raise bucket.Missing("The specified key does not exist (NoSuchKey)")

    site.write({"a": b"old"})
    before("put_object", "a", deleted)

    with site.open() as storage, pytest.raises(Conflict):
        put(storage, "a", b"new", {})


def test_each_way_to_sign_in_uses_only_its_own_keys(site, monkeypatch):
    keyless = site.but(access_key=None, secret_key=None)
    public = keyless.but(credentials="anonymous", bucket=s3.PUBLIC_BUCKET)
    public.write({"a": b"for all"})

    with pytest.raises(ConnectionFailed, match="this machine has no credentials"):
        keyless.but(credentials="machine").describe()
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", USER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORD)

    assert "the bucket tests" in keyless.but(credentials="machine").describe()
    with public.open() as storage:
        assert get(storage, "a") == b"for all"
    with pytest.raises(HeadwaterError, match="AccessDenied"):
        keyless.but(credentials="anonymous").describe()
    with pytest.raises(HeadwaterError, match="needs a secret_key"):
        site.but(secret_key=None).describe()


@pytest.fixture
def no_retries(monkeypatch):
    monkeypatch.setattr("headwater.connectors.storage.s3_client._ATTEMPTS", 1)


def test_a_refusal_says_what_to_mend(site, no_retries):
    cases = {
        "NoSuchBucket": {"bucket": "missing"},
        "check access_key": {"access_key": "nobody"},
        "check secret_key": {"secret_key": "wrong"},
        "stray character": {"secret_key": f"{PASSWORD}\n"},
        "Nothing listens there": {"endpoint": f"http://127.0.0.1:{free_port()}"},
    }

    for message, fields in cases.items():
        with pytest.raises(HeadwaterError, match=message):
            site.but(**fields).describe()
    with site.open() as storage, pytest.raises(BuildError, match="only names in UTF-8"):
        storage.entry("\udcb6")


def test_a_service_behind_tls_must_prove_itself(site, tmp_path, no_retries):
    with ftp.running(tmp_path, "implicit") as stranger:
        secure = site.but(endpoint=f"https://127.0.0.1:{stranger.port}")

        with pytest.raises(ConnectionFailed, match="Give as tls_ca"):
            secure.describe()
        with pytest.raises(ConnectionFailed, match="cannot read tls_ca"):
            secure.but(tls_ca="missing.pem").describe()


def test_a_move_that_may_not_delete_says_so(site, disk):
    site.write({"a": b"1"})

    with pytest.raises(HeadwaterError, match=r"cannot remove s3://.*AccessDenied"):
        transfer(site.but(access_key=s3.READER), "a", disk, action="move")

    assert site.files() == disk.files() == {"a": b"1"}


def test_a_url_names_a_file(site, csv):
    url = f"s3://{USER}:{PASSWORD}@{s3.BUCKET}/{site.prefix}a.parquet?endpoint={site.fields['endpoint']}"

    headwater.copy(csv("id,v\n1,a\n"), url)
    headwater.copy(url, "back.csv")

    assert Path("back.csv").read_text().split() == ["id,v", "1,a"]
    assert list(site.files()) == ["a.parquet"]


def test_files_move_from_server_to_server(site, tmp_path_factory):
    files = {"a.csv": b"1", "x/订单.bin": random.Random(1).randbytes(100_000)}
    home, keys = tmp_path_factory.mktemp("ftp"), tmp_path_factory.mktemp("ssh")

    with ftp.running(home) as server, ssh_host.running(keys) as host:
        sites = [site, Site.on_sftp(host, keys / "site", host.host_key), Site.on_ftp(server, home), site]
        site.write(files)
        for source, target in itertools.pairwise(sites):
            transfer(source, ".", target, action="move")

            assert (source.files(), target.files()) == ({}, files)
