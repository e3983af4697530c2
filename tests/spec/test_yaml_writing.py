from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from headwater import examples
from headwater.spec import placeholders
from headwater.spec.definitions import define
from headwater.spec.yaml_files import load
from headwater.spec.yaml_writing import to_yaml

_PIECES = [
    *"a名 \n\t\r#:-'\"\\${}|~\0\x85\u2028\ufeff",
    "${x}",
    "${env:HOME}",
    "null",
    "<<",
    "---",
    "0123",
    "1e3",
]
texts = st.lists(st.sampled_from(_PIECES), max_size=8).map("".join)


def read_back(document, file):
    (definition,) = load([file("written.yaml", to_yaml(document))])
    return definition.document()


def test_the_example_reads_back(file):
    for definition in load([Path(examples.__path__[0], "orders")], {"WAREHOUSE_URL": "mysql://u@h/d"}):
        assert repr(read_back(definition.document(), file)) == repr(definition.document())


@pytest.mark.parametrize("kind", ["connection", "workflow"])
@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(text=texts)
def test_any_text_reads_back(file, kind, text):
    step = {"name": "s", "type": "sql", "connection": "db", "sql": f"x{placeholders.escape(text)}"}
    fields = {
        "connection": {"type": "postgresql", "user": text, "options": {text: text}},
        "workflow": {
            "parameters": {"p": {"type": "text", "default": placeholders.escape(text)}},
            "steps": [step],
        },
    }
    document = define({"kind": kind, "name": "n", "description": text, **fields[kind]}).document()

    assert read_back(document, file) == document
