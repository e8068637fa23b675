#include "codegen/emit/chain.hpp"

#include <algorithm>
#include <bit>

namespace hipfuse::emit {
namespace {

std::string board_of(const Kernel& kernel, const Kernel::Step& scan) {
    return pointer_name(kernel.body[scan.operands.back()].source);
}

class LookBack {
public:
    LookBack(const Context& context, Exchanges& exchanges, const Kernel::Step& scan, std::size_t count)
        : context_(context),
          writer_(context.writer),
          math_(context.math),
          tile_(context.tile),
          exchanges_(exchanges),
          scan_(scan),
          count_(count),
          row_(tile_.runs_where(&Variant::Run::is_row)),
          run_(std::countr_zero(row_)) {
        // Each group has an entry, and those of a row are together. Lanes of other rows take turns in it.
        Index chain;
        Index lane;
        for (int run = 0; run < std::ssize(context.variant.runs); ++run) {
            if (run == run_) continue;
            chain = math_.times(chain, context.variant.runs[run].groups) + tile_.group(run);
            lane = lane + tile_.lane(run) * pitch_;
            pitch_ *= tile_.factors(run).lanes;
        }
        entry_words_ = pitch_ * static_cast<std::int64_t>(count) * context.variant.pack *
                       size_of(register_of(scan.type)) / 4;
        first_entry_ =
            math_.times(chain, context.variant.runs[run_].groups) * entry_words_ + lane + ticket_words;
    }

    std::vector<std::string> print(const std::string& identity, const std::vector<std::string>& totals) {
        before_ = array_of(std::vector(count_, identity));
        const int radix = context_.variant.chain_radix;
        Index block = tile_.group(run_);
        Condition ends_block(always);
        std::int64_t groups = 1;  // in a block
        for (int level = 0; level < context_.variant.chain_levels; ++level, groups *= radix) {
            const IndexMath::Division place = math_.divide(block, {radix});
            writer_.open(
                fmt::format("if ({})", writer_.both(ends_block, math_.is_below(place.remainder, radix - 1))));
            exchanges_.optional([&] { post(totals, level > 0); });
            writer_.close();

            const std::string entries = entry((place.quotient * radix + 1) * groups - 1);
            const std::string lane = math_.text(tile_.lane(run_));
            writer_.line("hf::collect<hf::Combiner::{}, {}>({}, {}, ix({}), ix({}), ix({}), ix({}));",
                         combiner(scan_), pitch_, before_, entries, groups * entry_words_, lane,
                         math_.text(place.remainder), tile_.factors(run_).lanes);
            ends_block = writer_.both(ends_block, math_.is_zero(place.remainder - (radix - 1)));
            block = place.quotient;
        }
        return all_before();
    }

private:
    std::string array_of(const std::vector<std::string>& values) {
        std::string name = writer_.new_name();
        writer_.line("{} {}[] = {{{}}};", register_name(scan_.type), name, fmt::join(values, ", "));
        return name;
    }

    std::string entry(const Index& group) {
        return math_.pointer(board_of(context_.kernel, scan_), first_entry_ + group * entry_words_);
    }

    /// What the lanes have collected so far between them.
    std::vector<std::string> all_before() {
        std::vector<std::string> names;
        for (std::size_t id = 0; id < count_; ++id)
            names.push_back(writer_.variable(fmt::format("{}[{}]", before_, id)));
        if (!context_.has_packs()) exchanges_.combine(scan_, row_, false, names);
        return names;
    }

    void post(std::vector<std::string> totals, bool with_earlier_groups) {
        const std::vector<std::string> earlier =
            with_earlier_groups ? all_before() : std::vector<std::string>{};
        for (std::size_t id = 0; id < earlier.size(); ++id)
            totals[id] = combine_tree(writer_, scan_, {earlier[id], totals[id]});
        const std::string array = array_of(totals);
        const std::string own = entry(tile_.group(run_));
        writer_.line("if ({}) hf::post<{}>({}, {});", tile_.is_first_lane(row_), pitch_, own, array);
    }

    const Context& context_;
    Writer& writer_;
    IndexMath& math_;
    Tile& tile_;
    Exchanges& exchanges_;
    const Kernel::Step& scan_;
    std::size_t count_;  // totals of each lane
    RunMask row_;
    int run_;
    std::int64_t pitch_ = 1;
    std::int64_t entry_words_ = 0;
    Index first_entry_;
    std::string before_;
};

}  // namespace

std::string first_board(const Kernel& kernel) {
    return board_of(kernel, *std::ranges::find(kernel.body, true, &Kernel::Step::has_board));
}

void print_ticket(const Kernel& kernel, const Variant& variant, Writer& writer) {
    writer.require("chain.hpp");
    const std::string board = first_board(kernel);
    if (variant.pack > 1) {
        writer.line("const ix ticket = hf::count_up({});", board);
    } else {
        writer.line("const ix ticket = ix(hf::take_ticket({}, hf::shared_at<hf::u64>(shared, {})));", board,
                    variant.shared_bytes() - mailbox_bytes);
    }
}

std::vector<std::string> look_back(const Context& context, Exchanges& exchanges, const Kernel::Step& scan,
                                   const std::string& identity, const std::vector<std::string>& totals) {
    return LookBack(context, exchanges, scan, totals.size()).print(identity, totals);
}

}  // namespace hipfuse::emit
