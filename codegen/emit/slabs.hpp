#pragma once

#include "codegen/emit/context.hpp"

namespace hipfuse::emit {

/// Prints the copies of an operand's slab, and the accesses to it, in the present tile.
class SlabPrinter {
public:
    SlabPrinter(const Context& context, int operand);

    /// Starts the copy from memory. `hf::await_slabs` ends it.
    void fetch();
    void flush(const Condition& is_wanted);

    /// Where the element is outside the iteration space, these may be any bits.
    std::string read(const Element& element);
    void write(const Element& element, std::string_view bits);

private:
    Index room(const Slab::Side& side);
    std::string slot(const Element& element);
    Condition has_slot(const Element& element);
    std::string shape() const;
    std::string place();

    const Context& context_;
    int operand_;
    const Access& access_;
    const Slab& slab_;
    Tile corner_;
    Index first_;
    std::string slots_;
};

}  // namespace hipfuse::emit
