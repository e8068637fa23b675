"""The emulator's registers and the device's memory, as arrays."""

import ctypes
import re

import numpy as np

NAMED = {"vcc": 106, "vcc_lo": 106, "vcc_hi": 107, "exec": 126, "exec_lo": 126}
COUNTER = 256


class Memory:
    def __init__(self, start, contents):
        self.start, self.contents = start, contents
        self.top = len(contents)

    def keep(self, data):
        """Gives the range of a copy, at the far end from the buffers."""
        self.top = (self.top - len(data)) // 4096 * 4096 - 4096
        self.contents[self.top : self.top + len(data)] = np.frombuffer(data, np.uint8)
        return self.start + self.top, self.start + self.top + len(data)

    def allow(self, buffers):
        self.starts, self.ends = np.array(buffers, np.int64).T

    def places(self, addresses, size):
        """The index of each byte, if all lie in buffers."""
        homes = np.searchsorted(self.starts, addresses, "right") - 1
        if ((homes < 0) | (addresses + size > self.ends[homes])).any():
            raise RuntimeError("an access is outside every buffer")
        return (addresses - self.start)[:, None] + np.arange(size)


def number_of(operand):
    """That of an operand's first register."""
    return NAMED.get(operand) or int(re.search(r"\d+", operand)[0]) + (108 if "ttmp" in operand else 0)


class Wave:
    def __init__(self, state, memory, shared):
        self.state, self.memory = state, memory
        self.lanes = np.arange(state.wave_size)
        self.scalars = np.frombuffer(state._sgpr_mv, np.uint32)
        self.vectors = np.frombuffer(state._vgpr_mv, np.uint32).reshape(-1, state.wave_size)
        self.counter = state._sgpr_mv[COUNTER : COUNTER + 2].cast("B").cast("Q")
        scalars, vectors, accumulators = (
            buffer._buf.va_addr for buffer in (state.sgpr_buf, state.vgpr_buf, state.accvgpr_buf)
        )
        self.buffers = [
            ctypes.c_uint64(at) for at in (scalars, vectors, 0, shared.ctypes.data, 0, accumulators)
        ]

    def mask(self, operand):
        first = number_of(operand)
        return (
            np.unpackbits(
                self.scalars[first : first + len(self.lanes) // 32].view(np.uint8), bitorder="little"
            )
            != 0
        )

    def bits(self, operand, word=0):
        if re.match(r"v[\d\[]", operand):
            return self.vectors[number_of(operand) + word].copy()
        if operand[0].isalpha():
            return np.full(len(self.lanes), self.scalars[number_of(operand) + word])
        number = np.float32(operand).view(np.uint32) if "." in operand else int(operand, 0) & 0xFFFFFFFF
        return np.full(len(self.lanes), number, np.uint32)

    def wide(self, operand):
        return self.bits(operand).astype(np.int64) | self.bits(operand, 1).astype(np.int64) << 32

    def floats(self, operand):
        if re.match(r"-[|a-z]", operand):
            return -self.floats(operand[1:])
        return abs(self.floats(operand[1:-1])) if operand[0] == "|" else self.bits(operand).view(np.float32)

    def write(self, operand, values, word=0):
        np.copyto(self.vectors[number_of(operand) + word], values.view(np.uint32), where=self.mask("exec"))
