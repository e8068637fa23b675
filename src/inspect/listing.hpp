#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// An AMD kernel's machine code, as llvm-objdump prints it.
namespace hipfuse::inspect {

/// Scalar registers go by the hardware's numbers.
inline constexpr int vcc_register = 106;
inline constexpr int first_trap_register = 108;
inline constexpr int exec_register = 126;

struct Operand {
    enum class Kind : std::uint8_t { other, number, scalar, vector };
    Kind kind = Kind::other;
    std::int64_t value = 0;  // the number, or that of the first register
    int words = 1;
    int shift = 0;  // with `bits`, the part of a register that is meant
    int bits = 0;   // 0 for all of it
};

struct Operation {
    std::string mnemonic;  // with no mark of its encoding, so v_dual_mov_b32 and v_mov_b32_e32 are v_mov_b32
    std::vector<Operand> operands;
    std::string modifiers;
};

struct Instruction {
    std::uint64_t address = 0;
    std::vector<Operation> operations;  // two, if RDNA issues them together

    const std::string& mnemonic() const { return operations[0].mnemonic; }
};

using Listing = std::vector<Instruction>;

/// The newest llvm-objdump, from ROCm or the system. Fails if there is none.
std::string find_disassembler();

Listing disassemble(std::string_view binary);

/// Reads llvm-objdump's text.
Listing read_listing(const std::string& text);

/// The number after a modifier's name, like "offset:", or 0.
std::int64_t modifier_value(const Operation& operation, std::string_view name);

}  // namespace hipfuse::inspect
