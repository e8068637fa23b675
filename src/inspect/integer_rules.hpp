#pragma once

#include <cstdint>

#include "src/inspect/listing.hpp"

// What AMD's integer instructions compute. Scalar and vector ones share their rules.
namespace hipfuse::inspect {

/// Sources come extended to 64 bits, as the operation's type says. Some rules need its width too.
struct Sources {
    std::uint64_t a = 0;
    std::uint64_t b = 0;
    std::uint64_t c = 0;
    int bits = 32;
    bool is_signed = false;
    std::int64_t table = 0;  // of v_bitop3
};

struct IntegerRule {
    enum class Form : std::uint8_t {
        none,
        plain,
        tested,      // a scalar one notes whether its result is zero
        carrying,    // gives a carry: the bit above its result
        comparison,  // gives only a truth
        choice,      // by a truth
    };
    Form form = Form::none;
    std::uint64_t (*apply)(const Sources&) = nullptr;
    bool takes_truth = false;  // as its third source
    bool is_floating = false;
    int bits = 32;  // of the sources
    bool is_signed = false;
};

/// A floating-point operation has no `apply`, and neither has one that is not listed.
IntegerRule find_integer_rule(const Operation& operation);

/// The low bits of a number, extended to 64.
std::uint64_t extended(std::uint64_t value, int bits, bool is_signed);

}  // namespace hipfuse::inspect
