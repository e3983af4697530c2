"""Bundles as files: what people do to them, and what is refused."""

import io
import json
import re
import shutil
import stat
import unicodedata
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.control.lifecycle import drafts, recycling
from headwater.errors import DefinitionError, HeadwaterError
from headwater.spec.bundles import archives
from headwater.spec.bundles.file_names import file_names
from tests.bundles.samples import planned, server, several, states, task

MANIFEST, LOAD = "headwater-bundle.json", "销售/load.workflow.yaml"


@pytest.fixture
def checkout(test, tmp_path):
    test.apply(server())
    test.apply(several(task(), task("other")), folder="销售")
    test.save(tmp_path / "checkout")
    return tmp_path / "checkout"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def tree(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file())


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(result := io.BytesIO(), "w", method) as packed:
        for name, data in files.items() if isinstance(files, dict) else files:
            packed.writestr(name, data)
    return result.getvalue()


def test_files_are_changed_moved_copied_and_added_in_a_checkout(checkout, prod, file):
    prod.take(checkout)
    edit(checkout / LOAD, "name: load", "name: renamed")
    edit(checkout / LOAD, "at night", "at dawn")
    (checkout / "Moved").mkdir()
    (checkout / LOAD).rename(checkout / "Moved/anything.yml")
    shutil.copy(checkout / "销售/other.workflow.yaml", checkout / "销售/a copy.yaml")
    edit(checkout / "销售/a copy.yaml", "name: other", "name: copy")
    edit(checkout / "db.connection.yaml", "user: etl", "user: etl\npassword: ${env:PASSWORD}")
    file(
        "checkout/by hand/both.yaml",
        "{kind: stream, name: flow, sql_file: q.sql}\n---\n{kind: connection, name: drop, type: files, root: data}",
    )
    file("checkout/by hand/q.sql", "SELECT 1\r\n")
    file("checkout/mkdocs.yml", "site_name: !ENV x\n")
    file("checkout/.github/deploy.yml", "kind: nonsense\n")

    done = prod.take(checkout, environment={"PASSWORD": "prod-secret"})

    assert states(done) == {
        "db": "changed",
        "renamed": "changed",
        "other": "same",
        **dict.fromkeys(["flow", "drop", "copy"], "new"),
    }
    assert (done.passed_over, planned(done, "db").sets_secrets) == (["mkdocs.yml"], ["password"])
    assert "prod-secret" not in repr(done)
    assert prod.listed() == [
        "/db",
        "/销售/other",
        "/销售/copy",
        "/Moved/renamed",
        "/by hand/flow",
        "/by hand/drop",
    ]
    assert prod.show("renamed", "deployed").yaml.startswith("# Runs at dawn.")
    assert prod.secrets("db") == {"password": "prod-secret"}
    assert prod.show("flow").document["files"] == {"q.sql": "SELECT 1\n"}
    assert prod.show("drop").document["root"] == str(checkout / "by hand/data")
    prod(drafts.rename, "copy", "ours")
    assert not prod.take(checkout, environment={"PASSWORD": "prod-secret"}).has_changes
    # With no variable, the connection that is here serves.
    assert (states(prod.take(checkout))["db"], prod.secrets("db")) == ("mapped", {"password": "prod-secret"})


def test_the_server_s_environment_fills_in_nothing(test, checkout, prod, monkeypatch):
    monkeypatch.setenv("PRIVATE", "x")
    files = test.files()
    files[LOAD] = files[LOAD].replace("SELECT 1", "${env:PRIVATE}")

    with pytest.raises(
        DefinitionError, match=r"load.workflow.yaml:5: \$\{env:…\} is filled in by headwater import"
    ):
        prod.take(zipped(files))


