"""The values of parameters when there is no run. One that only a run would have gets a stand-in."""

import re
from collections.abc import Callable, Collection, Mapping
from datetime import UTC, datetime
from typing import TypeVar, cast

from headwater.errors import BuildError, DefinitionError
from headwater.spec.base import Model
from headwater.spec.clock import zone_of
from headwater.spec.definitions import bind
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.parameters import substituted
from headwater.spec.tasks import Runnable
from headwater.spec.values import Value, Values, built_ins

M = TypeVar("M", bound=Model)
# It can stand in a name, in a string or alone, in any dialect, and outlasts a change of case.
_STAND_IN = re.compile(r"hw0((?:[0-9a-f]{2})+)wh", re.IGNORECASE)
_ANY_COUNT = "2"


class Assumed(Values):
    def __missing__(self, text: str) -> Value:
        try:
            return super().__missing__(text)
        except BuildError:
            return f"hw0{text.encode().hex()}wh"

    def without(self, names: Collection[str]) -> "Assumed":
        return Assumed({name: value for name, value in self.items() if name not in names})


def has_stand_in(text: str) -> bool:
    return bool(_STAND_IN.search(text))


def restored(text: str) -> str:
    """With each stand-in as the placeholder that it stands for."""
    return _STAND_IN.sub(lambda found: f"${{{bytes.fromhex(found[1]).decode(errors='replace')}}}", text)


def defaults_of(task: Runnable, shared: Mapping[str, GlobalParameter]) -> Assumed:
    now = datetime.now(UTC).astimezone(zone_of(task.timezone)).replace(microsecond=0)
    given = Assumed(built_ins(now, task.name, "")).without(["run_id"])
    declared = {name: parameter.declaration for name, parameter in shared.items()}
    for name, own in task.parameters.items():
        is_shared = name in shared and own.default is None
        declared[name] = own.model_copy(update={"default": shared[name].value}) if is_shared else own
    values = Assumed(given)
    for name, parameter in declared.items():
        if parameter.default is None and (parameter.required is not False or name in shared):
            continue
        try:
            values[name] = parameter.value_of(substituted(parameter.default, given))
        except ValueError:
            continue
    return values


def bound(model: M, values: Assumed, note: Callable[[str], None]) -> M:
    """A field that cannot take a stand-in takes its default. A number bears on no edge, so any will do."""
    unset: dict[str, str] = {}
    while True:
        try:
            return bind(model, values)
        except DefinitionError as error:
            name = str(error.path[0]) if error.path else ""
            given = substituted(getattr(model, name), values) if name in model.model_fields_set else None
            fields = {own: getattr(model, own) for own in model.model_fields_set - {name}}
            if name in unset and given is not None:
                note(f"{name} takes {unset[name]}, which has no value until a run, so its default was taken")
            elif missing := _STAND_IN.search(str(given)):
                unset[name], fields[name] = missing[0], _ANY_COUNT
            else:
                raise
        model = cast(M, type(model).model_construct(**fields))
