"""Traces one call of a function, and makes of it a native call that serves all others like it."""

from collections.abc import Callable, Sequence
from typing import Any

from hipfuse import _native
from hipfuse import _ops as ops
from hipfuse._calls.libraries import first_array, library_of
from hipfuse._calls.outputs import Outputs
from hipfuse._calls.results import Results
from hipfuse._host.numbers import Number
from hipfuse._host.script import Node
from hipfuse._host.sizes import extent_of
from hipfuse._outside.code import is_library, users_line
from hipfuse._outside.stores import Store
from hipfuse._outside.watcher import Watcher
from hipfuse._tracing.history import History
from hipfuse._tracing.trace import Trace

_OUR_ERRORS = (TypeError, ValueError, IndexError, RuntimeError, AttributeError, OverflowError)


def _add_line(error: Exception) -> None:
    """An error that the user's own code raised stays as it is."""
    entry = error.__traceback__
    while entry is not None and entry.tb_next is not None:
        entry = entry.tb_next
    is_ours = entry is not None and is_library(dict.get(entry.tb_frame.f_globals, "__name__"))
    if is_ours and len(error.args) == 1 and isinstance(error.args[0], str) and (line := users_line(error)):
        error.args = (f"{error.args[0]} ({line})",)


def _raise_if(has_failed: Any, kind: type[Exception], message: str) -> None:
    if has_failed:
        raise kind(message)


class Tracer:
    def __init__(
        self,
        parameters: Sequence[str],
        name: str,
        history: History,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        out: Any,
    ) -> None:
        self.args, self.kwargs, self.out = args, kwargs, out
        self.names = [parameters[at] if at < len(parameters) else f"args[{at}]" for at in range(len(args))]
        named = [
            *zip(args, self.names, strict=True),
            *((each, key) for key, each in kwargs.items()),
            (out, "out"),
        ]
        self.library, self._example, self._example_name = first_array(named)
        self.name, self._history = name, history
        self._once: list[Store] = []

    def run(self, function: Callable[..., object], stands_alone: bool = False) -> None:
        """With `stands_alone` the graph can be saved: it needs nothing that only a call's script provides."""
        self.trace = trace = Trace(self.name, self.library, self._example, self._example_name, self._history)
        trace.graph.stands_alone = stands_alone
        self.watcher = Watcher(trace, library_of)
        trace.see = self.watcher.see
        trace.see_function = lambda inner: self.watcher.see(inner, trace.script.constant(inner), self.name)
        self.outputs = Outputs(trace)
        returned = None

        def body() -> Any:
            nonlocal returned
            copy = trace.see_function(function)
            args, kwargs = self._see_arguments()
            returned = copy(*args, **kwargs)
            self._stores = self.watcher.finish()
            return self._results.leaves([returned, [each.value for each in self._stores]], set())

        self._results = Results(self.watcher, self.outputs)
        try:
            with trace.running():
                self.library.run(trace, body)
                self._deliver(returned)
        except _OUR_ERRORS as error:
            _add_line(error)
            raise
        self._history.note_literals(trace.graph.literals)

    def _see_arguments(self) -> tuple[list[Any], dict[str, Any]]:
        script = self.trace.script

        def see(value: Any, node: Node, name: str) -> Any:
            self.trace.graph.names[node] = name
            return self.watcher.see(value, node, name, is_argument=True)

        script.require_length(script.args, len(self.args))
        script.require_length(script.kwargs, len(self.kwargs))
        if len(self.kwargs) > 1:
            script.require_value(script.call(tuple, script.kwargs), tuple(self.kwargs))
        args = [see(each, script.item(script.args, at), self.names[at]) for at, each in enumerate(self.args)]
        return args, {
            key: see(each, script.item(script.kwargs, key), key) for key, each in self.kwargs.items()
        }

    def _into_out(self, returned: Any) -> Node:
        script, is_many = self.trace.script, isinstance(returned, tuple | list)
        results = list(returned) if is_many else [] if returned is None else [returned]
        entries = [(self.out, script.out, "out")]
        if isinstance(self.out, tuple):
            script.require_type(script.out, type(self.out))
            script.require_length(script.out, len(self.out))
            entries = [(each, script.item(script.out, at), f"out[{at}]") for at, each in enumerate(self.out)]
        if len(entries) != len(results):
            raise ValueError(f"out has {len(entries)} entries, but the function has {len(results)} results")
        nodes = []
        for result, (out, node, name) in zip(results, entries, strict=True):
            if out is None:
                script.require_is(node, None)
                nodes.append(self._results.node_of(result))
                continue
            if library_of(out) is None:
                raise TypeError(f"{name} must be an array, not {type(out).__name__}")
            self.watcher.check_library(out, name)
            self.outputs.give(self.library.array_of(result), out, node, name)
            nodes.append(node)
        return self._results.sequence_like(returned, script.tuple_of(nodes)) if is_many else nodes[0]

    def _deliver(self, returned: Any) -> None:
        trace, results, script = self.trace, self._results, self.trace.script
        results.count_uses([returned, [each.value for each in self._stores]])
        if self.out is None:
            script.require_is(script.out, None)
        self.result = results.node_of(returned) if self.out is None else self._into_out(returned)

        for check in () if trace.graph.stands_alone else trace.checks:
            script.afterwards(_raise_if, self.outputs.node_of(check.has_failed), check.kind, check.message)

        scalars = [node for node, _ in trace.graph.scalars]
        deciding = script.deciding([*scalars, *trace.graph.symbols.given, self.result])
        for store in self._stores:
            has_arrays = not all(isinstance(each, Number) for each in results.leaves(store.value, set()))
            if not trace.graph.stands_alone and (
                has_arrays or store.changes_argument or store.place in deciding
            ):
                script.afterwards(store.assign, store.owner_node, store.key, results.node_of(store.value))
            else:
                self._once.append(store)
        for given in trace.inputs:
            self.outputs.write_back(given)

    def apply_side_effects(self) -> None:
        for store in self._once:
            store.assign(store.owner, store.key, self.watcher.original(store.value))

    def release(self) -> None:
        """A trace is full of cycles, which must not keep the call's arrays until the next collection."""
        self.watcher.release()
        self.trace.release()
        self.outputs.targets.clear()
        vars(self).clear()

    def native_call(self) -> _native.Call:
        trace, library, outputs = self.trace, self.library, self.outputs
        graph, scalars = trace.graph, trace.graph.scalars
        wanted = [each.node for each in trace.inputs] + [each.node for each in outputs.targets]
        script, at = trace.script.assemble(
            [*wanted, *(node for node, _ in scalars), *graph.symbols.given, self.result]
        )

        example = trace.example
        maker = _native.CallMaker(graph.builder, script, library.reader)
        for given in trace.inputs:
            storage = given.storage
            maker.add_input(at[given.node], given.tensor, given.real, storage.first_write, storage.last_use)
        for (node, _), term in scalars.items():
            maker.add_scalar(at[node], term.tensor)
        for node in graph.symbols.given:
            maker.add_integer(at[node])
        for target in outputs.targets:
            cuts = [(extent_of(cut.start), cut.step) for cut in target.cuts or ()]
            maker.add_target(at[target.node], target.tensor, target.real, cuts)
        for new in outputs.new_arrays:
            maker.add_new_array(
                at[new.node], new.tensor, new.dtype, ops.extents(new.shape), ops.extents(new.strides)
            )
        maker.set_library(
            library.allocator(example), ops.uint8, library.stream_getter(example), library.synchronizes
        )
        return maker.finish(trace.device, trace.strides_vary, at[self.result])