def test_exporting_again_removes_only_its_own_files(test, checkout, file, tmp_path):
    for name in (".git/HEAD", "README.md", "销售/notes.txt"):
        file(f"checkout/{name}", "mine")
    file("checkout/by hand.yaml", task("later"))
    test.apply(task("later"))
    test(recycling.delete_resources, ["other"])
    test(drafts.move, "load", "Orders")
    written = (checkout / "db.connection.yaml").stat().st_mtime_ns

    saved = test.save(checkout)

    assert (saved.removed, saved.doubles) == ([LOAD, "销售/other.workflow.yaml"], ["by hand.yaml"])
    assert tree(checkout) == [
        *(".git/HEAD", "Orders/load.workflow.yaml", "README.md", "by hand.yaml", "db.connection.yaml"),
        *(MANIFEST, "later.workflow.yaml", "销售/notes.txt"),
    ]
    assert (checkout / "db.connection.yaml").stat().st_mtime_ns == written
    with pytest.raises(DefinitionError, match="is not empty and is not a bundle"):
        test.save(checkout / "销售")


def test_a_file_of_the_user_s_is_neither_replaced_nor_removed(test, checkout, file):
    test.apply(task("later"))
    kept = file("checkout/old/later.yaml", test.files()["later.workflow.yaml"])
    own = file("checkout/later.workflow.yaml", several(task("later"), task("mine")))

    with pytest.raises(DefinitionError, match=r"later\.workflow\.yaml is not from an export"):
        test.save(checkout)
    assert "mine" in own.read_text()

    own.write_text(task("later"))
    assert (test.save(checkout).removed, kept.exists()) == ([], True)


@pytest.mark.long
def test_an_export_that_fails_half_way_is_refused_until_it_is_repeated(test, checkout, prod):
    test.apply(task("new"), folder="Blocked")
    (checkout / "Blocked").write_text("in the way")

    with pytest.raises(HeadwaterError, match="cannot write"):
        test.save(checkout)
    with pytest.raises(DefinitionError, match="its export was stopped"):
        prod.take(checkout)

    (checkout / "Blocked").unlink()
    test.save(checkout)
    assert len(prod.take(checkout).resources) == 4


def test_names_that_a_file_system_would_confuse_come_back_as_they_were(test, prod, tmp_path):
    folders = ["Sales", "sales", "CON", "a:b?", ".git", "end.", "100%41", "长" * 128, "x.yaml"]
    for folder, name in zip(
        folders, ["nul", "NUL", "a.b", "ﬁ", "fi", "ß", "ss", "名" * 128, "é"], strict=True
    ):
        test.apply(f"{{kind: script, name: {name}, connection: db}}", folder=folder, deploy=False)
    test.apply(several(server(), task("Load"), task("load")))
    test.save(tmp_path / "out")

    prod.take(tmp_path / "out")

    assert prod.listed() == test.listed()
    assert len({name.casefold() for name in tree(tmp_path / "out")}) == 13
    assert "%43ON/a.b.script.yaml" in tree(tmp_path / "out")


@given(
    st.sets(
        st.text("aAnNuUlL.%~ :ßẞsSéÉıİKK长", min_size=1, max_size=4)
        | st.text("长a", min_size=53, max_size=128)
    )
)
def test_no_two_file_names_clash_and_windows_takes_each(names):
    spelt = file_names(names).values()

    assert len({unicodedata.normalize("NFD", name).casefold() for name in spelt}) == len(names)
    assert len({name.upper() for name in spelt}) == len(names)
    assert all(len(name.encode()) < 200 for name in spelt)
    assert not any(re.search(r"(?i)^nul *(\.|$)|:|^\.|[. ]$", name) for name in spelt)


class Unflagged(zipfile.ZipInfo):
    encoding = "utf-8"

    def _encodeFilenameFlags(self):
        return self.filename.encode(self.encoding), self.flag_bits & ~0x800


class InGbk(Unflagged):
    encoding = "gbk"


def test_zips_that_finder_and_windows_make_read_like_ours(test, checkout, prod):
    files, expected = test.files(), prod.plan(test.export()).id
    finder = {Unflagged(f"bundle/{name}"): text for name, text in files.items()}
    finder |= {"bundle/": "", "__MACOSX/bundle/._db.connection.yaml": b"\0\5", "bundle/.DS_Store": b"\0"}
    windows = {
        InGbk(name.replace("/", "\\")): text.replace("\n", "\r\n").encode(
            "utf-16" if "load" in name else "utf-8-sig"
        )
        for name, text in files.items()
    }

    assert prod.plan(zipped(finder)).id == prod.plan(zipped(windows)).id == expected


