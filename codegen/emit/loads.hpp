#pragma once

#include "codegen/emit/context.hpp"

namespace hipfuse::emit {

/// Prints the reads of operands.
class Loads {
public:
    /// Gives the name of a step's value at an element.
    using ValueAt = std::function<std::string(int step, const Element& element)>;

    Loads(const Context& context, ValueAt value_at) : context_(context), value_at_(std::move(value_at)) {}

    /// Starts every read of these operands in the present tile, so that they are all under way at once.
    void start(const std::vector<int>& operands);

    /// Asks the cache for a tile of the operands that want this kind of prefetch.
    void prefetch(Access::Prefetch kind, Tile& tile, const Condition& exists);

    /// Asks for memory ahead of a pack, once for each line's worth of the tile.
    void prefetch_lines(int operand, int run, const Element& element, const std::string& address);

    void begin_sweep(int sweep) { sweep_ = sweep; }

    /// An element's value in its register type.
    std::string value(int operand, const Element& element);

    /// The value of an index operand.
    std::string coordinate(int operand, const Element& element);

    /// What a gather's or a scatter's indices add to an offset. A gather's are known to be in range.
    struct Indexed {
        Index offset;
        Condition is_in_range{always};
    };
    Indexed indexed(int operand, Element element, int left_out = -1);

    /// Prints the barrier that lets the staged tile be written again, where one is needed.
    void claim_staged_tile();

private:
    std::string bits(Tile& tile, int operand, const Element& element);
    std::string chunk_bits(int operand, const Piece& piece);
    void start_direct(int operand);
    std::string chunk_value(int operand, const Element& element);
    std::string decoded(int operand, const std::string& words, int place);
    std::string read_strip(const std::string& base, int length, const Index& start, const Number& limit);
    std::string in_step(const std::string& strip);
    std::string strip_bits(int operand, Element element);
    std::string strip_value(int operand, const Element& element);
    std::string padded_value(int operand, const Element& element, bool only_starts = false);
    std::string pack_bits(int operand, const Element& element);
    struct Extent {
        std::string address;
        std::string count;
    };
    Extent find_pack(int operand, int run, const Element& element);
    std::string field_pack(int operand, const Element& element, int fields, int field);
    std::string contiguous_pack(int operand, int run, const Element& element);
    std::vector<std::string> start_staged(int operand);
    void finish_staged(int operand);
    void read_slabs(std::vector<int> operands);

    const Context& context_;
    ValueAt value_at_;
    int sweep_ = 0;
    bool has_staged_ = false;
};

}  // namespace hipfuse::emit
