"""Reads definitions from YAML files, keeping the line of every field."""

import codecs
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ruamel.yaml import MappingNode, Node, SequenceNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from headwater.errors import DefinitionError, FieldPath, Problem
from headwater.spec import placeholders
from headwater.spec.definitions import KINDS, SECRET_KINDS, Definition, Origin, define, line_key
from headwater.spec.parameters import texts_in
from headwater.spec.streams import EXPANDED_FIELDS, FILE_FIELDS
from headwater.spec.tasks import Runnable
from headwater.spec.yaml_parsing import new_parser
from headwater.spec.yaml_text import text_of, with_values

MAX_BYTES = 2_000_000
MAX_VALUES = 200_000
MAX_CHARACTERS = 20_000_000
MAX_DEPTH = 50
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
_NO_ENVIRONMENT = "${{env:…}} is filled in by headwater {}, never by the server; give the value"
_OWN_KIND = re.compile(rf"\bkind\W+(?:{'|'.join(KINDS)})\b")
SUFFIXES = (".yaml", ".yml")
Beside = Callable[[str, bool], str | None]
"""Gives the text of a file that a definition names. If it is told that it need not be there, maybe None."""


def load(
    paths: Iterable[Path], environment: Mapping[str, str] = os.environ, base: Path | None = None
) -> list[Definition]:
    """The definitions in files, and in the YAML files below folders. All faults are reported together.

    Relative paths in them start from `base`; by default, from each file's folder.
    """
    files = dict.fromkeys(file for path in paths for file in _files(path))
    return _gather(
        _Reader(str(file), partial(_text, file), environment, base or file.parent, _Budget())
        for file in files
    )


def load_for_reading(folder: Path) -> list[Definition]:
    """For work that reaches no server, and so needs no secret.

    Other programs' YAML is passed over, and so is a connection whose address is in an unset variable.
    """
    files = _files_in(folder)
    return _gather(_Lenient(str(f), partial(_text, f), os.environ, f.parent, _Budget()) for f in files)


def load_texts(texts: Iterable[tuple[str, str]], base: Path) -> list[Definition]:
    """As `load`, for the names and texts of files that someone else sent. They get no environment."""
    budget = _Budget()
    return _gather(
        _Reader(name, partial(text.removeprefix, "\ufeff"), None, base, budget)
        for name, text in texts
        if not budget.is_spent
    )


def load_bundled(
    file: str, text: str, environment: Mapping[str, str] | None, base: Path, beside: Beside
) -> tuple[list[Definition], int]:
    """The definitions in a file of a bundle, and how many characters they unfold to.

    A connection that names a variable which is not to be had is `unfinished`, since another may stand in.
    """
    reader = _Bundled(file, text, environment, base, beside)
    return _gather([reader]), reader.budget.characters


def _gather(readers: Iterable["_Reader"]) -> list[Definition]:
    definitions: dict[tuple[str, str], Definition] = {}
    errors = []
    for reader in readers:
        try:
            for node in reader.documents():
                try:
                    if (definition := reader.definition(node)) is None:
                        continue
                    kind, name = definition.resource.kind, definition.resource.name
                    first = definitions.setdefault((kind, name), definition)
                    if first is not definition:
                        fault = (
                            f'{kind} "{name}" is also at {_place(first.origin.file, first.origin.lines[""])}'
                        )
                        errors.append(definition.origin.error({}, [(("name",), fault)]))
                except DefinitionError as error:
                    errors.append(error)
                if reader.budget.is_spent:
                    break
        except DefinitionError as error:
            errors.append(error)
    if errors:
        problems = [problem for error in errors for problem in error.problems]
        raise DefinitionError("\n".join(error.message for error in errors), problems=problems)
    return list(definitions.values())


def _place(file: str | None, line: int) -> str:
    """A text that was typed or sent has no file."""
    return f"{file}:{line}" if file else f"line {line}"


def _error(file: str, line: int, message: str) -> DefinitionError:
    return DefinitionError(f"{_place(file, line)}: {message}", problems=[Problem((), line, message)])


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if not (files := _files_in(path)):
        raise DefinitionError(f"{path}: no .yaml or .yml file in this folder")
    return files


def _files_in(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in SUFFIXES
        and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    )


