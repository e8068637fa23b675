"""What can be told of a function from its code, and whose code it is."""

import dis
import sys
import types
import weakref
from dataclasses import dataclass, field

_LIBRARIES = frozenset(
    {
        *sys.stdlib_module_names,
        "hipfuse",
        "numpy",
        "scipy",
        "ml_dtypes",
        "torch",
        "cupy",
        "cupyx",
        "jax",
        "jaxlib",
    }
)


# Their objects hold settings and tensors that the user changes, such as a learning rate.
STATEFUL = (
    "torch.nn",
    "torch.optim",
    "torch.distributions",
    "torch.ao",
    "torch.amp.grad_scaler",
    "torch.cuda.amp.grad_scaler",
)


def is_library(module: object) -> bool:
    """Whether a module, by its name, is one whose globals are taken never to change."""
    if not isinstance(module, str) or (top := module.partition(".")[0]) not in _LIBRARIES:
        return False
    # A user's module may hide one of the standard library's.
    file = getattr(sys.modules.get(top), "__file__", None)
    return (
        top not in sys.stdlib_module_names
        or file is None
        or file.startswith((sys.base_prefix, sys.base_exec_prefix))
    )


@dataclass
class Facts:
    """Of a function and those that are defined inside it."""

    names: set[str] = field(default_factory=set)  # of globals and attributes, and strings that might be
    stored: set[str] = field(default_factory=set)  # the globals, cells and attributes that it assigns
    updates_items: bool = False  # as in `counts[key] += 1`
    compares_identities: bool = False  # other than with a constant
    is_with_bool: bool = False  # as in `flag is True`
    callees: set[int] = field(default_factory=set)  # the offsets of its own loads that are only called

    def add(self, other: "Facts") -> None:
        self.names |= other.names
        self.stored |= other.stored
        self.updates_items |= other.updates_items
        self.compares_identities |= other.compares_identities
        self.is_with_bool |= other.is_with_bool


_facts: weakref.WeakKeyDictionary[types.CodeType, Facts] = weakref.WeakKeyDictionary()


def facts_of(code: types.CodeType) -> Facts:
    if (facts := _facts.get(code)) is None:
        facts = _facts[code] = _read(code)
    return facts


def _read(code: types.CodeType) -> Facts:
    facts = Facts({*code.co_names, *(each for each in code.co_consts if isinstance(each, str))})
    previous, last, callee, loaded_bool = "", 0, None, False
    for instruction in dis.get_instructions(code):
        name, is_flagged = instruction.opname, bool((instruction.arg or 0) & 1)
        if name == "EXTENDED_ARG":
            continue
        if name in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"):
            facts.stored.add(instruction.argval)
        facts.updates_items |= name == "STORE_SUBSCR" and previous in ("SWAP", "ROT_THREE")
        facts.compares_identities |= name == "IS_OP" and previous != "LOAD_CONST"
        facts.is_with_bool |= name == "IS_OP" and loaded_bool
        loaded_bool = name == "LOAD_CONST" and type(instruction.argval) is bool

        # From Python 3.11 a flag marks the load that starts `a.b.c(...)`, or else the one that ends it.
        if name == "LOAD_ATTR" and callee is not None:
            facts.callees.discard(callee)
        is_callee = (
            name == "LOAD_METHOD"
            or (name == "LOAD_GLOBAL" and is_flagged and sys.version_info >= (3, 11))
            or (name == "LOAD_ATTR" and (callee is not None or (is_flagged and sys.version_info >= (3, 12))))
        )
        if name == "PUSH_NULL" and previous == "LOAD_ATTR" and sys.version_info >= (3, 13):
            facts.callees.add(last)
        if is_callee:
            facts.callees.add(instruction.offset)
        ends_chain = name == "LOAD_METHOD" or (name == "LOAD_ATTR" and callee is None)
        callee = instruction.offset if is_callee and not ends_chain else None
        previous, last = name, instruction.offset
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            facts.add(facts_of(constant))
    return facts


def is_called(frame: types.FrameType) -> bool:
    """Whether the frame is loading something only to call it. A class can then be replaced by a function."""
    return frame.f_lasti in facts_of(frame.f_code).callees


def passing_truth(frame: types.FrameType) -> bool | None:
    """Of a condition that the frame is testing, if the other value can only lead to a `raise`."""
    code = [each for each in dis.get_instructions(frame.f_code) if each.opname != "EXTENDED_ARG"]

    def raises(offset: int) -> bool:
        pending, visited = [offset], set()
        while pending:
            start = pending.pop()
            for each in (each for each in code if each.offset >= start):
                if each.offset in visited or each.opname == "RAISE_VARARGS":
                    break
                if each.opname.startswith(("RETURN", "YIELD")):
                    return False
                visited.add(each.offset)
                pending += [each.argval] * (each.opcode in dis.hasjrel)
                if each.opname.startswith(("JUMP_FORWARD", "JUMP_BACKWARD")):
                    break
        return True

    jump = next(each for each in code if each.offset >= frame.f_lasti and each.opname != "TO_BOOL")
    if not jump.opname.startswith("POP_JUMP") or not jump.opname.endswith(("TRUE", "FALSE")):
        return None
    jumps_if, jump_raises, rest_raises = (
        jump.opname.endswith("TRUE"),
        raises(jump.argval),
        raises(jump.offset + 1),
    )
    return None if jump_raises == rest_raises else jumps_if == rest_raises


def is_empty(cell: types.CellType) -> bool:
    try:
        return cell.cell_contents is cell
    except ValueError:
        return True


def users_line(error: BaseException) -> str | None:
    """The innermost line of the user's that an error passed through."""
    found, entry = None, error.__traceback__
    while entry is not None:
        frame = entry.tb_frame
        if not is_library(dict.get(frame.f_globals, "__name__")):
            found = f"{frame.f_code.co_filename}, line {entry.tb_lineno}, in {frame.f_code.co_name}"
        entry = entry.tb_next
    return found
