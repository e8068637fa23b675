#include "codegen/emit/loads.hpp"

#include <utility>

#include "codegen/emit/borders.hpp"
#include "codegen/emit/slabs.hpp"

namespace hipfuse::emit {
namespace {

std::string memo_key(int operand, const Element& element) {
    return fmt::format("bits {} {}", operand, element);
}

}  // namespace

Loads::Indexed Loads::indexed(int operand, Element element, int left_out) {
    const Kernel::Operand& own = context_.kernel.operands[operand];
    Writer& writer = context_.writer;
    const int lane = element[0] % context_.variant.pack;
    const Element own_element = element;
    element[0] -= lane;
    Indexed sum;
    for (int id = 0; id < std::ssize(own.indices); ++id) {
        const Number& stride = context_.variant.accesses[operand].index_strides[id];
        if (id == left_out) continue;
        if (!own.is_written && context_.kernel.body[own.indices[id]].has_border()) {
            sum.offset = sum.offset +
                         context_.math.times(Border(context_, own.indices[id]).folded(own_element), stride);
            continue;
        }
        std::string index = value_at_(own.indices[id], element);
        if (context_.has_packs()) index = fmt::format("{}[{}]", index, lane);
        const Number& limit = context_.variant.accesses[operand].index_limits[id];
        if (own.is_written) {
            const std::string end = context_.math.text(IndexMath::of(limit));
            sum.is_in_range = writer.both(sum.is_in_range, writer.let("hf::u64({}) < {}", index, end));
            index = fmt::format("{} ? {} : 0", sum.is_in_range, index);
        }
        const Index term = IndexMath::variable(
            writer.let("ix({})", index), 0, limit.constant > 0 ? limit.constant - 1 : IndexMath::unbounded);
        sum.offset = sum.offset + context_.math.times(term, stride);
    }
    return sum;
}

/// The bits of a single element, or zero for one outside the iteration space.
std::string Loads::bits(Tile& tile, int operand, const Element& element) {
    const Access& access = context_.variant.accesses[operand];
    const RunMask runs = context_.bounded_runs(operand);
    Writer& writer = context_.writer;
    const auto read = [&](const Index& offset, const Condition& is_live) {
        const Index where =
            is_live == never ? 0 : offset + IndexMath::of(access.offset) + indexed(operand, element).offset;
        return writer.let("hf::load_one({}, {})", context_.address(operand, where), is_live);
    };

    // An operand that is constant within each row is read once for each row that the vector touches.
    const Addressing& along = access.runs[0];
    if (has_run(runs, 0) && access.index_strides.empty() && along.segments[0].stride.is(0)) {
        if (const auto rows = tile.straddle(along, 0, element)) {
            const Index others = tile.offset(access.runs, element, ~1U);
            const auto row = [&](int side) {
                const Condition is_live = tile.is_inside(element, runs & ~1U);
                return read(
                    others + rows->row_offsets[side],
                    writer.both(is_live, context_.math.is_below(rows->row_starts[side], tile.extent(0))));
            };
            if (rows->is_in_first == always || rows->is_in_first == never)
                return row(rows->is_in_first == never ? 1 : 0);
            const std::string first = row(0);
            return writer.let("{} ? {} : {}", rows->is_in_first, first, row(1));
        }
    }
    const Condition is_live = tile.is_inside(element, runs);
    return read(is_live == never ? 0 : tile.offset(access.runs, element), is_live);
}

std::string Loads::chunk_bits(int operand, const Piece& piece) {
    const Access& access = context_.variant.accesses[operand];
    IndexMath& math = context_.math;
    const Index offset = piece.offset + IndexMath::of(access.offset) + indexed(operand, piece.first).offset;
    std::string bounds;
    if (piece.is_partial &&
        (offset.least() < 0 || (offset + access.chunk.width - IndexMath::of(access.span)).most() > 0)) {
        const std::string start = math.text(offset * access.ways);
        bounds = fmt::format(", {}, {}", start, math.text(IndexMath::of(access.span) * access.ways));
    }
    const std::string address = context_.address(operand, offset, true);
    return context_.writer.let("hf::load<{}{}>({}, {}, {}{})", access.chunk.width * access.ways,
                               access.evicting_sweep == sweep_ ? ", true" : "", address,
                               is_aligned(context_, operand), piece.is_live, bounds);
}

std::string Loads::chunk_value(int operand, const Element& element) {
    const Piece piece = find_piece(context_, operand, element);
    const Access& access = context_.variant.accesses[operand];
    return decoded(operand, chunk_bits(operand, piece), piece.place * access.ways + access.phase);
}

/// One of the elements of a wide load.
std::string Loads::decoded(int operand, const std::string& words, int place) {
    const DataType type = context_.kernel.operands[operand].type;
    const std::string codec = context_.codec(type);
    Writer& writer = context_.writer;
    switch (size_of(type)) {
        case 1:
            return writer.let("{}::decode({}.word[{}] >> {} & 255)", codec, words, place / 4, place % 4 * 8);
        case 2:
            return writer.let("{}::decode_{}({}.word[{}])", codec, place % 2 == 0 ? "low" : "high", words,
                              place / 2);
        case 4: return writer.let("{}::decode({}.word[{}])", codec, words, place);
        default:
            return writer.let("{0}::decode({1}.word[{2}] | hf::u64({1}.word[{3}]) << 32)", codec, words,
                              2 * place, 2 * place + 1);
    }
}

void Loads::prefetch_lines(int operand, int run, const Element& element, const std::string& address) {
    const Access& access = context_.variant.accesses[operand];
    const std::int64_t ahead = sweep_ == 0 ? access.bytes_ahead : access.later_bytes_ahead;
    if (ahead == 0) return;
    const std::int64_t step = access.runs[run].segments[0].stride.constant * access.ways *
                              size_of(context_.kernel.operands[operand].type);
    const std::int64_t first = element[run] * step;
    for (std::int64_t line = round_up(first, cpu_line_bytes); line < first + context_.variant.pack * step;
         line += cpu_line_bytes)
        context_.writer.once("hf::prefetch({}, {});", address, line - first + ahead);
}

/// Where a pack along a run starts, and how many of its elements are inside, unless all are.
Loads::Extent Loads::find_pack(int operand, int run, const Element& element) {
    const Access& access = context_.variant.accesses[operand];
    Tile& tile = context_.tile;
    const Condition is_live = tile.is_inside(element, context_.addressed_runs(operand));
    const Index offset = is_live == never ? 0
                                          : tile.offset(access.runs, element) + IndexMath::of(access.offset) +
                                                indexed(operand, element).offset;
    Extent pack{context_.address(operand, offset, true)};
    prefetch_lines(operand, run, element, pack.address);
    const Index room = tile.has_partial_vectors(run) ? tile.extent(run) - tile.position(run, element)
                                                     : context_.variant.pack;
    if (is_live != always || room.least() < context_.variant.pack)
        pack.count = fmt::format("{} ? {} : 0", is_live, context_.math.signed_text(room));
    return pack;
}

std::string Loads::contiguous_pack(int operand, int run, const Element& element) {
    const Extent pack = find_pack(operand, run, element);
    return context_.writer.let("hf::load_pack({}{}{})", pack.address, pack.count.empty() ? "" : ", ",
                               pack.count);
}

/// One field of the records that start at an element.
std::string Loads::field_pack(int operand, const Element& element, int fields, int field) {
    const Extent pack = find_pack(operand, 0, element);
    context_.writer.require("fields.hpp");
    const std::string all = context_.writer.let("hf::load_fields<{}>({}, {})", fields, pack.address,
                                                pack.count.empty() ? "HF_PACK" : pack.count);
    return fmt::format("{}.field[{}]", all, field);
}

std::string Loads::pack_bits(int operand, const Element& element) {
    const Access& access = context_.variant.accesses[operand];
    Writer& writer = context_.writer;
    if (access.chunk.run == 0 && access.ways > 1)
        return field_pack(operand, element, access.ways, access.phase);
    if (access.chunk.run == 0) return contiguous_pack(operand, 0, element);
    if (const int run = access.chunk.run; access.chunk.outer == 0)
        return field_pack(operand, restricted(element, ~(1U << run)), context_.tile.factors(run).vector,
                          element[run]);
    if (is_splat(access)) return writer.let("hf::splat({})", bits(context_.tile, operand, element));

    const int across = access.chunk.run;
    Element lane = element;
    if (across > 0) lane[across] -= element[across] % context_.variant.pack;
    std::vector<std::string> parts;
    for (int step = 0; step < context_.variant.pack; ++step, ++lane[0]) {
        parts.push_back(across > 0 ? contiguous_pack(operand, across, lane)
                                   : bits(context_.tile, operand, lane));
    }
    if (across < 0) return writer.let("hf::pack_of({})", fmt::join(parts, ", "));
    return fmt::format("{}.row[{}]", writer.let("hf::transposed({})", fmt::join(parts, ", ")),
                       element[across] % context_.variant.pack);
}

std::vector<std::string> Loads::start_staged(int operand) {
    Tile other = context_.tile.staged(context_.variant.stagings[context_.variant.accesses[operand].staging]);
    std::vector<std::string> all;
    for (const Element& element : other.elements(context_.addressed_runs(operand)))
        all.push_back(bits(other, operand, element));
    return all;
}

void Loads::claim_staged_tile() {
    if (std::exchange(has_staged_, true) || context_.writer.is_nested())
        context_.writer.line("hf::barrier();");
}

void Loads::finish_staged(int operand) {
    const RunMask runs = context_.addressed_runs(operand);
    Writer& writer = context_.writer;
    if (writer.recall(memo_key(operand, context_.tile.elements(0)[0]))) return;
    const std::vector<std::string> all = start_staged(operand);
    Tile other = context_.tile.staged(context_.variant.stagings[context_.variant.accesses[operand].staging]);
    const Condition writes = other.is_first_lane(~runs);

    claim_staged_tile();
    auto next = all.begin();
    for (const Element& element : other.elements(runs)) {
        writer.line("if ({}) {} = {};", writes, staged_slot(context_, other, operand, element), *next++);
    }
    writer.line("hf::barrier();");
    for (const Element& element : context_.tile.elements(context_.variant.accesses[operand].varies)) {
        writer.remember(memo_key(operand, element),
                        writer.variable(staged_slot(context_, context_.tile, operand, element)));
    }
}

void Loads::read_slabs(std::vector<int> operands) {
    std::erase_if(operands, [&](int operand) {
        return !context_.variant.accesses[operand].has_slab() ||
               context_.writer.recall(memo_key(operand, context_.tile.elements(0)[0]));
    });
    if (operands.empty()) return;
    claim_staged_tile();
    for (const int operand : operands) SlabPrinter(context_, operand).fetch();
    context_.writer.line("hf::await_slabs();");
    for (const int operand : operands) {
        SlabPrinter slab(context_, operand);
        for (const Element& element : context_.tile.elements(context_.variant.accesses[operand].varies))
            context_.writer.remember(memo_key(operand, element), slab.read(element));
    }
}

void Loads::start_direct(int operand) {
    const Access& access = context_.variant.accesses[operand];
    for (const Element& element : context_.tile.elements(access.varies)) {
        if (access.padded_row.index >= 0) {
            padded_value(operand, element, true);
        } else if (access.strip.exists()) {
            strip_bits(operand, element);
        } else if (context_.has_packs()) {
            pack_bits(operand, element);
        } else if (access.chunk.run >= 0) {
            chunk_bits(operand, find_piece(context_, operand, element));
        } else {
            bits(context_.tile, operand, element);
        }
    }
}

void Loads::start(const std::vector<int>& operands) {
    const std::vector<Access>& accesses = context_.variant.accesses;
    for (const int operand : operands) {
        if (accesses[operand].staging >= 0) {
            start_staged(operand);
        } else if (accesses[operand].index_strides.empty() && !accesses[operand].has_slab()) {
            start_direct(operand);
        }
    }
    read_slabs(operands);
    for (const int operand : operands) {
        if (accesses[operand].staging >= 0) finish_staged(operand);
    }
    // A gather waits for its index, so it must not hold the others up.
    for (const int operand : operands) {
        if (!accesses[operand].index_strides.empty()) start_direct(operand);
    }
}

void Loads::prefetch(Access::Prefetch kind, Tile& tile, const Condition& exists) {
    for (int operand = 0; operand < std::ssize(context_.variant.accesses); ++operand) {
        const Access& access = context_.variant.accesses[operand];
        if (access.prefetch != kind || access.phase > 0 || !access.index_strides.empty()) continue;
        for (const Element& element : tile.elements(access.varies)) {
            const auto is_in_vector = [&](int run) {
                return run >= 0 && element[run] % tile.factors(run).vector != 0;
            };
            if (is_in_vector(0) || is_in_vector(access.chunk.run) || is_in_vector(access.chunk.outer))
                continue;
            const Condition is_inside = context_.writer.both(exists, tile.is_inside(element, access.varies));
            const Index offset = tile.offset(access.runs, element) + IndexMath::of(access.offset);
            context_.writer.line("hf::prefetch({}, {});", context_.address(operand, offset), is_inside);
        }
    }
}

std::string Loads::value(int operand, const Element& element) {
    const Access& access = context_.variant.accesses[operand];
    const std::string codec = context_.codec(context_.kernel.operands[operand].type);
    if (access.padded_row.index >= 0) return padded_value(operand, element);
    if (access.strip.exists()) return strip_value(operand, element);
    std::string source;
    if (access.staging >= 0 || access.has_slab()) {
        start({operand});
        source = context_.writer.recall(memo_key(operand, element)).value_or("");
    } else if (context_.has_packs()) {
        if (access.chunk.run == 0 && access.ways == 1) {
            if (const Extent pack = find_pack(operand, 0, element); pack.count.empty())
                return context_.writer.let("hf::load_values({}(), {})", codec, pack.address);
        }
        source = pack_bits(operand, element);
    } else if (access.chunk.run >= 0) {
        return chunk_value(operand, element);
    } else {
        source = bits(context_.tile, operand, element);
    }
    return context_.writer.let("{}::decode({})", codec, source);
}

std::string Loads::coordinate(int operand, const Element& element) {
    const Access& access = context_.variant.accesses[operand];
    const int bits = 8 * size_of(context_.kernel.operands[operand].type);
    const auto at = [&](const Element& where) {
        return fmt::format("hf::i{}({})", bits, context_.math.text(context_.tile.offset(access.runs, where)));
    };
    Writer& writer = context_.writer;
    if (!context_.has_packs() || is_splat(access)) return writer.let("hf::splat({})", at(element));
    if (access.runs[0].crossing == Addressing::Crossing::never) {
        // The packs of a tile share one broadcast.
        Index start = context_.tile.offset(access.runs, element);
        const std::int64_t constant = std::exchange(start.constant, 0);
        const std::string base = writer.let("hf::splat(hf::i{}({}))", bits, context_.math.text(start));
        return writer.let("{} + hf::count_from(hf::i{}({}LL))", base, bits, constant);
    }
    std::vector<std::string> parts;
    for (Element lane = element; std::ssize(parts) < context_.variant.pack; ++lane[0])
        parts.push_back(at(lane));
    return writer.let("hf::pack_of({})", fmt::join(parts, ", "));
}

}  // namespace hipfuse::emit
