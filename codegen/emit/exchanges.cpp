#include "codegen/emit/exchanges.hpp"

#include <algorithm>

#include "codegen/base/modes.hpp"

namespace hipfuse::emit {

std::string_view combiner(const ir::Instruction& step) { return find_mode(step.mode)->name; }

std::string combine_tree(Writer& writer, const ir::Instruction& step, std::vector<std::string> terms) {
    writer.require(find_mode(step.mode)->header);
    for (std::size_t first = 0; first + 1 < terms.size(); first += 2)
        terms.push_back(writer.let("hf::op::{}({}, {})", combiner(step), terms[first], terms[first + 1]));
    return terms.back();
}

std::string Exchanges::array_of(const ir::Instruction& step, std::span<std::string> values) {
    std::string array = context_.writer.new_name();
    context_.writer.line("{} {}[] = {{{}}};", register_name(step.type), array, fmt::join(values, ", "));
    for (std::size_t id = 0; id < values.size(); ++id) values[id] = fmt::format("{}[{}]", array, id);
    return array;
}

std::string Exchanges::shared_region(const ir::Instruction& step, int offset) const {
    return fmt::format("hf::shared_at<{}>(shared, {})", register_name(step.type), offset);
}

std::string Exchanges::next_group_region(const ir::Instruction& step) {
    return shared_region(
        step, context_.variant.staging_bytes + group_turns_++ % 2 * context_.variant.combine_bytes);
}

void Exchanges::combine_batch(const ir::Instruction& step, RunMask runs, bool first_lane_only,
                              std::span<std::string> totals) {
    const Variant& variant = context_.variant;
    Writer& writer = context_.writer;
    const std::string array = array_of(step, totals);
    int stride = 1;
    for (int run = 0; run < std::ssize(variant.runs); stride *= variant.runs[run++].factors.lanes) {
        if (!has_run(runs, run)) continue;
        const int count = variant.runs[run].factors.lanes;
        const bool is_clustered = variant.cluster > 1 && run == variant.group_order[0];
        const std::string shape =
            fmt::format("hf::Combiner::{}, {}, {}, {}", combiner(step), stride, count, variant.lanes);
        if (count > 1) writer.line("hf::combine_in_wave<{}>({});", shape, array);
        if (count > 1 && stride * count > variant.wave) {
            writer.line("hf::combine_waves<{}, {}>({}, {});", shape, first_lane_only && !is_clustered, array,
                        next_group_region(step));
        }
        if (!is_clustered) continue;
        const int turn = cluster_turns_++;
        writer.line("hf::combine_groups<{}, {}, {}>({}, {}, mailboxes, {});", shape, variant.cluster, turn,
                    array,
                    shared_region(step, variant.staging_bytes + 2 * variant.combine_bytes +
                                            turn % 2 * variant.cluster_bytes),
                    context_.math.text(context_.tile.group(run)));
    }
}

void Exchanges::combine(const ir::Instruction& step, RunMask runs, bool first_lane_only,
                        std::span<std::string> totals) {
    Writer& writer = context_.writer;
    if (context_.has_packs()) {
        if (!has_run(runs, 0)) return;
        writer.require("combine_pack.hpp");
        for (std::string& total : totals)
            total = writer.let("hf::combine_pack<hf::Combiner::{}>({})", combiner(step), total);
    } else if (context_.variant.combines_lanes) {
        writer.require("combine_lanes.hpp");
        const std::size_t batch = context_.variant.combine_batch;
        for (std::size_t first = 0; first < totals.size(); first += batch) {
            combine_batch(step, runs, first_lane_only,
                          totals.subspan(first, std::min(batch, totals.size() - first)));
        }
    }
}

std::vector<std::string> Exchanges::scan(const ir::Instruction& step, int run, const std::string& identity,
                                         std::span<std::string> totals) {
    const Variant& variant = context_.variant;
    Writer& writer = context_.writer;
    writer.require("scan_lanes.hpp");
    int stride = 1;
    for (int faster = 0; faster < run; ++faster) stride *= variant.runs[faster].factors.lanes;
    const int count = variant.runs[run].factors.lanes;
    const std::string shape =
        fmt::format("hf::Combiner::{}, {}, {}, {}", combiner(step), stride, count, variant.lanes);

    std::vector before(totals.size(), identity);
    for (std::size_t first = 0; first < totals.size(); first += variant.combine_batch) {
        const std::size_t size = std::min<std::size_t>(variant.combine_batch, totals.size() - first);
        const std::string own = array_of(step, totals.subspan(first, size));
        const std::string earlier = array_of(step, std::span(before).subspan(first, size));
        writer.line("hf::scan_in_wave<{}>({}, {});", shape, own, earlier);
        if (stride * count > variant.wave)
            writer.line("hf::scan_waves<{}>({}, {}, {});", shape, own, earlier, next_group_region(step));
    }
    return before;
}

void Exchanges::optional(const std::function<void()>& body) {
    const int before = group_turns_;
    repeatable(body);
    group_turns_ = before;
}

void Exchanges::repeatable(const std::function<void()>& body) {
    const int before = group_turns_;
    body();
    if ((group_turns_ - before) % 2 != 0) context_.writer.line("hf::barrier();");
}

}  // namespace hipfuse::emit
