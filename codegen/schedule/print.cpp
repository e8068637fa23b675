#include "codegen/schedule/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace hipfuse {
namespace {

std::string print_number(const Number& number) {
    return number.slot < 0 ? fmt::to_string(number.constant) : fmt::format("n{}", number.slot);
}

std::string print_run(const Variant::Run& run) {
    std::vector<std::string> factors;
    const auto add = [&](std::string_view name, const Number& count) {
        if (count.slot >= 0 || count.constant > 1)
            factors.push_back(fmt::format("{} {}", name, print_number(count)));
    };
    add("groups", run.groups);
    add("loop", run.loop);
    add("unroll", {run.factors.unroll});
    add("lanes", {run.factors.lanes});
    add("vector", {run.factors.vector});
    return fmt::format("{} {}{}{}",
                       run.is_row     ? "row"
                       : run.is_split ? "split"
                                      : "keep",
                       print_number(run.extent), factors.empty() ? "" : " as ", fmt::join(factors, " x "));
}

std::string print_access(const Access& access) {
    std::vector<std::string> runs;
    for (const Addressing& addressing : access.runs) {
        std::vector<std::string> strides;
        for (const Addressing::Segment& segment : addressing.segments)
            strides.insert(strides.begin(), print_number(segment.stride));
        runs.insert(runs.begin(), strides.empty() ? "0" : fmt::to_string(fmt::join(strides, " ")));
    }
    std::string text = fmt::format("strides [{}]", fmt::join(runs, ", "));
    if (access.chunk.run >= 0) text += fmt::format(", {} at a time", access.chunk.width);
    if (access.strip.exists()) text += fmt::format(", in strips of {}", access.strip.length);
    if (access.staging >= 0) text += ", staged";
    if (access.has_slab()) text += fmt::format(", slab of {} bytes", access.slab.bytes);
    if (access.pairs_packs) text += ", in pairs of packs";
    if (access.evicting_sweep >= 0) text += fmt::format(", evicted by sweep {}", access.evicting_sweep);
    if (access.streamed_piece > 0) text += ", past the caches";
    if (access.prefetch != Access::Prefetch::none || access.bytes_ahead != 0) text += ", prefetched";
    return text;
}

}  // namespace

std::string print_runs(const Variant& variant) {
    std::vector<std::string> parts;
    for (const Variant::Run& run : variant.runs) parts.insert(parts.begin(), print_run(run));
    if (variant.peel > 0) parts.push_back(fmt::format("peeled to {}", variant.peel));
    if (variant.chain_levels > 0) parts.push_back(fmt::format("chained in radix {}", variant.chain_radix));
    if (variant.is_lagged())
        parts.push_back(fmt::format("second sweep lags by {}", print_number(variant.lag)));
    if (variant.cluster > 1) parts.push_back(fmt::format("clusters of {}", variant.cluster));
    return fmt::to_string(fmt::join(parts, "; "));
}

std::string print_variant(const Variant& variant) {
    std::string text = fmt::format("{}: {}\n", variant.kind, print_runs(variant));
    for (std::size_t id = 0; id < variant.accesses.size(); ++id)
        text += fmt::format("p{}: {}\n", id, print_access(variant.accesses[id]));
    if (variant.stash.step >= 0)
        text += fmt::format("%{}: stashed in sweep {}\n", variant.stash.step, variant.stash.sweep);
    for (const Division& division : variant.divisions) {
        if (!division.shares.empty())
            text += fmt::format("%{}: {} quotients share a reciprocal\n", division.step,
                                division.shares[0].count);
    }
    return text;
}

}  // namespace hipfuse
