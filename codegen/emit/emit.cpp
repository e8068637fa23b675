#include "codegen/emit/emit.hpp"

#include <algorithm>

#include "codegen/base/types.hpp"
#include "codegen/emit/body.hpp"
#include "codegen/emit/signature.hpp"

namespace hipfuse {

using Kind = Parameter::Kind;

std::vector<Parameter> parameters_of(const Kernel& kernel, const Variant& variant) {
    std::vector<Parameter> parameters;
    for (int id = 0; id < std::ssize(kernel.operands); ++id) {
        if (kernel.operands[id].buffer >= 0 && kernel.operands[id].shares < 0)
            parameters.push_back({Kind::operand, id, 8});
    }
    for (const Kernel::Step& step : kernel.body) {
        if (step.op == ir::Op::scalar)
            parameters.push_back({Kind::scalar, step.slot, std::max(size_of(step.type), 4), step.type});
    }
    for (int id = 0; id < variant.numbers; ++id)
        parameters.push_back({Kind::number, id, variant.index_bits / 8});
    if (variant.has_first_group) parameters.push_back({Kind::first_group, 0, variant.index_bits / 8});
    if (variant.passes > 0) parameters.push_back({Kind::store_mask, 0, 4});
    std::ranges::stable_sort(parameters, std::greater{}, &Parameter::bytes);  // so that none needs padding
    return parameters;
}

KernelSource emit_kernel(const Kernel& kernel, const Variant& variant) {
    emit::Signature signature(variant.kind);
    for (const Parameter& parameter : parameters_of(kernel, variant)) {
        signature.add(emit::declare(kernel, parameter));
        signature.add_slot(parameter.bytes, parameter.kind == Kind::operand);
    }
    emit::Writer writer;
    writer.require("lanes.hpp");
    emit::print_body(kernel, variant, writer);
    return std::move(signature).finish(variant, variant.lanes, "", writer);
}

}  // namespace hipfuse
