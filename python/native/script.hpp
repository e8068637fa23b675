#pragma once

#include <array>
#include <span>

#include "python/native/bindings.hpp"

namespace hipfuse::python {

/// The steps that a call takes on the host, as `hipfuse._host.script` records them.
struct Script {
    enum class Action : std::uint8_t {
        attribute,
        item,
        tuple,
        call,
        extent,
        require_is,
        require_value,
        require_type,
        require_length
    };
    enum Stage : std::uint8_t { read, sized, accepted, finished };
    struct Step {
        Action action;
        int result;
        std::vector<int> operands;  // a register, or the complement of a constant's place
    };
    using Registers = std::span<nb::object>;

    std::vector<nb::object> constants;
    Extents extents;
    int registers = 0;
    std::array<std::vector<Step>, 4> stages;

    PyObject* value(Registers held, int place) const {
        return place < 0 ? constants[~place].ptr() : held[place].ptr();
    }
    /// False if a check fails or, before the call is accepted, a step raises an Exception.
    bool run(Stage stage, Registers held, std::span<const std::int64_t> symbols) const;
};

}  // namespace hipfuse::python
