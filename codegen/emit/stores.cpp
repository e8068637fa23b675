#include "codegen/emit/stores.hpp"

#include <algorithm>

#include "codegen/emit/slabs.hpp"
#include "codegen/emit/updates.hpp"

namespace hipfuse::emit {
namespace {

class StoreWriter {
public:
    StoreWriter(const Context& context, Values& values, Loads& loads, const Kernel::Store& store)
        : context_(context),
          writer_(context.writer),
          math_(context.math),
          tile_(context.tile),
          values_(values),
          loads_(loads),
          store_(store),
          access_(context.variant.accesses[store.operand]),
          type_(context.kernel.operands[store.operand].type),
          runs_(context.addressed_runs(store.operand)),
          base_(IndexMath::of(access_.offset)) {
        // Of the lanes and groups that hold one value, the first writes it. Each group has its own partial
        // results.
        const RunMask split =
            context.kernel.operands[store.operand].is_partial ? tile_.runs_where(&Variant::Run::is_split) : 0;
        const Condition first_lane = tile_.is_first_lane(~runs_);
        writes_ = writer_.both(first_lane, tile_.is_first_tile(~runs_ & ~split));
        if (access_.pass >= 0)
            writes_ = writer_.both(writes_, writer_.let("(store_mask >> {} & 1) != 0", access_.pass));

        Index partial;
        for (int run = 0; run < std::ssize(access_.runs); ++run) {
            if (has_run(split, run))
                partial = math_.times(partial, context.variant.runs[run].groups) + tile_.group(run);
        }
        base_ = base_ + math_.times(partial, access_.partial_stride);
    }

    bool covers(const Element& element) const {
        return writes_ != never && restricted(element, runs_) == element;
    }

    void compute(const Element& element) { values_.at(store_.step, element); }

    void write(const Element& element) {
        const Kernel::Operand& operand = context_.kernel.operands[store_.operand];
        if (operand.is_status) {
            write_status(context_, store_.operand, element, values_.at(store_.step, element));
        } else if (operand.combines != PointwiseMode::NOT_SET) {
            update(element);
        } else if (context_.has_packs()) {
            write_pack(element);
        } else if (access_.chunk.run >= 0) {
            write_chunk(element);
        } else if (has_slab()) {
            SlabPrinter(context_, store_.operand).write(element, encoded(element));
        } else if (access_.staging < 0) {
            write_one(tile_, element, encoded(element));
        }
    }

    bool has_slab() const { return access_.has_slab(); }

    void flush_slab() {
        if (has_slab()) SlabPrinter(context_, store_.operand).flush(writes_);
    }

    void write_staged() {
        if (access_.staging < 0) return;
        loads_.claim_staged_tile();
        for (const Element& element : tile_.elements(runs_)) {
            const std::string bits = encoded(element);
            writer_.line("{} = {};", staged_slot(context_, tile_, store_.operand, element), bits);
        }
        writer_.line("hf::barrier();");
        Tile other = tile_.staged(context_.variant.stagings[access_.staging]);
        for (const Element& element : other.elements(runs_)) {
            write_one(other, element,
                      writer_.variable(staged_slot(context_, other, store_.operand, element)));
        }
    }

private:
    std::string encoded(const Element& element) {
        return writer_.let("{}::encode({})", context_.codec(type_), values_.at(store_.step, element));
    }

    Condition is_writer(Tile& tile, const Element& element, const Condition& is_live) {
        Condition writes = writer_.both(writes_, is_live);
        if (writes == never) return writes;
        writes = writer_.both(writes, loads_.indexed(store_.operand, element).is_in_range);
        return writer_.both(writes, math_.is_zero(tile.offset(access_.repeats, element, runs_)));
    }

    std::string address(const Element& element, const Index& offset, bool is_chunk = false) {
        return context_.address(store_.operand,
                                base_ + offset + loads_.indexed(store_.operand, element).offset, is_chunk);
    }

