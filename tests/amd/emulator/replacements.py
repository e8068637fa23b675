"""Instructions that the emulator lacks or gets wrong, after the pseudocode in AMD's ISA manuals."""

import functools
import re

import numpy as np
from wave_state import number_of

SIZES = {"byte": 1, "short": 2, "dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}


def access(wave, instruction):
    """Unlike the emulator's, it may be misaligned, and is checked against the buffers."""
    is_load = "_load" in instruction.name
    data, offset, base = (instruction.operands[index] for index in ((0, 1, 2) if is_load else (1, 0, 2)))
    kind = re.sub("_?d16(_hi)?_?", "", instruction.name.split("_", 2)[2])
    size = (
        int(kind[1:]) // 8
        if kind[1].isdigit()
        else SIZES[kind.removeprefix("u").replace("sbyte", "byte").replace("sshort", "short")]
    )
    active = wave.mask("exec")
    addresses = wave.wide(offset) if base == "off" else wave.wide(base) + wave.bits(offset)
    places = wave.memory.places(addresses[active] + int(instruction.modifiers.get("offset", "0"), 0), size)
    registers = wave.vectors[number_of(data) :][: (size + 3) // 4]
    shift = 16 if "_hi" in instruction.name else 0
    if not is_load:
        wave.memory.contents[places] = (registers.T[active] >> shift).copy().view(np.uint8)[:, :size]
        return
    is_signed = kind[0] == "i" or kind in ("sbyte", "sshort")
    words = (
        wave.memory.contents[places].view(f"{'i' if is_signed else 'u'}{min(size, 4)}").astype(np.uint32).T
    )
    if "d16" in instruction.name:
        words = (words & 0xFFFF) << shift | registers[:, active] & (0xFFFF0000 >> shift)
    registers[:, active] = words


def long_jump(wave, instruction):
    """The driver steps past each replaced instruction afterwards."""
    first = number_of(instruction.operands[0])
    address = wave.scalars[first : first + 2].view(np.uint64)
    if instruction.name == "s_getpc_b64":
        address[0] = wave.counter[0] + len(instruction.code)
    else:
        wave.counter[0] = int(address[0]) - len(instruction.code)


def partners(wave, modifiers):
    """The lane that each lane reads by DPP."""
    lanes = wave.lanes
    if "quad_perm" in modifiers:
        return lanes & ~3 | np.array(modifiers["quad_perm"][1:-1].split(","), int)[lanes & 3]
    if "row_ror" in modifiers:
        return lanes & ~15 | (lanes - int(modifiers["row_ror"])) & 15
    return lanes ^ (7 if "row_half_mirror" in modifiers else int(modifiers["row_xmask"]))


def from_lanes(wave, values, lanes):
    return np.where(wave.mask("exec"), values, values.dtype.type(0))[lanes]


def exchange(wave, instruction):
    target, first, *others = instruction.operands
    if instruction.name == "ds_bpermute_b32":
        lanes = (wave.bits(first) + int(instruction.modifiers.get("offset", 0))) // 4 % len(wave.lanes)
        first = others[0]
    elif instruction.name == "ds_swizzle_b32":
        pattern = int.from_bytes(instruction.code[:2], "little")
        lanes = wave.lanes & 32 | (wave.lanes & pattern & 31 | pattern >> 5 & 31) ^ pattern >> 10 & 31
    else:
        selectors = wave.bits(others[0]).astype(np.int64) | wave.bits(others[1]).astype(np.int64) << 32
        lanes = (wave.lanes & 16 ^ 16) | selectors >> (wave.lanes % 16 * 4) & 15
    wave.write(target, from_lanes(wave, wave.bits(first), lanes))


def median(a, b, c):
    has_nan = np.isnan(a) | np.isnan(b) | np.isnan(c)
    return np.where(has_nan, np.fmin(np.fmin(a, b), c), np.sort([a, b, c], axis=0)[1])


def flushed(x):
    return np.where(abs(x) < 2.0**-126, x * np.float32(0), x)


def estimate(function):
    return lambda x: flushed(function(flushed(x).astype(np.float64)).astype(np.float32))


def as_integers(function, kind):
    return lambda a, b: function(a.view(kind), b.view(kind))


def to_bfloat16(x):
    """The emulator makes infinity of a NaN with only low bits. LLVM takes the hardware to keep it."""
    bits = x.view(np.uint32)
    return np.where(np.isnan(x), bits | 0x400000, bits + 0x7FFF + (bits >> 16 & 1)) >> 16


FORMULAS = {
    "v_cvt_pk_bf16_f32": lambda low, high: to_bfloat16(low) | to_bfloat16(high) << 16,
    "v_maximum_f32": np.maximum,
    "v_minimum_f32": np.minimum,
    "v_maximum3_f32": lambda a, b, c: np.maximum(np.maximum(a, b), c),
    "v_minimum3_f32": lambda a, b, c: np.minimum(np.minimum(a, b), c),
    "v_maximumminimum_f32": lambda a, b, c: np.minimum(np.maximum(a, b), c),
    "v_minimummaximum_f32": lambda a, b, c: np.maximum(np.minimum(a, b), c),
    "v_rndne_f32": np.rint,  # the pseudocode adds a half, which loses the sign of a zero
    "v_med3_f32": median,
    "v_med3_num_f32": median,
    "v_exp_f32": estimate(np.exp2),
    "v_rcp_f32": estimate(np.reciprocal),
    "v_rsq_f32": estimate(lambda x: 1 / np.sqrt(x)),
    "v_sqrt_f32": estimate(np.sqrt),
    # The last step of LLVM's division has both operands, so it stands for all the steps.
    "v_div_fixup_f32": lambda _, divisor, dividend: dividend / divisor,
}
# The emulator's DPP lacks row_xmask, and lets a lane read what an earlier lane has just written.
DPP_FORMULAS = FORMULAS | {
    "v_mov_b32": lambda a: a,
    "v_add_f32": np.add,
    "v_mul_f32": np.multiply,
    "v_add_u32": as_integers(np.add, np.uint32),
    "v_add_nc_u32": as_integers(np.add, np.uint32),
    "v_max_i32": as_integers(np.maximum, np.int32),
    "v_min_i32": as_integers(np.minimum, np.int32),
    "v_max_u32": as_integers(np.maximum, np.uint32),
    "v_min_u32": as_integers(np.minimum, np.uint32),
}


def compute(wave, instruction):
    target, *operands = instruction.operands
    sources = [wave.floats(operand) for operand in operands]
    if instruction.is_dpp:
        sources[0] = from_lanes(wave, sources[0], partners(wave, instruction.modifiers))
    results = DPP_FORMULAS[instruction.name](*sources)
    if "clamp" in instruction.modifiers:
        results = np.fmin(np.fmax(results, np.float32(0)), np.float32(1))
    wave.write(target, results)


@functools.cache
def fp8_values(is_e4m3, is_fnuz):
    """Of the 128 codes with no sign, as if none were NaN or infinite."""
    fraction_bits = 3 if is_e4m3 else 2
    exponents, fractions = np.divmod(np.arange(128), 1 << fraction_bits)
    bias = (7 if is_e4m3 else 15) + is_fnuz
    return np.ldexp(fractions / (1 << fraction_bits) + (exponents > 0), np.maximum(exponents, 1) - bias)


def largest_code(is_e4m3, is_fnuz):
    return 0x7F if is_fnuz else 0x7E if is_e4m3 else 0x7B


def encode_fp8(x, is_e4m3, is_fnuz):
    """What is too large becomes NaN, or in OCP's E5M2 infinity: the hardware does not saturate."""
    values = fp8_values(is_e4m3, is_fnuz)
    values = np.append(values, 2 * values[-1] - values[-2])
    middles = (values[:-1] + values[1:]) / 2
    down, up = np.searchsorted(middles, abs(x), "left"), np.searchsorted(middles, abs(x), "right")
    codes = np.where(down % 2 == 0, down, up)
    overflows = codes > largest_code(is_e4m3, is_fnuz)
    if is_fnuz:
        return np.where(overflows, 0x80, codes | (np.signbit(x) & (codes != 0)) << 7).astype(np.uint32)
    codes = np.where(overflows, np.where(is_e4m3 | np.isnan(x), 0x7F, 0x7C), codes)
    return (codes | np.signbit(x) << 7).astype(np.uint32)


def convert_fp8(is_fnuz, wave, instruction):
    """The emulator has only OCP's encodings, and flushes their subnormals."""
    is_e4m3 = "fp8" in instruction.name
    target, *operands = instruction.operands
    if instruction.name.startswith("v_cvt_pk"):
        low, high = (encode_fp8(wave.floats(operand), is_e4m3, is_fnuz) for operand in operands)
        shift = 16 if instruction.modifiers.get("op_sel", "").endswith("1]") else 0
        wave.write(target, (low | high << 8) << shift | wave.bits(target) & (0xFFFF0000 >> shift))
        return
    byte = instruction.modifiers.get("src0_sel") or instruction.modifiers.get("byte_sel", "0")
    codes = wave.bits(operands[0]) >> 8 * int(byte.removeprefix("BYTE_")) & 0xFF
    is_nan = codes == 0x80 if is_fnuz else codes & 0x7F > largest_code(is_e4m3, is_fnuz)
    values = fp8_values(is_e4m3, is_fnuz)[codes & 0x7F] * np.where(codes & 0x80, -1, 1)
    wave.write(target, np.where(is_nan, np.nan, values).astype(np.float32))


def find(instruction, target):
    """The function that takes an instruction's place, or None."""
    name = instruction.name
    if name.startswith(("global_load", "global_store")):
        return access
    if name in ("buffer_gl0_inv", "buffer_gl1_inv", "global_wb", "global_inv"):
        return lambda wave, instruction: None
    if name in ("s_getpc_b64", "s_setpc_b64"):
        return long_jump
    if name in ("ds_bpermute_b32", "ds_swizzle_b32", "v_permlanex16_b32"):
        return exchange
    if re.fullmatch("v_cvt_(pk_(fp|bf)8_f32|f32_(fp|bf)8)", name):
        return functools.partial(convert_fp8, target == "gfx942")
    if instruction.is_dpp:
        is_in_place = instruction.operands[0] == instruction.operands[1]
        if is_in_place or "row_xmask" in instruction.modifiers:
            return compute
    return compute if name in FORMULAS else None
