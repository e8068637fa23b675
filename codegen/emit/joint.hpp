#pragma once

#include <vector>

#include "codegen/emit/emit.hpp"

namespace hipfuse {

/// Independent kernels that share a GPU's launch. The groups of its bodies are woven together in proportion,
/// so that all pass through memory at one pace. Kernels with one body follow one another, and each has a row
/// in a table of arguments.
struct Joint {
    struct Body {
        const Kernel* kernel = nullptr;
        const Variant* variant = nullptr;
        std::vector<Parameter> parameters;
        std::vector<bool> is_in_row;  // by parameter: it differs among the parts
        std::vector<int> parts;
    };

    /// What fills one of the launch's slots.
    struct Field {
        enum class Kind : std::uint8_t { parameter, start, padding, weave, first_group };
        Kind kind = Kind::parameter;
        int bytes = 4;
        int body = 0;
        int part = -1;  // whose row it is in
        int parameter = 0;
    };

    std::vector<Body> bodies;
    int lanes = 1;

    /// In the order of the slots.
    std::vector<Field> fields() const;
    int argument_bytes() const;
};

KernelSource emit_joint(const Joint& joint);

}  // namespace hipfuse