def link():
    member = zipfile.ZipInfo("link.yaml")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def with_manifest(files, **fields):
    return files | {MANIFEST: json.dumps(json.loads(files[MANIFEST]) | fields)}


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_bundle_that_is_not_sound_is_refused_with_the_cause_and_nothing_changes(
    test, checkout, prod, monkeypatch
):
    files, whole = test.files(), test.export()
    bomb = "kind: script\na: &a [x, x]\n" + "".join(
        f"{'a' * n}: &{'a' * n} [*{'a' * (n - 1)}, *{'a' * (n - 1)}]\n" for n in range(2, 40)
    )
    damaged = [
        (whole[: len(whole) // 2], "the zip is cut short or damaged"),
        (whole[:-1], "the zip is cut short or damaged"),
        (whole.replace(b"SELECT 1", b"SELECT 2"), 'damaged at "销售/load.workflow.yaml"'),
        (b"", "this is not a bundle"),
        (zipped({LOAD: files[LOAD]}), "it has no headwater-bundle.json"),
        (
            zipped(files | {MANIFEST: files[MANIFEST][:-9]}),
            "headwater-bundle.json:14: it is cut short or damaged",
        ),
        (zipped(files | {LOAD: files[LOAD].partition("# headwater")[0]}), f"{LOAD} is cut short"),
        (zipped({n: text for n, text in files.items() if n != LOAD}), f"cut short: {LOAD} is missing"),
        (zipped(with_manifest(files, format=2, later=True)), "format 2, from a newer Headwater"),
        (zipped(with_manifest(files, format="one")), "format: input should be a valid integer"),
        (zipped(with_manifest(files, folders={"../up": {}})), 'the path "../up" leaves'),
        (zipped(with_manifest(files, folders={"销售": {"name": ".."}})), "cannot be a folder's name"),
        *(
            (zipped(files | {path: task("evil")}), "leaves the bundle's folder")
            for path in ("../evil.yaml", "a/../../evil.txt", "/evil.yaml", "..\\evil.yaml", "C:/evil.yaml")
        ),
        (zipped(files | {"s.yaml": "{kind: stream, name: s, sql_file: ../q.sql}"}), '"../q.sql" leaves'),
        (zipped(files | {link(): "elsewhere"}), '"link.yaml" is a symbolic link'),
        (zipped([*files.items(), (LOAD, files[LOAD])]), f'two files "{LOAD}"'),
        (zipped(files | {"copy.yaml": files[LOAD]}), '"load" is also the name of the task in 销售/load'),
        (
            zipped(files | {"new.yaml": "kind: workflow\nname: a\nstep: []"}),
            'new.yaml:3: unknown field "step"',
        ),
        (zipped(files | {"big.yaml": b" " * 9_000_000}), "big.yaml: a file of definitions holds at most"),
        (zipped(files | {"bomb.yaml": bomb}), "counting each use of an alias"),
        (zipped(files, zipfile.ZIP_BZIP2), "packed by another method"),
    ]
    before = prod.contents()

    for bundle, cause in damaged:
        with pytest.raises(DefinitionError, match=re.escape(cause)):
            prod.take(bundle)
    for limit, cause in {
        "MAX_ZIP_BYTES": "3 bytes",
        "MAX_TEXT_BYTES": "3 bytes of text",
        "MAX_FILES": "3 files",
    }.items():
        with monkeypatch.context() as patch:
            patch.setattr(archives, limit, 3)
            with pytest.raises(DefinitionError, match=f"at most {cause}$"):
                prod.take(whole)

    assert prod.contents() == before


@pytest.mark.parametrize("name", ["link.yaml", "销售/link"])
def test_a_link_in_a_folder_is_not_followed(test, checkout, prod, file, name):
    outside = file("outside/private.yaml", task("private"))
    (checkout / name).symlink_to(outside if name.endswith("yaml") else outside.parent)

    for work in (prod.take, test.save):
        with pytest.raises(DefinitionError, match="is a symbolic link"):
            work(checkout)