def _text(file: Path) -> str:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise DefinitionError(f"{file}: {error.strerror}") from None
    except ValueError:
        raise DefinitionError("a file's name cannot hold the NUL character") from None
    return decoded(str(file), data)


def decoded(file: str, data: bytes) -> str:
    if len(data) > MAX_BYTES:
        raise DefinitionError(f"{file}: a file of definitions holds at most {MAX_BYTES:,} bytes")
    try:
        return data.decode(
            "utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DefinitionError(f"{file}:{line}: this is not UTF-8; save the file as UTF-8") from None


def _documents(file: str, text: str) -> list[Node]:
    yaml = new_parser()
    yaml.max_depth = MAX_DEPTH + 1
    # The library's own messages quote the line, which may hold a password.
    try:
        nodes = [node for node in yaml.compose_all(text) if not _is_null(node)]
    except MarkedYAMLError as error:
        mark: Any = error.problem_mark or error.context_mark
        begun: Any = error.context_mark
        problem = str(error.problem or error.context)
        if isinstance(error, MaxDepthExceededError):
            problem = f"nested deeper than {MAX_DEPTH} levels"
        elif "'\\t'" in problem:
            problem = "a tab is used to indent; YAML takes spaces only"
        elif "${" in "".join(text.splitlines()[mark.line : mark.line + 1]) and "'{'" in problem:
            problem = 'inside { } or [ ], put a value that holds ${...} in quotes, as in "${name}"'
        elif "alias" in problem or "tag" in problem:
            problem = "put a value that starts with * or ! in quotes"
        elif begun and begun.line != mark.line:
            problem += f" ({error.context} that starts on line {begun.line + 1})"
        raise _error(file, mark.line + 1, problem) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise _error(file, line, "a control character cannot stand in YAML") from None
    # The library lets these through for an unknown %YAML line, or an escape that is no character.
    except (AssertionError, ValueError, OverflowError):
        raise DefinitionError(
            f"{file or 'the text'}: a %YAML line or an escape such as \\U… is not valid"
        ) from None
    if not nodes:
        raise DefinitionError(
            f"{file}: no definition in this file" if file else "the text holds no definition"
        )
    return nodes


def _is_null(node: Node) -> bool:
    return str(node.tag).endswith(":null")


_EXPANDED_BY_KIND = {
    "stream": (*EXPANDED_FIELDS, "sql", "files"),
    "check": ("tables", "sample_rows"),
    "check_rule": ("rule",),
    "schedule": ("parameters",),
    "parameter": ("preview_value",),
}


def is_final(path: FieldPath, kind: object) -> bool:
    """Whether a field's text is used as it is read. The others are expanded again in each run."""
    is_default = path[:1] == ("parameters",) and path[2:3] == ("default",)
    fields = ("steps", "source", "value", *_EXPANDED_BY_KIND.get(str(kind), ()))
    is_expanded = is_default or (
        bool(path) and (path[0] not in Runnable.model_fields if kind == "sync" else path[0] in fields)
    )
    return kind in ("connection", "cleaning_rule") or not is_expanded or _is_own_field(path, "description")


def is_program(path: FieldPath) -> bool:
    """Whether it is the text of a program, in which not even `$${` or `${env:…}` is ours."""
    return path[:1] == ("files",) or (path[:1] == ("steps",) and _is_own_field(path, "script"))


def _is_own_field(path: FieldPath, name: str) -> bool:
    """Of a step, a node or a rule, and not a column that has this name."""
    is_listed = len(path) > 2 and isinstance(path[-2], int) and path[-3] in ("steps", "nodes", "rules")
    return path[-1] == name and (is_listed or path[:-1] == ("rule",))


@dataclass
class _Budget:
    """What aliases have been unfolded to so far."""

    values: int = 0
    characters: int = 0

    @property
    def is_spent(self) -> bool:
        return self.values > MAX_VALUES or self.characters > MAX_CHARACTERS


class _Reader:
    """Turns the documents of one file into plain data.

    Scalars stay text, and each field reads its own type from that, so that `password: 0123` and
    `default: 1.10` keep every character.
    """

    def __init__(
        self,
        file: str,
        text: Callable[[], str],
        environment: Mapping[str, str] | None,
        base: Path,
        budget: _Budget,
    ) -> None:
        self._file = file
        self._text = text
        self._environment = environment
        self._base = base.absolute()
        self._lines: dict[str, int] = {}
        self.budget = budget
        self._kind: object = None
        self._written: list[str] = []
        self._filled: dict[FieldPath, str] = {}

    def documents(self) -> list[Node]:
        text = self._text()
        self._written = re.split(r"\r\n|\r|\n", text)
        return _documents(self._file, text)

    def definition(self, node: Node) -> Definition | None:
        self._lines, self._filled = {}, {}
        pairs = node.value if isinstance(node, MappingNode) else []
        self._kind = next((value.value for key, value in pairs if key.value == "kind"), None)
        document = self._data(node, ())
        attached = self._attach(document) if self._kind == "stream" and self._environment is not None else {}
        definition = define(document, Origin(self._file, self._lines), self._base)
        if definition.resource.kind in SECRET_KINDS:
            return definition
        text: str | None = self._own_text(node, definition)
        if attached:
            from headwater.spec.yaml_writing import to_yaml

            is_block = isinstance(node, MappingNode) and not (node.flow_style or node.start_mark.column)
            files = to_yaml({"kind": "stream", "files": attached}).partition("\n")[2]
            text = f"{text}{files}" if is_block and "files" not in self._lines else None
        return replace(definition, text=text)

    def _attach(self, document: dict[str, Any]) -> dict[str, str]:
        """A version keeps the texts of the files that it names. One that lies beside it comes first."""
        given, attached = document.get("files") or {}, {}
        for path, name in (named for f in FILE_FIELDS for named in texts_in(document.get(f), (f,))):
            try:
                text = self._beside(name, name in given) if isinstance(given, dict) else None
            except DefinitionError as error:
                raise Origin(self._file, self._lines).error({}, [(path, error.message)]) from None
            if text is not None:
                self._lines[line_key(("files", name))] = self._lines[line_key(path)]
                attached[name] = re.sub(r"\r\n?", "\n", text)
        if attached:
            document["files"] = given | attached
        return attached

    def _beside(self, name: str, is_optional: bool) -> str | None:
        file = self._base / name
        return None if is_optional and not os.path.isfile(file) else _text(file)  # noqa: PTH113

    def value(self, node: Node) -> Any:
        return self._data(node, ())

    def _own_text(self, node: Node, definition: Definition) -> str:
        """With what only this reading could fill in: variables, and paths from the file's folder."""
        text, filled = text_of(node, self._written), self._filled
        if self._environment is not None:
            paths = ((path, value) for path, value in texts_in(definition.resource) if len(path) > 2)
            filled |= {p: v for p, v in paths if _is_own_field(p, "file") or _is_own_field(p, "folder")}
            filled |= dict(texts_in(getattr(definition.resource, "jars", None), ("jars",)))
        return (
            with_values(text, {path: partial(_instead, value) for path, value in filled.items()})
            if filled
            else text
        )

    def _error(self, node: Node, message: str) -> DefinitionError:
        return _error(self._file, node.start_mark.line + 1, message)

    def _data(self, node: Node, path: FieldPath, depth: int = 0) -> Any:
        self.budget.values += 1
        self.budget.characters += len(key := line_key(path)) + (
            len(node.value) if isinstance(node.value, str) else 0
        )
        if self.budget.is_spent:
            limit = (
                f"{MAX_VALUES:,} values"
                if self.budget.values > MAX_VALUES
                else f"{MAX_CHARACTERS:,} characters"
            )
            raise self._error(node, f"more than {limit}, counting each use of an alias")
        if depth > MAX_DEPTH:
            raise self._error(node, f"nested deeper than {MAX_DEPTH} levels")
        self._lines.setdefault(key, node.start_mark.line + 1)
        if not str(node.tag).startswith("tag:yaml.org,2002:"):
            raise self._error(node, "put a value that starts with ! in quotes")
        if isinstance(node, SequenceNode):
            return [self._data(item, (*path, index), depth + 1) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, path, depth + 1)
        return None if _is_null(node) else self._with_environment(node, path)

    def _mapping(self, node: MappingNode, path: FieldPath, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key.value, str):
                raise self._error(key, "expected a name before the colon")
            if key.value in own:
                raise self._error(key, f'"{key.value}" is given twice')
            if str(key.tag).endswith(":merge"):
                for base in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(base, MappingNode):
                        raise self._error(key, "<< takes a mapping or a list of mappings")
                    merged = self._data(base, path, depth) | merged
            else:
                self._lines[line_key((*path, key.value))] = key.start_mark.line + 1
                own[key.value] = self._data(value, (*path, key.value), depth)
        return merged | own

    def _with_environment(self, node: Node, path: FieldPath) -> str:
        if _HALF_A_CHARACTER.search(node.value):
            raise self._error(node, "an escape here stands for half a character")
        if is_program(path):
            return str(node.value)
        final = is_final(path, self._kind)

        def fill(match: Any) -> str:
            if match["escape"]:
                return str(match[0][1:] if final else match[0])
            if not match["name"].startswith("env:"):
                return str(match[0])
            name = match["name"][4:].strip()
            if self._environment is None:
                raise self._error(node, _NO_ENVIRONMENT.format("apply"))
            if name not in self._environment:
                return self._unset(node, name)
            return self._environment[name] if final else placeholders.escape(self._environment[name])

        text = placeholders.PLACEHOLDER.sub(fill, str(node.value))
        if any(name.startswith("env:") for name in placeholders.names_in(node.value)):
            self._filled[path] = placeholders.escape(text) if final else text
        return text

    def _unset(self, node: Node, name: str) -> str:
        raise self._error(node, f"the environment variable {name} is not set")


class _Lenient(_Reader):
    def documents(self) -> list[Node]:
        try:
            return super().documents()
        except DefinitionError:
            # An empty file, or another program's template.
            if self._written and not any(map(_OWN_KIND.search, self._written)):
                return []
            raise

    def definition(self, node: Node) -> Definition | None:
        self._is_wanting = False
        keys = [key.value for key, _ in node.value] if isinstance(node, MappingNode) else []
        # Kubernetes has kinds too.
        if "kind" not in keys or "apiVersion" in keys:
            return None
        try:
            return super().definition(node)
        except DefinitionError:
            if not self._is_wanting:
                raise
        return None

    def _unset(self, node: Node, name: str) -> str:
        if self._kind not in SECRET_KINDS:
            return super()._unset(node, name)
        self._is_wanting = True
        return name


class _Bundled(_Reader):
    def __init__(
        self, file: str, text: str, environment: Mapping[str, str] | None, base: Path, beside: Beside
    ) -> None:
        super().__init__(file, lambda: text, environment or {}, base, _Budget())
        self._has_environment, self._file_beside = environment is not None, beside

    def definition(self, node: Node) -> Definition | None:
        self._is_wanting = False
        try:
            return super().definition(node)
        except DefinitionError:
            if not (self._is_wanting and self._kind == "connection"):
                raise
        named = {key.value: value.value for key, value in node.value if key.value == "name"}
        origin = Origin(self._file, self._lines)
        stand_in = define({"kind": "connection", "type": "queue", **named}, origin)
        return replace(stand_in, text=text_of(node, self._written), unfinished=True)

    def _beside(self, name: str, is_optional: bool) -> str | None:
        return self._file_beside(name, is_optional)

    def _unset(self, node: Node, name: str) -> str:
        self._is_wanting = True
        if not self._has_environment:
            raise self._error(node, _NO_ENVIRONMENT.format("import"))
        return super()._unset(node, name)


def _instead(new: str, old: str) -> str:
    return new


def heading_of(text: str) -> dict[str, str]:
    """The kind, name and description in a text that need not be a valid definition."""
    first, *others = _documents("", text)
    pairs = first.value if isinstance(first, MappingNode) and not others else []
    named = (
        (key.value, value.value)
        for key, value in pairs
        if isinstance(value.value, str) and not _is_null(value) and not _HALF_A_CHARACTER.search(value.value)
    )
    return {name: value for name, value in named if name in ("kind", "name", "description")}


def value_of(text: str, place: str) -> Any:
    """A list or a map that was typed by itself, as on the command line."""
    reader = _Reader(place, lambda: text, None, Path(), _Budget())
    return reader.value(reader.documents()[0])
