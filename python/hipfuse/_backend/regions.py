"""Cuts a graph into ATen's calls, which keep their order, and the fused regions between them.

A region is formed when a call needs a value that is not yet in memory. It takes along the work that shares
its traffic, and the work that only keeps memory alive by waiting.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from hipfuse._backend import support
from hipfuse._backend.importer import is_mutation
from hipfuse._backend.ir import Form, Graph, Kind, Node
from hipfuse._backend.updates import AFTER

_MOST_CALLS_WAITED = 4  # by work that holds memory, for a region to join
_MOST_HELD = 6  # results of calls that a sum may wait on
_MOST_RECOMPUTED = 24  # operations
_MOST_OPERATIONS = 12_000
_WORTH_STORING = 1.25  # the bytes behind a value, over its own
_LARGE = 1 << 18  # elements, whose kernel takes longer than a launch
_SMALL = 1 << 15  # elements, whose memory does not matter
_COSTLY = {"pow", "exp", "log", "sin", "cos", "tanh", "sqrt", "rsqrt", "div", "reciprocal", "erf", "sigmoid"}
_CUTS = {"slice", "select", "expand", "split", "split_with_sizes", "unbind", "getitem"}
_NEVER = float("inf")


class Region(NamedTuple):
    device: Any
    inputs: list[Node]  # their roots are in memory
    body: list[Node]
    outputs: list[Node]  # new tensors, and writes


def operands(node: Node) -> list[Node]:
    return [node.args[1]] if node.kind is Kind.WRITE else node.inputs


def _parts(body: list[Node]) -> list[list[Node]]:
    """A core graph's size has a limit, so a huge region is divided among its unconnected pieces."""
    if len(body) <= _MOST_OPERATIONS:
        return [body]
    leaders = {node: node for node in body}

    def leader(node: Node) -> Node:
        while leaders[node] is not node:
            leaders[node] = leaders[leaders[node]]
            node = leaders[node]
        return node

    for node in body:
        for each in (each.root for each in node.inputs if each.root in leaders):
            leaders[leader(each)] = leader(node)
    pieces: dict[Node, list[Node]] = {}
    for node in body:
        pieces.setdefault(leader(node), []).append(node)
    parts: list[list[Node]] = [[]]
    for piece in pieces.values():
        parts += [[]] if parts[-1] and len(parts[-1]) + len(piece) > _MOST_OPERATIONS else []
        parts[-1] += piece
    return parts