    void write_one(Tile& tile, const Element& element, std::string_view bits) {
        const Condition writes = is_writer(tile, element, tile.is_inside(element, runs_));
        if (writes != never)
            writer_.line("hf::store_one({}, {}, {});", address(element, tile.offset(access_.runs, element)),
                         bits, writes);
    }

    void update(Element element) {
        const std::string value = values_.at(store_.step, element);
        const bool is_pack = access_.chunk.run == 0;
        const int pack = context_.variant.pack;
        for (int lane = 0; lane < (is_pack || !has_run(runs_, 0) ? 1 : pack); ++lane, ++element[0]) {
            const Condition writes = is_writer(tile_, element, tile_.is_inside(element, runs_));
            if (writes == never) continue;
            const std::string where = address(element, tile_.offset(access_.runs, element));
            const std::string function = update_function(context_, store_.operand, is_pack ? "pack" : "one");
            if (is_pack) {
                writer_.line("if ({}) {}({}, {}, {});", writes, function, where, value,
                             math_.signed_text(room(element)));
            } else {
                writer_.line("{}({}, {}, {}{});", function, where, value,
                             pack > 1 ? fmt::format("{}, ", lane) : "", writes);
            }
        }
    }

    /// The elements of a pack that are inside the first run, or more.
    Index room(const Element& element) {
        return tile_.has_partial_vectors(0) ? tile_.extent(0) - tile_.position(0, element)
                                            : context_.variant.pack;
    }

    bool write_whole_pack(const Element& element) {
        if (access_.chunk.run != 0 || access_.ways > 1 || !is_whole(element)) return false;
        const int pack = context_.variant.pack;
        Element first = element;
        Element second = element;
        const bool is_first = element[0] / pack % 2 == 0;
        (is_first ? second : first)[0] += is_first ? pack : -pack;
        const bool is_pair =
            access_.pairs_packs && second[0] < tile_.factors(0).per_lane() && is_whole(second);
        const std::string where = address(element, tile_.offset(access_.runs, element));
        loads_.prefetch_lines(store_.operand, 0, element, where);
        if (is_pair && is_first) return true;
        std::vector<std::string> names{values_.at(store_.step, is_pair ? first : element)};
        if (is_pair) names.push_back(values_.at(store_.step, second));
        const Condition writes = is_writer(tile_, element, Condition(always));
        const std::string function = access_.streamed_piece > 0
                                         ? fmt::format("stream_values<{}>", access_.streamed_piece)
                                         : "store_values";
        writer_.line("if ({}) hf::{}({}(), {}{}, {});", writes, function, context_.codec(type_), where,
                     is_pair ? " - HF_PACK" : "", fmt::join(names, ", "));
        return true;
    }

    bool is_whole(const Element& element) {
        return tile_.is_inside(element, runs_) == always &&
               (!tile_.has_partial_vectors(0) ||
                (tile_.extent(0) - tile_.position(0, element)).least() >= context_.variant.pack);
    }

    void write_pack(const Element& element) {
        const int pack = context_.variant.pack;
        const Condition is_live = tile_.is_inside(element, runs_);
        if (is_live == never) return;
        if (write_whole_pack(element)) return;
        const std::string bits = encoded(element);
        if (access_.chunk.run != 0) {
            Element lane = element;
            for (int step = 0; step < (has_run(runs_, 0) ? pack : 1); ++step, ++lane[0])
                write_one(tile_, lane, fmt::format("{}[{}]", bits, step));
            return;
        }
        if (access_.phase > 0) return;
        const Condition writes = is_writer(tile_, element, is_live);
        const std::string where = address(element, tile_.offset(access_.runs, element));
        const Index inside = room(element);
        if (access_.ways > 1) {
            writer_.require("fields.hpp");
            const std::string second = writer_.let("{}::encode({})", context_.codec(type_),
                                                   values_.at(interleaved_steps()[1], element));
            writer_.line("if ({}) hf::store_pairs({}, {}, {}, {});", writes, where, bits, second,
                         math_.signed_text(inside));
            return;
        }
        writer_.line("if ({}) hf::store_pack({}, {}{});", writes, where, bits,
                     inside.least() >= pack ? "" : ", " + math_.signed_text(inside));
    }

