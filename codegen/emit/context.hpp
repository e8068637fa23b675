#pragma once

#include <fmt/ranges.h>

#include "codegen/base/types.hpp"
#include "codegen/emit/tile.hpp"
#include "codegen/kernel/kernel.hpp"

namespace hipfuse::emit {

/// What the parts of the emitter share while they print one kernel.
struct Context {
    const Kernel& kernel;
    const Variant& variant;
    Writer& writer;
    IndexMath& math;
    Tile& tile;

    bool has_packs() const { return variant.pack > 1; }

    /// The prelude's struct for a type.
    std::string codec(DataType type) const {
        writer.require(find_type(type)->header);
        return fmt::format("hf::{}", find_type(type)->codec);
    }

    /// The address of an operand's element, or with `is_chunk` of the first that it interleaves with.
    std::string address(int operand, const Index& offset, bool is_chunk = false) const;

    /// The runs along which an operand's address changes.
    RunMask addressed_runs(int operand) const {
        RunMask runs = 0;
        for (std::size_t run = 0; run < variant.runs.size(); ++run) {
            if (!variant.accesses[operand].runs[run].segments.empty()) runs |= 1U << run;
        }
        return runs;
    }

    /// The runs beyond whose ends an operand must not be touched.
    RunMask bounded_runs(int operand) const {
        return addressed_runs(operand) & ~variant.accesses[operand].folded;
    }
};

inline std::string_view register_name(DataType type) {
    constexpr std::array names{"hf::F32", "hf::F64", "hf::I32", "hf::I64", "hf::U32", "hf::U64"};
    return names[static_cast<std::size_t>(register_of(type))];
}

inline std::string pointer_name(int operand) { return fmt::format("p{}", operand); }

/// Whether all elements of a vector along the first run have one address.
bool is_splat(const Access& access);

/// Where a GPU's vector is among an operand's wide accesses.
struct Piece {
    Element first;       // the element that comes first in the lane's vector
    int place = 0;       // of the element asked for, in memory order
    Index offset;        // of the access, along the runs
    Condition is_live;   // some element of it is inside the iteration space
    Index start, limit;  // element i is inside if start + i < limit
    bool is_partial = false;
};
Piece find_piece(const Context& context, int operand, const Element& element);

/// The element after this one in an operand's chunk.
Element next_in_chunk(const Context& context, const Chunk& chunk, Element element);

/// `hf::is_aligned` of an operand's pointer, for its chunks.
Condition is_aligned(const Context& context, int operand);

/// The place of an element in the staged tile.
std::string staged_slot(const Context& context, Tile& tile, int operand, const Element& element);

}  // namespace hipfuse::emit
