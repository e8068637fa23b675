"""Runs AMD code objects in tinygrad's emulator, for device.cpp.

usage: driver.py CHECKOUT OBJDUMP ADDRESS, with the device's memory as descriptor 3.
Each line of input is a request in JSON, to load a kernel or to launch one, and gets one line in answer.
"""

import ctypes
import json
import mmap
import os
import struct
import subprocess
import sys

import numpy as np
import replacements
from listing import read_listing
from wave_state import Memory, Wave

checkout, objdump, address = sys.argv[1:]
os.environ["DEV"] = "CPU"
sys.path.insert(0, checkout)
from test.mockgpu.amd import emu, pcode  # noqa: E402
from tinygrad import dtypes  # noqa: E402

PT_LOAD = 1
MOST_STEPS = 10_000_000
MAP_FIXED_NOREPLACE = 0x100000


def fused_multiply_add(a, b, c):
    """The emulator rounds the product. Double holds that of two floats exactly."""
    if a.dtype != dtypes.float32:
        return a * b + c
    return (a.cast(dtypes.float64) * b.cast(dtypes.float64) + c.cast(dtypes.float64)).cast(dtypes.float32)


pcode._FUNCS["fma"] = fused_multiply_add


def image_of(binary):
    """An ELF file's segments at their addresses, since code finds its tables relative to itself."""
    table, size, count = struct.unpack_from("<32xQ14xHH", binary)
    image = bytearray()
    for index in range(count):
        kind, offset, place, length = struct.unpack_from("<I4xQQ8xQ", binary, table + index * size)
        if kind == PT_LOAD:
            image = image.ljust(place, b"\0") + binary[offset : offset + length]
    return image


class Kernel:
    def __init__(self, request):
        binary = bytes(request["binary"])
        text = subprocess.run([objdump, "--disassemble", "-"], input=binary, capture_output=True, check=True)
        self.request = request
        self.target = request["target"]
        self.family = {"gfx9": "cdna", "gfx11": "rdna3", "gfx12": "rdna4"}[self.target[:-2]]
        self.wave_size = 64 if self.family == "cdna" else 32
        listing = read_listing(text.stdout.decode())
        self.image = memory.keep(image_of(binary))
        self.instructions = {self.image[0] + instruction.offset: instruction for instruction in listing}
        self.start = min(self.instructions)
        self.steps = {}

    def step_at(self, place):
        instruction = self.instructions[place]
        if replacement := replacements.find(instruction, self.target):
            replaced.add(instruction.name + ("_dpp" if instruction.is_dpp else ""))

            def run(wave):
                replacement(wave, instruction)
                wave.counter[0] += len(instruction.code)
        else:
            (program, runtime), _ = emu._decode_at(place, self.family)
            function, buffers = runtime.fxn, program.arg.globals

            def run(wave):
                function(*[wave.buffers[index] for index in buffers])

        self.steps[place] = run, instruction.name.startswith("v_"), instruction.name.startswith("s_barrier")
        return self.steps[place]

    def start_wave(self, group, first_lane, lanes, arguments, shared):
        state = emu.WaveState(min(self.wave_size, lanes - first_lane), self.wave_size)
        state.pc = self.start
        wave = Wave(state, memory, shared)
        wave.vectors[1:] = 0xDEADBEEF
        wave.vectors[0] = first_lane + np.arange(self.wave_size)
        first = self.request["arguments_register"]
        wave.scalars[first : first + 2] = arguments & 0xFFFFFFFF, arguments >> 32
        wave.scalars[emu.ttmp[9].offset if self.family == "rdna4" else self.request["group_register"]] = group
        return wave

    def run_to_barrier(self, wave):
        """Returns the vector instructions that it took."""
        issued = 0
        for _ in range(MOST_STEPS):
            if (place := wave.counter[0]) == emu.ENDPGM_PC:
                return issued
            run, is_vector, is_barrier = self.steps.get(place) or self.step_at(place)
            run(wave)
            issued += is_vector
            if is_barrier:
                return issued
        raise RuntimeError("a wave does not end")

    def launch(self, request):
        memory.allow([*request["buffers"], self.image])
        arguments = ctypes.create_string_buffer(bytes(request["arguments"]) + bytes(64))
        issued = 0
        for group in range(request["groups"]):
            shared = np.full(self.request["shared_bytes"] + 65536, 0xFF, np.uint8)
            waves = [
                self.start_wave(group, first, request["lanes"], ctypes.addressof(arguments), shared)
                for first in range(0, request["lanes"], self.wave_size)
            ]
            while waves := [wave for wave in waves if wave.counter[0] != emu.ENDPGM_PC]:
                issued += sum(self.run_to_barrier(wave) for wave in waves)
        return issued * self.wave_size


def map_memory(start):
    size = os.fstat(3).st_size
    call = ctypes.CDLL(None).mmap
    call.restype = ctypes.c_void_p
    flags = mmap.MAP_SHARED | MAP_FIXED_NOREPLACE
    access = mmap.PROT_READ | mmap.PROT_WRITE
    if call(ctypes.c_void_p(start), ctypes.c_size_t(size), access, flags, 3, ctypes.c_long(0)) != start:
        sys.exit("cannot map the device's memory")
    return Memory(start, np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(start)))


memory = map_memory(int(address))
kernels = []
replaced = set()
np.seterr(all="ignore")
for line in sys.stdin:
    request = json.loads(line)
    try:
        if "binary" in request:
            kernels.append(Kernel(request))
            answer = {"kernel": len(kernels) - 1}
        else:
            answer = {"issued": kernels[request["kernel"]].launch(request)}
    except Exception as error:
        answer = {"fault": f"{type(error).__name__}: {error}"}
    print(json.dumps(answer), flush=True)
print("Run by the driver, not the emulator:", *sorted(replaced), file=sys.stderr)
