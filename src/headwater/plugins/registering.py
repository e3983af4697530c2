"""Registers a plug-in's additions with the engine."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from sqlglot import exp

from headwater.connectors import registry
from headwater.engine import context as own_context
from headwater.engine import steps
from headwater.engine.dataflow import scope as own_scope
from headwater.errors import BuildError
from headwater.plugins.connecting import ABILITIES, Adapter, check_secrets
from headwater.plugins.guarding import Guard
from headwater.plugins.models import Connection, check_model
from headwater.plugins.protocols import Scope, StepContext
from headwater.spec.nodes import Node
from headwater.spec.steps import Step

if TYPE_CHECKING:
    import pyarrow as pa

C = TypeVar("C", bound=Connection)
K = TypeVar("K", bound=type)
N = TypeVar("N", bound=Node)
S = TypeVar("S", bound=Step)


def connector(model: type[Connection]) -> Callable[[K], K]:
    """Register a type of connection, and the class that is made from one for each use."""
    check_model(model, Connection)

    def register(made: K) -> K:
        if not any(hasattr(made, name) for name in ABILITIES):
            raise TypeError(f"{made.__name__} needs one of the methods {', '.join(ABILITIES)}")
        registry.connector(model)(partial(Adapter, made))
        return made

    return register


def operator(
    model: type[N],
) -> Callable[[Callable[[N, Scope], exp.Query]], Callable[[N, Scope], exp.Query]]:
    """Register a type of node, and the function that compiles one to a query over its inputs."""
    check_model(model, Node)
    if not model.model_fields.keys() & {"input", "inputs"}:
        raise TypeError(f"{model.__name__} needs a field input or inputs")

    def register(compile_node: Callable[[N, Scope], exp.Query]) -> Callable[[N, Scope], exp.Query]:
        @own_scope.operator(model)
        def compiled(node: N, scope: own_scope.Scope) -> exp.Query:
            with Guard(node.type)():
                query: Any = compile_node(node, _Scope(scope))
                if not isinstance(query, exp.Query):
                    raise TypeError(f"an operator gives a query of sqlglot, not {type(query).__name__}")
                return query

        return compile_node

    return register


def step(model: type[S]) -> Callable[[Callable[[S, StepContext], None]], Callable[[S, StepContext], None]]:
    """Register a type of step, and the function that runs one."""
    check_model(model, Step)

    def register(runner: Callable[[S, StepContext], None]) -> Callable[[S, StepContext], None]:
        @steps.step(model)
        def run(bound: S, context: own_context.StepContext) -> None:
            guard = Guard(bound.type, context.connections.values(), context.cancellation)
            with guard():
                runner(bound, _StepContext(context, guard))

        return runner

    return register


class _Scope:
    def __init__(self, scope: own_scope.Scope) -> None:
        self._scope = scope

    def relation(self, node: str) -> exp.Table:
        return self._scope.relation(node)

    def schema(self, node: str) -> pa.Schema:
        from headwater.plugins.rows import schema_of

        return schema_of([self._scope.find(node, name) for name in self._scope.names(node)])

    def column(self, node: str, name: str) -> exp.Column:
        return self._scope.column(node, name)

    def expression(self, sql: str) -> exp.Expr:
        return self._scope.expression(sql)


class _StepContext:
    def __init__(self, context: own_context.StepContext, guard: Guard) -> None:
        self._context, self._guard = context, guard
        self.cancellation = context.cancellation

    @property
    def scratch(self) -> Path:
        self._context.scratch.mkdir(parents=True, exist_ok=True)
        return self._context.scratch

    def connection(self, name: str, model: type[C]) -> C:
        if not isinstance(found := self._context.connections[name], model):
            wanted = model.model_fields["type"].default
            raise BuildError(
                f'connection "{name}" is of type {found.type}, not {wanted}', path=("connection",)
            )
        check_secrets(found)
        return found

    def log(self, level: Literal["INFO", "WARNING", "ERROR"], message: str) -> None:
        self._context.observer.log(level, self._guard.blanked(message))

    def committing(self) -> None:
        self._context.observer.committing()
        self.cancellation.check()
