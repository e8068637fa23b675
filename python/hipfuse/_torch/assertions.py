"""Checks of a tensor's elements. The kernels compute each, and the call waits for it, as PyTorch would."""

import dis
import types
from typing import Any

from hipfuse import _ops as ops
from hipfuse._torch.aten.copied_views import users_line
from hipfuse._torch.checks import checks_of
from hipfuse._tracing.trace import current_trace

_FILLERS = ("TO_BOOL", "EXTENDED_ARG", "NOT_TAKEN")
_LOADS_THE_ERROR = "LOAD_COMMON_CONSTANT", "AssertionError"  # from Python 3.14


def asserted_truth(frame: types.FrameType) -> bool | None:
    """If one answer to the frame's question leads straight to an `assert`'s error, the other."""
    code = [each for each in dis.get_instructions(frame.f_code) if each.opname not in _FILLERS]

    def at(offset: int) -> dis.Instruction:
        return next((each for each in code if each.offset >= offset), code[-1])

    def fails(offset: int) -> bool:
        load = at(offset)
        return load.opname == "LOAD_ASSERTION_ERROR" or (load.opname, load.argrepr) == _LOADS_THE_ERROR

    jump = at(frame.f_lasti)
    if not jump.opname.startswith("POP_JUMP") or not jump.opname.endswith(("IF_TRUE", "IF_FALSE")):
        return None
    jumps_on = jump.opname.endswith("IF_TRUE")
    return jumps_on if fails(jump.offset + 1) else not jumps_on if fails(jump.argval) else None


def _raise_unless(holds: Any, kind: type[Exception], message: str) -> None:
    if not holds.item():
        raise kind(message)


def require(truths: ops.Term, kind: type[Exception], what: str) -> None:
    trace = current_trace()
    if trace.graph.stands_alone:
        raise ops.Unsupported("a graph that is saved cannot check a tensor's elements")
    checks = checks_of(trace)
    holds, node = checks.own_input(ops.bool, "check")
    holds.write(ops.all(truths, range(truths.ndim)))
    checks.asserts = True
    trace.script.afterwards(_raise_unless, node, kind, f"{what} ({users_line()})")
