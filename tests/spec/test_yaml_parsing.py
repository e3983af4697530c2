from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML, YAMLError

from headwater.spec.yaml_parsing import new_parser

PIECES = [
    "a",
    "b: ",
    "- ",
    "? ",
    ": ",
    "\n",
    "\n  ",
    "{",
    "}",
    "[",
    "]",
    ", ",
    "'c'",
    "|\n  d",
    " # e",
    "\n---\n",
]


def events(yaml, text):
    try:
        return [(repr(own), own.start_mark.index, own.end_mark.index) for own in yaml.parse(text)]
    except YAMLError as error:
        return str(error)


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_it_reads_as_the_librarys_own_does(text):
    assert events(new_parser(), text) == events(YAML(typ="safe", pure=True), text)
