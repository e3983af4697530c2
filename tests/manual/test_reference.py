"""The reference is what the code says, and the code says what each field and flag means."""

import re
import sys
from dataclasses import is_dataclass
from typing import Literal

import headwater
from headwater.engine.diffing.model import Comparison
from headwater.spec import json_schemas
from headwater.spec.descriptions import field_descriptions
from headwater.spec.steps import Step
from scripts import reference
from scripts.reference import commands, definitions, python_api, settings
from scripts.reference.markdown import anchor
from tests.manual.pages import text_of


def test_the_reference_is_up_to_date():
    assert reference.outdated() == [], "run make docs"


def test_no_two_sections_of_a_page_have_one_link():
    for page in reference.FOLDER.iterdir():
        found = [anchor(title) for title in re.findall(r"^#+ (.*)", text_of(page), re.MULTILINE)]

        assert len(set(found)) == len(found), page


def test_every_field_has_a_meaning():
    models = definitions.models()
    fields = [
        (model, name) for model in models for name in model.model_fields if definitions.is_public(model, name)
    ]

    assert len(fields) > 1000
    assert [
        f"{model.__name__}.{name}" for model, name in fields if name not in field_descriptions(model)
    ] == []


def test_every_command_argument_flag_and_setting_has_a_meaning():
    every = dict(commands.commands())

    assert [name for name, command in every.items() if not command.help] == []
    assert [
        f"{name} {own.name}" for name, command in every.items() for own in command.params if not own.help
    ] == []
    assert [name for name, meaning in settings.meanings().items() if not meaning] == []


def test_every_public_python_name_and_field_has_a_meaning():
    public = [getattr(headwater, name) for name in headwater.__all__ if name != "__version__"]
    records = [own for own in public if is_dataclass(own) or hasattr(own, "_fields")]

    assert [own for own in public if not python_api.written(own)] == []
    assert [
        (own, name) for own in records for name in own.__annotations__ if name not in field_descriptions(own)
    ] == []


def test_meanings_are_in_json_schemas():
    port = json_schemas.connection_schemas()["postgresql"]["properties"]["port"]
    table = Comparison.model_json_schema()["properties"]["to"]

    assert (port["description"], port["default"]) == ("Where it listens.", 5432)
    assert table["description"] == "The target's table. By default named as the source's."


class Say(Step):
    type: Literal["say"] = "say"
    text: str
    """What to say,
    over two lines.
    """


def test_a_plug_ins_own_fields_are_told_from_those_that_forms_translate():
    fields = Say.model_json_schema(schema_generator=json_schemas._Generator)["properties"]

    assert fields["text"] == {"type": "string", "description": "What to say, over two lines."}
    assert fields["after"]["x-inherited"]


def test_reading_a_definition_parses_no_source(monkeypatch):
    monkeypatch.setitem(sys.modules, "headwater.spec.descriptions", None)

    class Unbuilt(Step):
        type: Literal["unbuilt"] = "unbuilt"

    assert Unbuilt.model_validate({"name": "first"}).name == "first"
