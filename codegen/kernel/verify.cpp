#include "codegen/kernel/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "codegen/base/types.hpp"
#include "codegen/ir/verify.hpp"

namespace hipfuse {
namespace {

using Fault = std::string_view;
using ir::Op;

bool is_below(int id, std::size_t count) { return id >= 0 && static_cast<std::size_t>(id) < count; }
bool is_within(ir::AxisMask axes, ir::AxisMask others) { return (axes & ~others) == 0; }

Fault reference_fault(const Kernel& kernel, const Kernel::Step& step) {
    switch (step.op) {
        case Op::scalar: return is_below(step.slot, kernel.scalars.size()) ? "" : "names no scalar";
        case Op::scan:
        case Op::reduce: return step.reduced == kernel.row_axes ? "" : "reduces other axes than the row";
        case Op::partial:
            return is_within(step.reduced, kernel.row_axes | kernel.split_axes) && kernel.partials >= 0
                       ? ""
                       : "leaves partial results that the kernel does not count";
        case Op::load:
        case Op::index: break;
        default: return {};
    }
    if (!is_below(step.source, kernel.operands.size())) return "names no operand";
    const Kernel::Operand& source = kernel.operands[step.source];
    const bool matches = !source.is_written && (source.buffer < 0) == (step.op == Op::index) &&
                         source.axes == step.axes && register_of(source.type) == register_of(step.type);
    return matches ? "" : "does not match its operand";
}

Fault step_fault(const Kernel& kernel, int id) {
    const Kernel::Step& step = kernel.body[id];
    if (!is_within(step.axes, ir::varying_axes(kernel.domain))) return "varies outside the domain";
    std::vector<DataType> types;
    int sweep = 0;
    for (const int operand : step.operands) {
        if (!is_below(operand, id)) return "uses a step that does not come before it";
        const Kernel::Step& source = kernel.body[operand];
        if (source.op == Op::partial && step.op != Op::partial)
            return "uses partial results in their own kernel";
        if (!is_within(source.axes, step.axes | step.reduced))
            return "has an operand that varies along other axes";
        types.push_back(source.type);
        sweep = std::max(sweep, source.sweep);
    }
    if (step.sweep != sweep + (step.is_reduction() && step.op != Op::partial && !step.is_follower() ? 1 : 0))
        return "is in the wrong sweep";
    const Fault fault = ir::instruction_fault(step, types);
    return fault.empty() ? reference_fault(kernel, step) : fault;
}

Fault store_fault(const Kernel& kernel, const Kernel::Store& store) {
    if (!is_below(store.operand, kernel.operands.size()) || !is_below(store.step, kernel.body.size()))
        return "names no operand or no step";
    const Kernel::Operand& operand = kernel.operands[store.operand];
    const Kernel::Step& step = kernel.body[store.step];
    if (!operand.is_written) return "writes an operand that is only read";
    if (operand.is_partial != (step.op == Op::partial)) return "confuses partial and whole results";
    if (register_of(operand.type) != register_of(step.type)) return "lacks a conversion";
    return is_within(step.axes, operand.axes) ? "" : "writes several values to one place";
}

Fault operand_fault(const Kernel& kernel, int id) {
    const Kernel::Operand& operand = kernel.operands[id];
    if (!is_within(operand.axes, ir::varying_axes(kernel.domain))) return "is addressed outside the domain";
    if (!std::ranges::all_of(operand.indices, [&](int step) { return is_below(step, kernel.body.size()); }))
        return "has an index that is no step";
    const auto uses = std::ranges::count(kernel.body, id, &Kernel::Step::source) +
                      std::ranges::count(kernel.stores, id, &Kernel::Store::operand);
    return uses == 1 ? "" : "does not have exactly one load or store";
}

}  // namespace

std::string find_fault(const Kernel& kernel) {
    if (!is_within(kernel.row_axes | kernel.split_axes, ir::varying_axes(kernel.domain)) ||
        (kernel.row_axes & kernel.split_axes) != 0)
        return "its row and split axes do not part the domain";
    if (kernel.stores.empty()) return "it stores nothing";
    for (int id = 0; id < std::ssize(kernel.body); ++id) {
        if (const Fault fault = step_fault(kernel, id); !fault.empty())
            return fmt::format("%{} {}", id, fault);
    }
    for (std::size_t id = 0; id < kernel.stores.size(); ++id) {
        if (const Fault fault = store_fault(kernel, kernel.stores[id]); !fault.empty())
            return fmt::format("store {} {}", id, fault);
    }
    for (int id = 0; id < std::ssize(kernel.operands); ++id) {
        if (const Fault fault = operand_fault(kernel, id); !fault.empty())
            return fmt::format("p{} {}", id, fault);
    }
    return {};
}

std::string find_fault(std::span<const Kernel> kernels, int first_workspace_buffer) {
    std::set<int> written;
    for (std::size_t id = 0; id < kernels.size(); ++id) {
        if (const std::string fault = find_fault(kernels[id]); !fault.empty())
            return fmt::format("kernel {}: {}", id, fault);
        for (const Kernel::Operand& operand : kernels[id].operands) {
            if (!operand.is_written && operand.buffer >= first_workspace_buffer &&
                !written.contains(operand.buffer))
                return fmt::format("kernel {}: no kernel before it writes t{}", id, operand.buffer);
        }
        for (const Kernel::Operand& operand : kernels[id].operands) {
            if (operand.is_written) written.insert(operand.buffer);
        }
    }
    return {};
}

}  // namespace hipfuse
