#include <fmt/core.h>

#include <map>
#include <set>

#include "codegen/base/text.hpp"
#include "codegen/base/types.hpp"
#include "src/cli/explanation.hpp"

namespace hipfuse::cli {
namespace {

/// For the inside of a quoted label, where Graphviz gives a meaning to backslashes and to entities.
std::string escape(std::string_view text) {
    std::string result;
    for (const char letter : printable(text)) {
        if (letter == '"' || letter == '\\') result += '\\';
        result += letter == '&' ? "&amp;" : std::string(1, letter);
    }
    return result;
}

/// Memory is drawn as boxes, and each kernel as a frame around its nodes. A recomputed node is in several.
class Drawing {
public:
    explicit Drawing(const GraphSpec& graph) : graph_(graph) {}

    void add_kernel(std::size_t number, const KernelReport& report) {
        std::map<int, std::string> producers = draw_frame(number, report);
        std::map<int, std::string> values = producers;
        for (const KernelReport::Operand& operand : report.operands) {
            const std::string memory = box(operand.tensor, operand.type, operand.in_workspace);
            const auto producer = producers.find(operand.tensor);
            if (producer == producers.end()) {
                values[operand.tensor] = memory;
            } else if (operand.is_written) {
                edge(producer->second, memory);
            } else {
                edge(memory, producer->second);  // partial results, which this kernel finishes
            }
        }
        for (const int index : report.nodes) {
            const NodeSpec& node = graph_.nodes[index];
            for (const int input : node.inputs) {
                const TensorSpec& tensor = graph_.tensors[input];
                if (tensor.constant || tensor.is_runtime_scalar)
                    values[input] = box(input, tensor.type, false);
                if (values.contains(input)) edge(values[input], producers[node.output]);
            }
        }
    }

    std::string text() const {
        return fmt::format("digraph hipfuse {{\n  label=\"{}\";\n  labeljust=l;\n{}{}{}}}\n",
                           escape(graph_.name), boxes_, frames_, edges_);
    }

private:
    /// Returns the id of the node that computes each tensor.
    std::map<int, std::string> draw_frame(std::size_t number, const KernelReport& report) {
        std::map<int, std::string> producers;
        frames_ += fmt::format("  subgraph cluster_{0} {{\n    label=\"kernel {0}: {1}{2}\";\n", number,
                               escape(report.kind), report.cut.empty() ? "" : "\\n" + escape(report.cut));
        for (const int index : report.nodes) {
            const NodeSpec& node = graph_.nodes[index];
            const std::string& id = producers[node.output] = fmt::format("k{}_n{}", number, index);
            frames_ +=
                fmt::format("    {} [label=\"{}\\n{}\"];\n", id, operation_name(node), escape(node.name));
        }
        frames_ += "  }\n";
        return producers;
    }

    std::string box(int index, DataType type, bool in_workspace) {
        std::string id = fmt::format("{}{}", in_workspace ? 'w' : 't', index);
        if (drawn_.insert(id).second) {
            const TensorSpec& tensor = graph_.tensors[index];
            boxes_ += fmt::format("  {} [shape=box, style={}, label=\"{}\\n{} {}\"];\n", id,
                                  in_workspace ? "dashed" : "solid", escape(tensor.name),
                                  find_type(type)->name, describe(tensor.dims));
        }
        return id;
    }

    void edge(const std::string& from, const std::string& to) {
        edges_ += fmt::format("  {} -> {};\n", from, to);
    }

    const GraphSpec& graph_;
    std::set<std::string> drawn_;
    std::string boxes_;
    std::string frames_;
    std::string edges_;
};

}  // namespace

std::string explanation_dot(const CompiledGraph& compiled) {
    Drawing drawing(compiled.graph);
    const std::vector<ProgramKernel>& kernels = compiled.program.kernels;
    for (std::size_t i = 0; i < kernels.size(); ++i) drawing.add_kernel(i, kernels[i].report);
    return drawing.text();
}

}  // namespace hipfuse::cli
