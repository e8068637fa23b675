#include "codegen/emit/body.hpp"

#include <algorithm>
#include <bit>
#include <iterator>

#include "codegen/emit/chain.hpp"
#include "codegen/emit/lagged.hpp"
#include "codegen/emit/reductions.hpp"
#include "codegen/emit/scans.hpp"
#include "codegen/emit/stash.hpp"
#include "codegen/emit/stores.hpp"

namespace hipfuse::emit {
namespace {

using ir::Op;

class BodyPrinter {
public:
    explicit BodyPrinter(const Context& context)
        : context_(context),
          kernel_(context.kernel),
          tile_(context.tile),
          loads_(context, [this](int step, const Element& element) { return values_.at(step, element); }),
          values_(context, loads_),
          exchanges_(context),
          rows_(tile_.runs_where(&Variant::Run::is_row)),
          split_(tile_.runs_where(&Variant::Run::is_split)),
          banked_(context.variant.banked_tiles > 0 ? 1 : 0) {
        for (const Kernel::Store& store : kernel_.stores) {
            const Kernel::Operand& operand = kernel_.operands[store.operand];
            const bool is_per_row = kernel_.row_axes != 0 && (operand.axes & kernel_.row_axes) == 0;
            const bool is_early = context.variant.stash.frees_inputs && is_ready_at_once(kernel_, store);
            (operand.is_partial ? partial_stores_
             : is_per_row       ? row_stores_
             : is_early         ? early_stores_
                                : element_stores_)
                .push_back(store);
        }
        for (int step = 0; step < std::ssize(kernel_.body); ++step) {
            if (kernel_.body[step].is_reduction()) add_terms(step, all_roots_);
        }
        for (const Kernel::Store& store : kernel_.stores) all_roots_.push_back(store.step);
    }

    void print() {
        const RunMask kept = tile_.all_runs() & ~rows_ & ~split_;
        if (!context_.variant.combines_lanes && context_.variant.staging_bytes == 0)
            leave_if_idle(kept & ~tile_.looped_runs());
        if (banked_ != 0) return nest(kept & ~banked_, all_roots_, 0, [&] { print_banked(); });
        const std::vector<int> scans = steps_where(Op::scan);
        nest(kept, all_roots_, 0, [&] { scans.empty() ? print_split_runs() : print_scans(scans); });
    }

    void print_first_of_lagged() {
        const std::vector<int> roots = roots_of_sweep(kernel_, 0, 2);
        Accumulators totals(context_, values_, steps_where(Op::reduce), tile_.looped_runs() != 0);
        nest(rows_, roots, 0, [&] {
            start_loads(values_.needed_by(roots), [](int) { return true; });
            totals.add_tile();
        });
        exchanges_.repeatable([&] { post_totals(context_, totals, exchanges_); });
    }

    /// The loads are under way while the group waits for its row's totals.
    void print_second_of_lagged() {
        const bool is_looped = tile_.looped_runs() != 0;
        std::vector<int> roots;
        for (const Kernel::Store& store : kernel_.stores) roots.push_back(store.step);
        loads_.begin_sweep(1);
        start_loads(values_.needed_by(roots),
                    [&](int step) { return !is_looped || (values_.varies(step) & rows_) == 0; });
        Accumulators totals(context_, values_, steps_where(Op::reduce), false);
        collect_totals(context_, totals);
        totals.finish(exchanges_, false);
        Accumulators no_partials(context_, values_, {}, false);
        StashPrinter no_stash(context_, values_);
        print_sweep(1, !is_looped, no_partials, no_stash);
        store_tile(context_, values_, loads_, row_stores_);
    }

private:
    void add_terms(int reduction, std::vector<int>& roots) const {
        std::ranges::copy(kernel_.body[reduction].terms(), std::back_inserter(roots));
    }

    void leave_if_idle(RunMask runs) {
        if (context_.variant.peel > 0) runs &= ~1U;
        const Condition has_work = tile_.is_inside(tile_.elements(0)[0], runs);
        if (has_work != always) context_.writer.line("if (!{}) return;", has_work);
    }

    /// Loops over runs, the first innermost. What a loop does not change is computed before it.
    void nest(RunMask runs, const std::vector<int>& roots, int sweep, const std::function<void()>& body) {
        runs &= tile_.looped_runs();
        if (runs == 0) return body();
        const int run = static_cast<int>(std::bit_width(runs)) - 1;
        const RunMask reduced = has_run(banked_, run)          ? 0
                                : has_run(rows_ | split_, run) ? rows_
                                                               : rows_ | split_;
        const RunMask inner = runs | reduced | banked_;
        std::vector<int> steady = values_.needed_by(roots);
        std::erase_if(steady, [&](int step) {
            return (values_.varies(step) & inner) != 0 || kernel_.body[step].sweep > sweep;
        });
        start_loads(steady, [](int) { return true; });
        for (const int step : steady) {
            for (const Element& element : tile_.elements(values_.varies(step))) values_.at(step, element);
        }
        tile_.loop(run, context_.variant.turns_back && sweep % 2 == 1,
                   [&] { exchanges_.repeatable([&] { nest(runs & ~(1U << run), roots, sweep, body); }); });
    }