    /// A chunk's values as 32-bit words. Narrow floats convert in pairs.
    std::vector<std::string> words_of(const std::vector<std::string>& names) {
        const std::string codec = context_.codec(type_);
        const std::size_t step = is_floating(type_) && size_of(type_) <= 2 ? 2 : 1;
        std::vector<std::string> words;
        for (std::size_t id = 0; id < names.size(); id += step) {
            const std::string bits =
                step == 2 ? writer_.let("{}::encode_pair({}, {})", codec, names[id], names[id + 1])
                          : writer_.let("{}::encode({})", codec, names[id]);
            const std::size_t shift = id * size_of(type_) % 4 * 8;
            if (size_of(type_) == 8) {
                words.insert(words.end(),
                             {fmt::format("hf::u32({})", bits), fmt::format("hf::u32({} >> 32)", bits)});
            } else if (shift == 0) {
                words.push_back(bits);
            } else {
                words.back() += fmt::format(" | {} << {}", bits, shift);
            }
        }
        return words;
    }

    /// What this store and those that interleave with it write, in memory order.
    std::vector<int> interleaved_steps() const {
        std::vector<int> steps(access_.ways, store_.step);
        for (const Kernel::Store& other : context_.kernel.stores) {
            const Access& access = context_.variant.accesses[other.operand];
            if (access.leader == store_.operand) steps[access.phase] = other.step;
        }
        return steps;
    }

    void write_chunk(Element element) {
        const Piece piece = find_piece(context_, store_.operand, element);
        if (piece.first != element || access_.phase > 0) return;
        const Condition writes = is_writer(tile_, element, piece.is_live);
        if (writes == never) return;
        std::vector<std::string> names;
        const std::vector<int> steps = interleaved_steps();
        for (; std::ssize(names) < access_.chunk.width * access_.ways;
             element = next_in_chunk(context_, access_.chunk, element)) {
            for (const int step : steps) names.push_back(values_.at(step, element));
        }
        const std::vector<std::string> words = words_of(names);
        std::string bounds;
        if (piece.is_partial) {
            const std::string start = math_.text(piece.start * access_.ways);
            bounds = fmt::format(", {}, {}", start, math_.text(piece.limit * access_.ways));
        }
        const std::string where = address(piece.first, piece.offset, true);
        writer_.line("hf::store<{}{}>({}, {{{{{}}}}}, {}, {}{});", access_.chunk.width * access_.ways,
                     access_.evicting_sweep >= 0 ? ", true" : "", where, fmt::join(words, ", "),
                     is_aligned(context_, store_.operand), writes, bounds);
    }

    const Context& context_;
    Writer& writer_;
    IndexMath& math_;
    Tile& tile_;
    Values& values_;
    Loads& loads_;
    Kernel::Store store_;
    const Access& access_;
    DataType type_;
    RunMask runs_;
    Index base_;
    Condition writes_;
};

}  // namespace

void store_tile(const Context& context, Values& values, Loads& loads,
                const std::vector<Kernel::Store>& stores) {
    std::vector<StoreWriter> writers;
    RunMask runs = 0;
    for (const Kernel::Store& store : stores) {
        writers.emplace_back(context, values, loads, store);
        runs |= context.addressed_runs(store.operand);
    }
    const bool has_slabs = std::ranges::any_of(writers, &StoreWriter::has_slab);
    if (has_slabs) loads.claim_staged_tile();
    for (const Element& element : context.tile.elements(runs)) {
        for (StoreWriter& writer : writers) {
            if (writer.covers(element)) writer.compute(element);
        }
        for (StoreWriter& writer : writers) {
            if (writer.covers(element)) writer.write(element);
        }
    }
    if (has_slabs) context.writer.line("hf::barrier();");
    for (StoreWriter& writer : writers) writer.flush_slab();
    for (StoreWriter& writer : writers) writer.write_staged();
}

}  // namespace hipfuse::emit
