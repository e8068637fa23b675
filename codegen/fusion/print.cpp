#include "codegen/fusion/print.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "codegen/ir/print.hpp"

namespace hipfuse {
namespace {

/// Like "; computes %0-%3 %7", or nothing if there are no values.
std::string print_values(std::string_view verb, std::vector<int> values) {
    std::ranges::sort(values);
    std::string text = values.empty() ? "" : fmt::format("; {}", verb);
    for (std::size_t first = 0, last = 0; first < values.size(); first = ++last) {
        while (last + 1 < values.size() && values[last + 1] <= values[last] + 1) ++last;
        text += fmt::format(" %{}", values[first]);
        if (values[last] != values[first]) text += fmt::format("-%{}", values[last]);
    }
    return text;
}

}  // namespace

std::string print_groups(const ir::Graph& graph, std::span<const Group> groups) {
    std::string text;
    for (const Group& group : groups) {
        std::vector<int> outputs;
        std::vector<int> saved;
        for (const Group::Root& root : group.roots) (root.output < 0 ? saved : outputs).push_back(root.value);
        text +=
            fmt::format("stage {} over {}{}{}{}{}\n", group.stage, ir::print_shape(graph.shape(group.domain)),
                        print_values("reloads", group.reloaded), print_values("computes", group.computed),
                        print_values("saves", saved), print_values("stores", outputs));
    }
    return text;
}

}  // namespace hipfuse