    void start_loads(const std::vector<int>& steps, const std::function<bool(int)>& is_wanted) {
        std::vector<int> operands;
        for (const int step : steps) {
            if (kernel_.body[step].op == Op::load && is_wanted(step))
                operands.push_back(kernel_.body[step].source);
        }
        loads_.start(operands);
    }

    std::vector<int> steps_where(Op op, int sweep = -1) const {
        std::vector<int> steps;
        for (int step = 0; step < std::ssize(kernel_.body); ++step) {
            if (kernel_.body[step].op == op && (sweep < 0 || kernel_.body[step].sweep == sweep))
                steps.push_back(step);
        }
        return steps;
    }

    void print_split_runs() {
        Accumulators partials(context_, values_, steps_where(Op::partial),
                              ((split_ | rows_) & tile_.looped_runs()) != 0);
        nest(split_, all_roots_, 0, [&] { print_rows(partials); });
        partials.finish(exchanges_, true);
        store_tile(context_, values_, loads_, partial_stores_);
    }

    /// The kernel has one sweep, and either rows or split runs.
    void print_banked() {
        Accumulators totals(context_, values_, steps_where(split_ != 0 ? Op::partial : Op::reduce), true);
        const std::vector<int> roots = roots_of_sweep(kernel_, 0, 1);
        const Index first = tile_.index(0);
        nest(rows_ | split_, roots, 0, [&] {
            totals.count_trip();
            nest(banked_, roots, 0, [&] {
                totals.select_bank(first);
                totals.add_tile();
                store_tile(context_, values_, loads_, element_stores_);
            });
        });
        tile_.loop(0, false, [&] {
            totals.select_bank(first);
            totals.finish(exchanges_, true);
            store_tile(context_, values_, loads_, split_ != 0 ? partial_stores_ : row_stores_);
        });
    }

    void print_rows(Accumulators& partials) {
        const bool is_resident = (rows_ & tile_.looped_runs()) == 0;
        start_loads(values_.needed_by(all_roots_), [&](int step) {
            if (kernel_.body[step].sweep > 0) return false;  // a gather by a reduction's result
            if (rows_ != 0 && (values_.varies(step) & rows_) == 0) return true;
            return is_resident && context_.variant.accesses[kernel_.body[step].source].is_early;
        });
        if (is_resident) prefetch();
        StashPrinter stash(context_, values_);
        for (int sweep = 0; sweep < context_.variant.sweeps; ++sweep)
            print_sweep(sweep, is_resident, partials, stash);
        store_tile(context_, values_, loads_, row_stores_);
    }

    /// A group of a chain first sums its part of the row, since later groups wait for that.
    void print_scans(const std::vector<int>& steps) {
        const bool is_looped = (rows_ & tile_.looped_runs()) != 0;
        const auto start_early_loads = [&](const std::vector<int>& roots) {
            start_loads(values_.needed_by(roots),
                        [&](int step) { return kernel_.body[step].sweep == 0 && !context_.has_packs(); });
        };
        std::vector<int> terms;
        for (const int step : steps) add_terms(step, terms);
        if (!is_looped) {
            start_early_loads(all_roots_);
            prefetch();
        }

        std::vector<Scan> scans;
        for (const int step : steps) scans.emplace_back(context_, values_, exchanges_, step);
        if (context_.variant.chain_levels > 0) {
            std::vector<Accumulators> totals;
            for (const int step : steps) totals.emplace_back(context_, values_, std::vector{step}, is_looped);
            nest(rows_, terms, 0, [&] {
                start_early_loads(terms);
                for (Accumulators& total : totals) total.add_tile();
            });
            for (std::size_t id = 0; id < steps.size(); ++id)
                scans[id].follow(totals[id].combined(exchanges_));
        }
        nest(rows_, all_roots_, 0, [&] {
            start_early_loads(all_roots_);
            for (Scan& scan : scans) scan.print_tile();
            store_tile(context_, values_, loads_, element_stores_);
        });
        store_tile(context_, values_, loads_, row_stores_);
    }

