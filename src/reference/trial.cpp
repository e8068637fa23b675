#include "src/reference/trial.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/base/failure.hpp"
#include "src/reference/addressing.hpp"
#include "src/reference/random.hpp"
#include "src/reference/random_inputs.hpp"

namespace hipfuse::reference {

std::string first_difference(const GraphSpec& graph, const HostTensors& first, const HostTensors& second) {
    for (const NodeSpec& node : graph.nodes) {
        if (may_vary(node)) continue;
        const bool is_scattered = graph.tensors[node.output].type == DataType::BOOLEAN &&
                                  std::holds_alternative<ScatterOp>(node.op);
        const HostTensor& a = first[node.output];
        const HostTensor& b = second[node.output];
        if (std::ranges::equal(a.bytes(), b.bytes())) continue;
        for (std::int64_t index = 0; index < volume(a.dims()); ++index) {
            const std::int64_t offset = a.offset_of(index);
            // A base that stays in place keeps whichever bytes it had for true.
            if (a.bits_at(offset) == b.bits_at(offset) || (is_scattered && a.get(index) == b.get(index)) ||
                (std::isnan(a.get(index)) && std::isnan(b.get(index))))
                continue;
            return fmt::format("element {} of {} was {:.17g} and is {:.17g}", index,
                               describe(graph.tensors[node.output]), a.get(index), b.get(index));
        }
    }
    return {};
}

namespace {

void require_same(const GraphSpec& graph, const HostTensors& first, const HostTensors& second) {
    const std::string difference = first_difference(graph, first, second);
    if (!difference.empty()) fail(ErrorCode::GRAPH_EXECUTION_FAILED, "{}", difference);
    if (std::ranges::none_of(graph.nodes, may_vary)) return;
    const Verdict verdict = check_outputs(graph, second);
    if (verdict.wrong != 0) fail(ErrorCode::GRAPH_EXECUTION_FAILED, "{}", verdict.summary());
}

void repeat(const UidPlan& plan, const GraphSpec& graph, const HostTensors& expected,
            const RunOptions& options) {
    HostTensors tensors = expected;
    run_plan(plan, tensors, options);
    require_same(graph, expected, tensors);
}

void repeat_in_place(const UidPlan& plan, const GraphSpec& graph, const HostTensors& expected,
                     std::size_t guard_bytes, bool may_refuse) {
    HostTensors tensors = expected;
    const DeviceRun run(plan, tensors, {.guard_bytes = guard_bytes, .in_place = true});
    if (!run.is_in_place()) return;
    try {
        run.execute();
    } catch (const Failure& failure) {
        if (may_refuse && failure.code() != ErrorCode::HIPDNN_BACKEND_ERROR) return;
        throw;
    }
    run.collect();
    require_same(graph, expected, tensors);
}

std::string describe_shapes(const GraphSpec& graph) {
    std::string text = "at the shapes";
    for (const TensorSpec& tensor : graph.tensors) {
        if (tensor.is_virtual) continue;
        text += fmt::format(" {} {} by {},", tensor.name, describe(tensor.dims), describe(tensor.strides));
    }
    return text + " ";
}

}  // namespace

Trial run_trial(const Case& test_case, const std::shared_ptr<Device>& device, const TrialOptions& options) {
    Trial trial;
    std::string shapes;
    const char* stage = "building";
    const auto check = [&](const UidPlan& plan, const GraphSpec& graph) {
        HostTensors tensors = random_inputs(graph, test_case.seed);
        if (test_case.prepare) test_case.prepare(tensors);
        stage = "running";
        run_plan(plan, tensors, {options.guard_bytes});
        stage = "against the reference";
        const Verdict verdict = check_outputs(graph, tensors);
        trial.verdict += verdict;
        if (!verdict.passed(test_case.max_undecided_share)) {
            fail(ErrorCode::GRAPH_EXECUTION_FAILED, "{}", verdict.summary());
        }
        if (!options.repeats) return;
        stage = "with moved pointers";
        repeat(plan, graph, tensors,
               {options.guard_bytes, test_case.seed % 2 == 0 ? ~0ULL : Random(test_case.seed).bits()});
        stage = "in place";
        repeat_in_place(plan, graph, tensors, options.guard_bytes,
                        !test_case.must_run_in_place || plan.program().kernels.size() > 1 ||
                            !plan.program().kernels[0].parts.empty());
        stage = "unfused";
        if (options.compare_unfused)
            repeat(UidPlan(graph, device, {.fuse = false}), graph, tensors, {options.guard_bytes});
    };
    try {
        const UidPlan plan(test_case.graph, device);
        for (const ProgramKernel& kernel : plan.program().kernels) trial.kinds.insert(kernel.report.kind);
        check(plan, test_case.graph);
        for (const GraphSpec& smaller : test_case.smaller) {
            shapes = describe_shapes(smaller);
            check(plan, smaller);
        }
    } catch (const std::exception& error) {
        trial.fault = fmt::format("{}{}: {}", shapes, stage, error.what());
    }
    return trial;
}

}  // namespace hipfuse::reference