class _Cutter:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.places = {node: place for place, node in enumerate(graph.nodes)}
        self.steps: list[Node | Region] = []
        self.in_memory = {node for node in graph.nodes if node.kind is Kind.GIVEN}
        self.computed: set[Node] = set()
        self.readers: dict[Node, list[Node]] = {node: [] for node in graph.nodes}  # by root, through views
        self.last_call: dict[Node, int] = {}  # the place of the last call that it waits for
        self.now = -1
        for place, node in enumerate(graph.nodes):
            waits = (self.last_call[each] for each in node.inputs)
            self.last_call[node] = place if node.kind is Kind.CALL else max(waits, default=-1)
            for each in operands(node) if node.kind is not Kind.VIEW else ():
                self.readers[each.root].append(node)
        self.written = {node.args[0].root for node in graph.nodes if node.kind is Kind.WRITE}
        self.wanted = graph.returned() | {node for node in graph.nodes if node.kind is Kind.WRITE}
        self.riders = self._find_riders()
        self.wanted |= {each.root for node in graph.nodes if node.kind is Kind.CALL for each in node.inputs}
        # Such as the cast of a bias. Early on, they share launches.
        small = (node for node in graph.nodes if node in self.wanted and node.kind is Kind.FUSED)
        self.riders += [node for node in small if self.last_call[node] < 0 and node.count <= _SMALL]
        self.costly = self._find_costly()

    @staticmethod
    def is_heavy(node: Node) -> bool:
        return node.kind is Kind.FUSED and not support.is_light(node.name)

    @staticmethod
    def is_scatter(node: Node) -> bool:
        return "scatter" in node.name or node.name.startswith("index_")

    def _find_riders(self) -> list[Node]:
        """Results, and what would hold the results of calls while it waits for later ones."""
        riders, held = [], dict[Node, set[Node]]()
        for node in self.graph.nodes:
            if node.kind not in (Kind.FUSED, Kind.WRITE):
                continue
            behind = (held.get(each.root, {each.root}) for each in operands(node))
            held[node] = {each for own in behind for each in own if each.kind is Kind.CALL}
            waits = any(self.last_call[each] > self.last_call[node] for each in self.readers[node])
            holds = len(held[node]) > _MOST_HELD or (self.is_heavy(node) and held[node])
            if type(node.form) is Form and (node in self.wanted or (waits and holds)):
                riders.append(node)
                held[node] = set()
        return riders

    def _find_costly(self) -> dict[Node, int]:
        """Values that a kernel should not work out again for each element that they are spread over.

        Each has the least such kernel that is worth a launch before it. That is any, if the value comes of an
        input that is written to, as an optimiser's step is: one kernel cannot both spread and replace it.
        """
        costly, follows_reduction = dict.fromkeys(self.written, 0), set[Node]()
        for node in self.graph.nodes:
            if node.kind is not Kind.FUSED:
                continue
            roots = [each.root for each in node.inputs]
            least = [costly[each] for each in roots if each in costly] + [_LARGE] * (node.name in _COSTLY)
            if self.is_heavy(node) or follows_reduction.intersection(roots):
                follows_reduction.add(node)
            elif least:
                costly[node] = min(least)
        return costly

    def must_be_stored(self, operand: Node, user: Node) -> bool:
        root = operand.root
        if root.kind is Kind.UPDATED:
            return True
        if (
            root in self.costly
            and user.count >= max(16 * root.count, self.costly[root])
            and not self.is_scatter(user)
        ):
            return True
        while operand is not root:
            if operand.reason:
                return True
            operand = operand.args[0]
        return bool(support.device_of(root) != support.device_of(user))

    def behind(self, nodes: Iterable[Node], known: set[Node]) -> tuple[set[Node], set[Node]]:
        """What computes the nodes beyond that which is known, and the values that must be in memory first."""
        body, first = set[Node](), set[Node]()
        pending = [node for node in nodes if node not in known and node not in self.in_memory]
        while pending:
            if (node := pending.pop()) in body or node in known:
                continue
            body.add(node)
            if type(node.form) is tuple:
                pending += self.readers[node]
            if node.kind is Kind.WRITE:
                first.update({node.args[0].root} - self.in_memory)
                for each in set(node.kwargs[AFTER]) - self.computed - self.in_memory:
                    is_near = support.device_of(each) == support.device_of(node)
                    pending.append(each) if is_near else first.add(each)
            for each in operands(node):
                if each.root not in self.in_memory:
                    first.add(each.root) if self.must_be_stored(each, node) else pending.append(each.root)
        return body, first

    def is_ready(self, node: Node) -> bool:
        return self.last_call[node] <= self.now and node not in self.in_memory

    def join(self, node: Node, body: set[Node], device: Any) -> set[Node]:
        """Adds the node if it needs no earlier region, and gives what is new."""
        if support.device_of(node) != device:
            return set()
        added, first = self.behind([node], body)
        body.update(() if first else added)
        return set() if first else added

    def add_neighbours(self, body: set[Node], device: Any) -> None:
        """Whatever must reach memory anyway, and reads a value that the region has at hand."""
        reach: dict[Node, int] = {}
        pending: list[tuple[Node, int]] = []

        def note(nodes: Iterable[Node]) -> None:
            for node in sorted(nodes, key=self.places.__getitem__):
                shared = [
                    (node, node.count),
                    *((each.root, min(each.count, node.count)) for each in operands(node)),
                ]
                pending.extend((each, min(count, each.count)) for each, count in shared)

        note(body)
        while pending:
            node, count = pending.pop()
            if reach.get(node, -1) >= count:
                continue
            reach[node] = count
            for user in self.readers[node]:
                if (
                    user in body
                    or user in self.computed
                    or user.kind is Kind.UPDATED
                    or not self.is_ready(user)
                ):
                    continue
                is_end = user in self.wanted or self.is_heavy(user)
                size = max([user.count, *(each.count for each in user.inputs if self.is_heavy(user))])
                if size <= 4 * count:
                    note(self.join(user, body, device)) if is_end else pending.append((user, count))

    def choose_outputs(self, order: list[Node], needed: set[Node]) -> list[Node]:
        """A value with later readers is stored, unless they can compute it again from fewer bytes."""
        body, outputs = set(order), []
        sources: dict[Node, dict[Node, float]] = {}
        work: dict[Node, float] = {}
        for node in order:
            own: dict[Node, float] = {}
            cost = _NEVER if self.is_heavy(node) else 1.0
            for each in operands(node):
                if each.root in sources:
                    own |= sources[each.root]
                    cost += work[each.root]
                else:
                    size = min(each.form.bytes, each.root.form.bytes)
                    own[each.root] = _NEVER if each.root in self.written else size
            later = [each for each in self.readers[node] if each not in body and each not in self.computed]
            is_spread = node in self.costly and any(each.count > node.count for each in later)
            is_dear = type(node.form) is Form and (
                is_spread or cost > _MOST_RECOMPUTED or sum(own.values()) > _WORTH_STORING * node.form.bytes
            )
            if node in needed or node in self.wanted or (later and is_dear):
                outputs.append(node)
            else:
                sources[node], work[node] = own, cost
        return outputs

    def through_views(self, order: list[Node]) -> tuple[list[Node], list[Node]]:
        """The inputs, and the body with its views. A view of memory is an input with strides of its own.

        Slices and broadcasts stay in the body, where the compiler sees what they share.
        """
        body, inputs = set(order), dict[Node, None]()
        for operand in (each for node in order for each in operands(node)):
            chain = [operand]
            while chain[-1] is not operand.root:
                chain.append(chain[-1].args[0])
            end = len(chain) - 1
            if operand.root not in body:
                if not operand.form.shape or operand.root in self.written:
                    end = 0
                end = min([end, *(at for at, each in enumerate(chain) if each.reason)])
                while end > 0 and chain[end - 1].name not in _CUTS and type(chain[end - 1].form) is Form:
                    end -= 1
                inputs[chain[end]] = None
            body.update(chain[:end])
        return list(inputs), sorted(body - inputs.keys(), key=self.places.__getitem__)

    def add_region(self, needed: list[Node], takes_riders: bool) -> None:
        device = support.device_of(needed[0])
        while first := self.behind(needed, set())[1]:
            self.provide(first, False)
        if not (body := self.behind(needed, set())[0]):
            return
        self.add_neighbours(body, device)
        kept = set(needed)
        for rider in self.riders if takes_riders else ():
            if self.is_ready(rider) and rider not in self.computed and self.join(rider, body, device):
                kept.add(rider)
        for part in _parts(sorted(body, key=self.places.__getitem__)):
            if outputs := self.choose_outputs(part, {node for node in kept if type(node.form) is Form}):
                self.steps.append(Region(device, *self.through_views(part), outputs))
            self.in_memory.update(outputs)
        self.computed |= body
        self.in_memory.update(node for node in kept if type(node.form) is tuple)

    def provide(self, nodes: Iterable[Node], takes_riders: bool = True) -> None:
        missing = sorted({node.root for node in nodes} - self.in_memory, key=self.places.__getitem__)
        fused = [node.args[1] if node.kind is Kind.UPDATED else node for node in missing]
        for device in dict.fromkeys(map(support.device_of, fused)):
            self.add_region([node for node in fused if support.device_of(node) == device], takes_riders)
        self.in_memory.update(missing)

    def before_mutation(self, place: int) -> list[Node]:
        """It may change any memory, so nothing earlier can be computed after it."""
        earlier = (node for node in self.graph.nodes[:place] if node.kind in (Kind.FUSED, Kind.WRITE))
        return [
            node
            for node in earlier
            if type(node.form) is Form
            and (node in self.wanted or any(self.places[each] >= place for each in self.readers[node]))
        ]

    def run(self) -> list[Node | Region]:
        waited = 0
        for place, node in enumerate(self.graph.nodes):
            if node.kind is not Kind.CALL:
                continue
            self.provide([*node.inputs, *(self.before_mutation(place) if is_mutation(node.op) else ())])
            if node.name != "getitem":
                self.riders = [each for each in self.riders if each not in self.computed]
                holding = [each for each in self.riders if 0 <= self.last_call[each] <= self.now]
                waited = waited + 1 if holding else 0
                if waited > _MOST_CALLS_WAITED:
                    self.provide(holding)
            self.steps.append(node)
            self.in_memory.add(node)
            self.now = place
        self.provide(self.wanted)
        return self.steps


def cut(graph: Graph) -> list[Node | Region]:
    return _Cutter(graph).run()