    void prefetch() {
        using Kind = Access::Prefetch;
        loads_.prefetch(Kind::own_tile, tile_, Condition(always));
        const std::vector<Access>& accesses = context_.variant.accesses;
        if (std::ranges::count(accesses, Kind::later_tile, &Access::prefetch) == 0) return;
        if (const RunMask looped = split_ & tile_.looped_runs(); looped != 0) {
            auto [later, exists] = tile_.next(std::countr_zero(looped));
            loads_.prefetch(Kind::later_tile, later, exists);
        } else if (context_.variant.groups_ahead > 0) {
            auto [later, exists] = tile_.ahead(context_.variant.groups_ahead);
            loads_.prefetch(Kind::later_tile, later, exists);
        }
    }

    void compute_in_step(const std::vector<int>& roots) {
        for (const int step : values_.needed_by(roots)) {
            for (const Element& element : tile_.elements(values_.varies(step))) values_.at(step, element);
        }
    }

    void print_sweep(int sweep, bool is_resident, Accumulators& partials, StashPrinter& stash) {
        const std::vector<int> roots = roots_of_sweep(kernel_, sweep, context_.variant.sweeps);
        const bool is_last = sweep + 1 == context_.variant.sweeps;
        const std::vector<int> reductions = steps_where(Op::reduce, sweep + 1);
        loads_.begin_sweep(sweep);
        Accumulators totals(context_, values_, reductions, !is_resident);
        nest(rows_, roots, sweep, [&] {
            // A CPU runs ahead to its loads by itself, and has few registers to hold them.
            start_loads(values_.needed_by(roots), [&](int) { return !context_.has_packs(); });
            stash.restore(sweep);
            if (context_.variant.interleaves) compute_in_step(roots);
            totals.add_tile();
            stash.save(sweep);
            if (sweep == 0) store_tile(context_, values_, loads_, early_stores_);
            if (!is_last) return;
            partials.add_tile();
            store_tile(context_, values_, loads_, element_stores_);
        });
        totals.finish(exchanges_, is_last);
    }

    const Context& context_;
    const Kernel& kernel_;
    Tile& tile_;
    Loads loads_;
    Values values_;
    Exchanges exchanges_;
    RunMask rows_;
    RunMask split_;
    RunMask banked_;
    std::vector<int> all_roots_;
    std::vector<Kernel::Store> element_stores_;
    std::vector<Kernel::Store> early_stores_;  // of elements, in the first sweep
    std::vector<Kernel::Store> row_stores_;
    std::vector<Kernel::Store> partial_stores_;
};

void print_lagged(const Kernel& kernel, const Variant& variant, Writer& writer, IndexMath& math) {
    const auto print_half = [&](const Index& group, void (BodyPrinter::*print)()) {
        writer.open(fmt::format("if ({})", math.is_below(group, all_groups(math, variant))));
        Tile tile(writer, math, variant, math.text(group));
        const Context context{kernel, variant, writer, math, tile};
        (BodyPrinter(context).*print)();
        writer.close();
    };
    const Index ticket = IndexMath::variable("ticket");
    print_half(ticket, &BodyPrinter::print_first_of_lagged);
    print_half(ticket - IndexMath::of(variant.lag), &BodyPrinter::print_second_of_lagged);
}

}  // namespace

void print_body(const Kernel& kernel, const Variant& variant, Writer& writer, bool is_part) {
    writer.require(variant.pack > 1 ? "memory_packs.hpp" : "memory_lanes.hpp");
    writer.line("using ix = hf::u{};", variant.index_bits);
    writer.line("using sx = hf::i{};", variant.index_bits);
    if (variant.numbers > 0) writer.require("quotient.hpp");
    if (variant.shared_bytes() > 0 && !is_part) writer.line("HF_SHARED(shared, {});", variant.shared_bytes());
    if (variant.cluster > 1) {
        writer.require("cluster.hpp");
        writer.line("const auto mailboxes = hf::shared_at<hf::u64>(shared, {});",
                    variant.shared_bytes() - mailbox_bytes);
        writer.line("hf::open_mailboxes(mailboxes);");
    }

    IndexMath math(writer, variant.index_bits);
    const bool takes_ticket = variant.takes_ticket();
    if (takes_ticket && variant.launches_early) writer.line("hf::wait_for_predecessor();");
    if (takes_ticket) print_ticket(kernel, variant, writer);
    if (variant.is_lagged()) return print_lagged(kernel, variant, writer, math);
    const std::string_view given = variant.has_first_group ? "HF_GROUP + first_group" : "HF_GROUP";
    Tile tile(writer, math, variant, takes_ticket ? "ticket" : is_part ? "own_group" : given);
    if (!takes_ticket && variant.launches_early) writer.line("hf::wait_for_predecessor();");
    const Context context{kernel, variant, writer, math, tile};
    BodyPrinter(context).print();
    if (std::ranges::any_of(variant.accesses, [](const Access& access) { return access.streamed_piece > 0; }))
        writer.line("if (hf_is_last) hf::finish_streaming();");
}

}  // namespace hipfuse::emit
