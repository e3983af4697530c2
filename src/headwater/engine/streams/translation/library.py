"""Functions in Java for what Flink's own do differently from DuckDB's: overflow, casts, text and JSON.

Each public static method in `java/` is the SQL function of its name with `hw_` before it. A NULL argument
gives NULL, except for a parameter of type `Object`.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.compiling import compiled_jar, sources_in

CLASS = "headwater.flink.Functions"
_SOURCES = Path(__file__).with_name("java")
_METHOD = re.compile(r"public static (\S+) (\w+)\((.*)\) \{")
_FROM_NUMBER = {
    "int": "{}.intValue()",
    "long": "{}.longValue()",
    "double": "{}.doubleValue()",
    "BigDecimal": "Values.exact({})",
}
_HEAD = """\
package headwater.flink;
import java.math.BigDecimal;
import java.time.*;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.functions.*;
import org.apache.flink.table.types.inference.TypeInference;
import org.apache.flink.types.Row;
"""


class _Method(NamedTuple):
    owner: str
    returns: str
    name: str
    parameters: str


@cache
def _methods() -> dict[str, _Method]:
    files = sorted(_SOURCES.glob("*.java"))
    found = (_Method(file.stem, *parts) for file in files for parts in _METHOD.findall(file.read_text()))
    return {"hw_" + re.sub("(?=[A-Z])", "_", method.name).lower(): method for method in found}


def declarations(sql: str) -> list[str]:
    """Of the functions that the SQL calls."""
    return [
        f"CREATE TEMPORARY SYSTEM FUNCTION {name} AS '{CLASS}${_methods()[name].name}'"
        for name in sorted(_methods().keys() & re.findall(r"\b(hw_\w+)\(", sql))
    ]


def _function(method: _Method) -> str:
    """The class by which Flink calls a method."""
    declared, passed, checks = [], [], []
    for kind, name in (parameter.split() for parameter in method.parameters.split(", ")):
        declared.append(f"{'Number' if kind in _FROM_NUMBER else kind.replace('boolean', 'Boolean')} {name}")
        passed.append(_FROM_NUMBER.get(kind, "{}").format(name))
        checks += [] if kind.startswith("Object") else [f"if ({name} == null) return null;"]
    call = f"{method.owner}.{method.name}({', '.join(passed)})"
    if method.returns == "String[]":
        base, returns = "TableFunction", "void"
        row = "Row.of(new Object[] {items[n], Integer.valueOf(n)})"
        body = f"String[] items = {call}; for (int n = 0; n < items.length; n++) collect({row});"
    else:
        base, returns, body = "ScalarFunction", method.returns, f"{' '.join(checks)} return {call};"
    return f"""
    public static final class {method.name} extends {base} {{
        private static final long serialVersionUID = 1L;
        public TypeInference getTypeInference(DataTypeFactory types) {{
            return Results.of("{method.returns}");
        }}
        public {returns} eval({", ".join(declared)}) {{ {body} }}
    }}"""


def library_jar(cancellation: Cancellation) -> Path:
    functions = "".join(map(_function, _methods().values()))
    own = {"Functions.java": f"{_HEAD}public final class Functions {{{functions}\n}}\n"}
    return compiled_jar("functions", sources_in(_SOURCES) | own, cancellation)
