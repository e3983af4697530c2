"""Finds where a newer description of the public surface breaks a program that was written for an older one.

A description is a JSON document with `entries`. Each says what a function, command, definition or route
`takes` and `gives`, as JSON Schemas whose references lead into the same document. What is taken may widen,
and what is given may gain fields, kinds and values. The names of types do not matter.
"""

_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_TAGS = ("type", "kind")


def narrowings(old, new):
    return sorted(set(_narrowings(old, new)))


def _narrowings(old, new):
    comparison = _Comparison(old, new)
    for name, was in old["entries"].items():
        if (now := new["entries"].get(name)) is None:
            yield f"{name} is gone"
            continue
        order = was.get("order", [])
        if now.get("order", [])[: len(order)] != order:
            yield f"{name} no longer takes {', '.join(order)} in this order"
        yield from (
            f"{name} no longer has {mark}" for mark in set(was.get("has", ())) - set(now.get("has", ()))
        )
        yield from (
            f"{name} now demands {m}" for m in set(now.get("demands", ())) - set(was.get("demands", ()))
        )
        for side in ("takes", "gives"):
            if side in was:
                yield from comparison.of(was[side], now.get(side, {}), f"{name} {side} ", side == "takes")


def _variants(schema, document):
    """The alternatives, each with no reference and at most one type."""
    if not isinstance(schema, dict):
        return [{}] * bool(schema)
    rest = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf", "oneOf")}
    members = schema.get("anyOf") or schema.get("oneOf")
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        members = [target]
    if members:
        return [variant for member in members for variant in _variants(member, document)]
    return [rest | {"type": own} for own in rest["type"]] if isinstance(rest.get("type"), list) else [rest]


def _values(variant):
    return [variant["const"]] if "const" in variant else variant.get("enum")


def _tag(variant):
    fields = variant.get("properties", {})
    return next((fields[name]["const"] for name in _TAGS if "const" in fields.get(name, {})), None)


def _holds(wide, narrow):
    return (
        "type" not in wide
        or wide["type"] == narrow.get("type")
        or (wide["type"], narrow.get("type")) == ("number", "integer")
    )


def _called(variant):
    return str(_tag(variant) or variant.get("type", "anything"))


class _Comparison:
    def __init__(self, old, new):
        self._old, self._new, self._found = old, new, {}

    def of(self, was, now, where, is_taken):
        """Types may refer to themselves, and many places share one; a fault is named at the first."""
        if (pair := (id(was), id(now), is_taken)) not in self._found:
            # The schemas are kept, so that their ids stay theirs.
            self._found[pair] = [], was, now
            self._found[pair] = list(self._differences(was, now, where, is_taken)), was, now
        return self._found[pair][0]

    def _differences(self, was, now, where, is_taken):
        if (
            is_taken
            and isinstance(was, dict)
            and isinstance(now, dict)
            and was.get("default") != now.get("default")
            and "default" in was
        ):
            yield f"{where}: its default was {was['default']!r}"
        olds, news = _variants(was, self._old), _variants(now, self._new)
        if not is_taken:
            yield from (
                f"{where}: may now be {_called(new)}"
                for new in news
                if not any(_holds(old, new) for old in olds)
            )
        for old in olds:
            alike = [
                new
                for new in news
                if (_holds(new, old) or (not is_taken and _holds(old, new)))
                and _tag(new) in (_tag(old), None)
            ]
            place = f"{where}<{_tag(old)}>" if _tag(old) and len(olds) > 1 else where
            if alike:
                yield from min((list(self._variant(old, new, place, is_taken)) for new in alike), key=len)
            elif is_taken or _tag(old):
                yield f"{where}: can no longer be {_called(old)}"

    def _variant(self, old, new, where, is_taken):
        if (values := _values(new)) is not None:
            if _values(old) is None and is_taken:
                yield f"{where}: is now one of a list"
            yield from (
                f"{where}: can no longer be {value!r}" for value in _values(old) or () if value not in values
            )
        if is_taken:
            yield from _limits(old, new, where)
        needed, needs = set(old.get("required", ())), set(new.get("required", ()))
        for name in sorted(
            needs - needed if is_taken else (needed - needs) & new.get("properties", {}).keys()
        ):
            yield f"{where}.{name}: {'is now required' if is_taken else 'may now be left out'}"
        for name, field in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self.of(field, new["properties"][name], f"{where}.{name}", is_taken)
            else:
                yield f"{where}.{name}: is gone"
        for key in ("items", "additionalProperties", "propertyNames"):
            if key in old or key in new:
                yield from self.of(old.get(key, True), new.get(key, True), f"{where}[]", is_taken)
        for n, pair in enumerate(zip(old.get("prefixItems", ()), new.get("prefixItems", ()), strict=False)):
            yield from self.of(*pair, f"{where}[{n}]", is_taken)


def _limits(old, new, where):
    for key in new.keys() & {*_LOWER, *_UPPER, "pattern"}:
        was, now = old.get(key), new[key]
        if was is None or (now > was if key in _LOWER else now < was if key in _UPPER else now != was):
            yield f"{where}: its {key} is now {now!r}"
