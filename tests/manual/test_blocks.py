"""What is not run is still held against the product: definitions, settings, command lines and links."""

import json
import re
import shlex
import textwrap

import pytest
import typer

from headwater import cli
from headwater.cli.app import app
from headwater.control.settings import load_settings
from headwater.spec.yaml_files import load
from scripts.reference.commands import commands
from scripts.reference.markdown import anchor
from tests.manual.pages import PAGES, ROOT, blocks, pages_with, prose_of, text_of

ENDS = ("source", "target")
OF_OTHER_PROGRAMS = ("# openlineage.yml", "[project")


def own_blocks(page, language):
    return [block for block in blocks(page, language) if not block.text.startswith(OF_OTHER_PROGRAMS)]


@pytest.mark.parametrize("page", pages_with("yaml"))
def test_yaml_is_a_valid_definition_source_or_target(page, file):
    for block in own_blocks(page, "yaml"):
        if re.search(r"^kind:", block.text, re.MULTILINE):
            hook = {"HOOK_URL": "https://example.org/hook"}
            names = re.findall(r"\$\{env:(\w+)", block.text)
            environment = {name: "sqlite:///a.db" if name.endswith("_URL") else "s3cret" for name in names}
            assert load([file("example.yaml", block.text)], environment | hook), block.place
        else:
            ends = [f"{end}: {{connection: a, table: b}}\n" for end in ENDS if f"{end}:" not in block.text]
            step = textwrap.indent("".join(["type: copy\n", *ends, block.text]), "    ")
            assert load([file("example.yaml", f"kind: workflow\nname: a\nsteps:\n  - name: a\n{step}")], {})


def test_toml_has_valid_settings_and_json_is_json(file, home):
    for page in PAGES:
        for block in own_blocks(page, "toml"):
            file("home/headwater.toml", block.text)
            assert load_settings(home).home == home, block.place
        for block in blocks(page, "json"):
            assert json.loads(block.text), block.place


@pytest.fixture(scope="module")
def idle_command():
    """The real command line, which parses and then does nothing."""
    root = typer.main.get_command(app)
    for _, command in commands(root):
        command.callback = None
    return root


def calls_in(line):
    """The arguments of each `headwater` that a line of shell runs."""
    for inner in re.findall(r"\$\((headwater [^)]*)\)", line):
        yield from calls_in(inner)
    parts, call = shlex.shlex(line, posix=True, punctuation_chars=True), []
    parts.whitespace_split = True
    for word in [*parts, ";"]:
        if word and set(word) <= set("|&;<>()"):
            if call and call[0].rpartition("/")[2] == "headwater":
                yield call[1:]
            call = []
        elif call or not re.match(r"\w+=", word):
            call.append(word)


def test_each_command_in_a_block_parses(idle_command):
    found = [
        (block.place, call)
        for page in PAGES
        for block in blocks(page, "sh", "console")
        for line, _ in block.commands()
        for call in calls_in(line)
    ]

    assert len(found) > 100
    for place, call in found:
        try:
            idle_command.main(cli._general_first(call), "headwater", standalone_mode=False)
        except Exception as error:
            pytest.fail(f"{place}: headwater {shlex.join(call)}: {error}")


def test_each_command_and_flag_in_a_sentence_exists(idle_command):
    general = {flag for own in idle_command.params for flag in own.opts} | {"--help"}
    wrong = []
    for page in PAGES:
        for span in re.findall(r"`headwater ([^`]+)`", prose_of(page)):
            command, words = idle_command, span.split()
            while words and words[0] in getattr(command, "commands", ()):
                command = command.commands[words.pop(0)]
            flags = general | {flag for own in command.params for flag in own.opts + own.secondary_opts}
            is_unknown = hasattr(command, "commands") and words and words[0][0].islower()
            if is_unknown or set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", span)) - flags:
                wrong.append(f"{page}: {span}")

    assert wrong == []


def links_of(page):
    for name, place in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        yield ((ROOT / page).parent / name).resolve() if name else ROOT / page, place


def test_links_lead_somewhere():
    def anchors(file):
        return map(anchor, re.findall(r"^#+ (.*)", prose_of(file), re.MULTILINE))

    assert [
        f"{page}: {file}#{place}"
        for page in PAGES
        for file, place in links_of(page)
        if not file.exists() or (place and place not in anchors(file))
    ] == []


def test_the_index_leads_to_every_page():
    linked = {file for file, _ in links_of("docs/README.md")}

    assert [page for page in PAGES if ROOT / page not in linked and "README" not in page] == []


def test_the_pages_that_the_source_names_exist():
    named = {
        page for file in ROOT.glob("src/**/*.py") for page in re.findall(r"docs/[\w/-]+\.md", text_of(file))
    }

    assert named <= set(PAGES)
