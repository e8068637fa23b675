#include "tests/inference/checks.hpp"

#include <algorithm>
#include <cmath>

#include "codegen/base/failure.hpp"
#include "examples/inference_kernels.hpp"
#include "src/formats/graph_file.hpp"
#include "src/reference/checker.hpp"
#include "src/reference/random_inputs.hpp"
#include "tests/inference/formulas.hpp"

namespace hipfuse::testing {
namespace {

using reference::HostTensor;

GraphSpec graph_of(const std::string& name, const inference::Sizes& sizes) {
    Graph graph;
    for (const inference::Kernel& kernel : inference::kernels) {
        if (kernel.name == name) kernel.describe(graph, sizes);
    }
    const auto [text, error] = graph.to_json();
    if (error.is_bad()) throw Failure(error.code, error.err_msg);
    return read_graph_json(text);
}

/// The first and last of each range, what is to be skipped, and a scale at which fp8 saturates.
void choose_inputs(const std::string& name, HostTensor& tensor) {
    static const Arrays chosen{{"positions", {3, 0, small::positions - 1, 3, 7}},
                               {"labels", {17, small::vocabulary - 1, -100, 0, 512}},
                               {"slots", {4, -1, 0, small::slots - 1, -1}},
                               {"scale", {200}}};
    const auto entry = chosen.find(name);
    if (entry == chosen.end()) return;
    for (int i = 0; i < std::ssize(entry->second); ++i) tensor.set(i, entry->second[i]);
}

std::vector<double> values_of(const HostTensor& tensor) {
    std::vector<double> values(tensor.bytes().empty() ? 0 : volume(tensor.dims()));
    for (int i = 0; i < std::ssize(values); ++i) values[i] = static_cast<double>(tensor.get(i));
    return values;
}

/// Half a step of the type, and a little for the arithmetic in float.
double tolerance(DataType type, double expected) {
    if (type == DataType::INT8) return 0.501;
    if (type == DataType::FP8_E4M3) return std::abs(expected) / 16 + 1e-3;
    return std::abs(expected) * (type == DataType::BFLOAT16 ? 1.0 / 256 : 2e-5) + 1e-5;
}

std::string difference(const std::string& name, const HostTensor& tensor,
                       const std::vector<double>& expected) {
    const std::vector<double> values = values_of(tensor);
    if (values.size() != expected.size())
        return fmt::format("{} has {} elements, not {}", name, values.size(), expected.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::abs(values[i] - expected[i]) <= tolerance(tensor.type(), expected[i])) continue;
        return fmt::format("element {} of {} is {}, not {}", i, name, values[i], expected[i]);
    }
    return {};
}

}  // namespace

std::vector<std::string> inference_kernel_names() {
    std::vector<std::string> names(inference::kernels.size());
    std::ranges::transform(inference::kernels, names.begin(), &inference::Kernel::name);
    return names;
}

GraphSpec inference_graph(const std::string& kernel, std::int64_t tokens) {
    return graph_of(kernel, {.tokens = tokens});
}

std::string inference_fault(const std::string& kernel, const std::shared_ptr<Device>& device,
                            reference::RunOptions options) try {
    using namespace small;
    const GraphSpec graph =
        graph_of(kernel, {tokens, hidden, ffn, heads, kv_heads, head, vocabulary, positions, slots});
    reference::HostTensors tensors = reference::random_inputs(graph, 1);
    Arrays inputs;
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        const std::string& name = graph.tensors[i].name;
        choose_inputs(name, tensors[i]);
        if (name.ends_with("_cache")) std::ranges::fill(tensors[i].bytes(), std::byte{0x42});
        inputs[name] = values_of(tensors[i]);
        options.in_place |= name.starts_with("new_");
    }
    reference::run_plan(UidPlan(graph, device), tensors, options);

    const Arrays expected = expected_outputs(kernel, inputs);
    const std::vector<TensorRole> roles = tensor_roles(graph);
    if (std::ranges::count(roles, TensorRole::output) != std::ssize(expected))
        return "the outputs differ in number";
    for (std::size_t i = 0; i < tensors.size(); ++i) {
        if (roles[i] != TensorRole::output) continue;
        const std::string& name = graph.tensors[i].name;
        if (std::string fault = difference(name, tensors[i], expected.at(name)); !fault.empty()) return fault;
    }
    const reference::Verdict verdict = reference::check_outputs(graph, tensors);
    return verdict.passed() ? "" : verdict.summary();
} catch (const std::exception& error) {
    return error.what();
}

}  // namespace hipfuse::testing
