#pragma once

#include "codegen/base/modes.hpp"
#include "codegen/graph/graph_spec.hpp"
#include "tests/prelude/probe.hpp"

// Every call that the compiler may make into the prelude, from the tables of modes and types.
namespace hipfuse::testing {

inline constexpr Register all_registers[] = {Register::f32, Register::f64, Register::i32,
                                             Register::i64, Register::u32, Register::u64};

struct Formula {
    const ModeInfo* mode;
    bool has_parameters;
    Expression expression;
};

/// Each mode that has a formula, in each register that it allows, with and without its parameters.
std::vector<Formula> formulas();

/// Codes travel in the integer register of their width.
Expression decoding(const TypeInfo& type);
Expression encoding(const TypeInfo& type);
Expression conversion(const TypeInfo& type, Register from);

/// For scalars of the narrow floating types: two values to one word, and each half of a word back.
Expression pair_encoding(const TypeInfo& type);
Expression half_word_decoding(const TypeInfo& type, bool is_high);

/// x0 and x1, in that order, divided by x2 together.
Expression shared_division(int which);

/// x1 where x0 is not zero, else x2.
Expression selection(Register held_in);

}  // namespace hipfuse::testing
