#include <fmt/core.h>

#include <algorithm>

#include "bench/floor.hpp"
#include "bench/gpu_driver.hpp"
#include "bench/reports.hpp"
#include "bench/statistics.hpp"
#include "bench/timing.hpp"
#include "bench/traffic.hpp"
#include "codegen/base/text.hpp"

namespace hipfuse::bench {
namespace {

/// Past this a GPU cannot issue instructions as fast as its memory delivers bytes.
constexpr double most_instructions_per_byte = 10;

double instructions_per_byte(const Workload& workload) {
    return instruction_count(workload.graph) / std::max(static_cast<double>(workload.floor_bytes), 1.0);
}

std::optional<double> ratio(std::optional<double> numerator, std::optional<double> denominator) {
    return numerator && denominator ? std::optional(*numerator / *denominator) : std::nullopt;
}

Row row_of(const Workload& workload, const Measurement& result, const Floor& floor, const Device& device,
           const Method& method) {
    const auto bytes = static_cast<double>(workload.floor_bytes);
    const std::optional<double> floor_us =
        workload.refusal.empty() ? std::optional(floor.microseconds(workload.floor_bytes)) : std::nullopt;
    return {{"name", "graph", workload.graph.name},
            {"kernels", "kernels", result.kernels},
            {"bytes", "", bytes},
            {"us", "us", result.us, 2},
            {"floor_us", "floor us", floor_us, 2},
            {"gb_per_s", "GB/s", ratio(bytes / 1e3, result.us), 1},
            {"percent_of_floor", "% of floor", ratio(floor_us.value_or(0) * 100, result.us), 1},
            {"unfused_us", "", result.unfused_us, 2},
            {"speedup", "x unfused", ratio(result.unfused_us, result.us), 2},
            {"fixed_us", method.overrides_shape ? "fixed us" : "", result.fixed_us, 2},
            {"new_shape_us", method.overrides_shape ? "new shape us" : "", result.new_shape_us, 1},
            {"cold_ms", "cold ms", result.cold_ms, 1},
            {"warm_ms", "warm ms", result.warm_ms, 2},
            {"verified", "verified", result.outcome == Outcome::verified},
            {"problem", "", result.problem},
            {"instructions_per_byte", "", instructions_per_byte(workload), 2},
            {"device", "", device.name()},
            {"model", "", device.model()},
            {"copy_gb_per_s", "", floor.bytes_per_us / 1e3, 1}};
}

/// The figures over all graphs that ran and were not wrong.
class Summary {
public:
    void add(const Workload& workload, const Measurement& result, const Floor& floor) {
        const std::string name = printable(workload.graph.name);
        if (result.outcome == Outcome::wrong || result.outcome == Outcome::refused) {
            apart_ +=
                fmt::format("{} {}\n", name, result.outcome == Outcome::wrong ? "is WRONG" : "was refused");
            return;
        }
        if (result.new_shape_us) new_shape_us_.push_back(*result.new_shape_us);
        if (result.cold_ms) cold_ms_.push_back(*result.cold_ms);
        if (result.warm_ms) warm_ms_.push_back(*result.warm_ms);
        const double share = 100 * floor.microseconds(workload.floor_bytes) / *result.us;
        if (workload.floor_bytes < small_graph_bytes) {
            apart_ += fmt::format("{} is small: {:+.2f} us on an empty launch\n", name,
                                  *result.us - floor.launch_us);
        } else if (instructions_per_byte(workload) > most_instructions_per_byte) {
            apart_ += fmt::format("{} has {:.0f} instructions a byte: {:.1f}% of the floor\n", name,
                                  instructions_per_byte(workload), share);
        } else {
            if (shares_.empty() || share < std::ranges::min(shares_)) worst_ = name;
            shares_.push_back(share);
            if (result.fixed_us) kept_speeds_.push_back(100 * *result.fixed_us / *result.us);
            if (result.unfused_us) speedups_.push_back(*result.unfused_us / *result.us);
        }
    }

    std::string text() const {
        std::string text;
        if (!shares_.empty()) {
            text += fmt::format(
                "Share of the floor over {}: geometric mean {:.1f}%, median {:.1f}%, worst {:.1f}% ({})\n",
                format_count(shares_.size(), "large graph", "large graphs"), geometric_mean(shares_),
                median(shares_), std::ranges::min(shares_), worst_);
        }
        if (!speedups_.empty())
            text += fmt::format("Speed-up over unfused: geometric mean {:.2f}x\n", geometric_mean(speedups_));
        if (!kept_speeds_.empty()) {
            text += fmt::format("Share of the fixed shape's speed: geometric mean {:.1f}%, worst {:.1f}%\n",
                                geometric_mean(kept_speeds_), std::ranges::min(kept_speeds_));
        }
        if (!new_shape_us_.empty()) {
            text += fmt::format("A call with a new shape: median {:.1f} us on the host, worst {:.1f} us\n",
                                median(new_shape_us_), std::ranges::max(new_shape_us_));
        }
        if (!cold_ms_.empty())
            text += fmt::format("Median build: cold {:.1f} ms, warm {:.2f} ms\n", median(cold_ms_),
                                median(warm_ms_));
        return text + apart_;
    }

private:
    std::vector<double> shares_;
    std::vector<double> speedups_;
    std::vector<double> kept_speeds_;
    std::vector<double> new_shape_us_;
    std::vector<double> cold_ms_;
    std::vector<double> warm_ms_;
    std::string worst_;
    std::string apart_;
};

/// A problem's lines, indented so that none passes for a result.
std::string indented(std::string_view problem) {
    std::string text;
    while (!problem.empty()) {
        const std::string_view line = problem.substr(0, problem.find('\n'));
        text += "\n    " + printable(line);
        problem.remove_prefix(std::min(line.size() + 1, problem.size()));
    }
    return text;
}

}  // namespace

Report speed_report(std::span<const Workload> workloads, const std::shared_ptr<Device>& device,
                    const Method& method) {
    if (device->target().backend != Backend::cpu) make_current(*device);
    const Floor floor = measure_floor(*device, method.is_replayed);
    const std::string limits =
        fmt::format("{} ({}): copy {:.1f} GB/s, empty launch {:.2f} us\n", device->name(), device->model(),
                    floor.bytes_per_us / 1e3, floor.launch_us);
    fmt::print(stderr, "{}", limits);

    Report report;
    Summary summary;
    measure_all(workloads, device, method, [&](const Workload& workload, const Measurement& result) {
        report.rows.push_back(row_of(workload, result, floor, *device, method));
        report.is_success &= result.outcome == Outcome::verified || result.outcome == Outcome::undecided;
        summary.add(workload, result, floor);
        fmt::print(stderr, "[{}/{}] {}{}{}\n", report.rows.size(), workloads.size(),
                   printable(workload.graph.name), result.us ? fmt::format(": {:.2f} us", *result.us) : "",
                   indented(result.problem));
    });
    report.summary = limits + summary.text();
    return report;
}

}  // namespace hipfuse::bench
