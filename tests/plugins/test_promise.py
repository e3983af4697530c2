import ast
import inspect
import typing
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pytest
from pydantic import BaseModel, SecretStr, create_model
from sqlglot import exp

from headwater import plugins


def classes_in(hint):
    if isinstance(hint, typing.TypeVar):
        yield hint.__bound__
    elif isinstance(hint, type):
        yield hint
    for part in hint if isinstance(hint, list) else typing.get_args(hint):
        yield from classes_in(part)


def test_no_signature_names_a_private_type():
    public = [getattr(plugins, name) for name in plugins.__all__]
    signed = [one for one in public if inspect.isfunction(one)]
    for owner in (
        one for one in public if inspect.isclass(one) and not issubclass(one, BaseModel | Exception)
    ):
        members = (getattr(value, "fget", value) for name, value in vars(owner).items() if name[0] != "_")
        signed += [owner, *filter(inspect.isfunction, members)]
    hints = [
        hint for one in signed for hint in typing.get_type_hints(one, None, {"pa": pa, "exp": exp}).values()
    ]

    ours = {one for hint in hints for one in classes_in(hint) if one.__module__.startswith("headwater")}

    assert plugins.Since in ours
    assert [one for one in ours if one not in public] == []


def test_the_outside_package_imports_only_the_public_module():
    nodes = [
        node
        for file in Path(__file__).parent.glob("package/**/*.py")
        for node in ast.walk(ast.parse(file.read_text()))
    ]
    imports = {ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)}

    assert {line for line in imports if line.split()[1].split(".")[0] == "headwater"} == {
        "from headwater import plugins"
    }


class Addressed(plugins.Connection):
    type: Literal["addressed"] = "addressed"

    def data_address(self):
        return "addressed://"


@pytest.mark.parametrize(
    ("register", "base", "fields", "fault"),
    [
        (plugins.connector, plugins.Connection, {}, "give its tag as the default"),
        (plugins.connector, plugins.Connection, {"type": (str, "x")}, "needs a method data_address"),
        (plugins.connector, plugins.Node, {}, "must derive from headwater.plugins.Connection"),
        (plugins.connector, Addressed, {"url": str}, 'its own use for the name "url"'),
        (plugins.connector, Addressed, {"headers": dict[str, SecretStr]}, "headers would not be kept"),
        (
            plugins.connector,
            Addressed,
            {"login": create_model("Login", __base__=plugins.Model, key=SecretStr) | None},
            "login would not be kept",
        ),
        (
            plugins.connector,
            Addressed,
            {"pool": create_model("Pool", size=int)},
            "Pool must derive from headwater.plugins.Model",
        ),
        (plugins.step, plugins.Step, {"type": (str, "x"), "token": SecretStr}, "token would not be kept"),
        (plugins.operator, plugins.Node, {"type": (str, "x")}, "needs a field input or inputs"),
    ],
)
def test_a_model_that_could_not_be_stored_is_refused(register, base, fields, fault):
    with pytest.raises(TypeError, match=fault):
        register(create_model("Mine", __base__=base, **fields))
