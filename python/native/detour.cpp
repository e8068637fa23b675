#include "python/native/detour.hpp"

#include <cstring>

#include "codegen/base/types.hpp"
#include "codegen/graph/builder.hpp"
#include "codegen/kernel/size.hpp"

namespace hipfuse::python {
namespace {

constexpr std::int64_t scratch_alignment = 256;

/// Integers keep every bit.
DataType bits_type(int bytes) {
    return bytes == 8   ? DataType::INT64
           : bytes == 4 ? DataType::INT32
           : bytes == 2 ? DataType::INT16
                        : DataType::INT8;
}

}  // namespace

Detour::Detour(const Plan& plan, const std::vector<TensorLayout>& layouts, std::vector<Tensor> tensors,
               bool by_bytes)
    : tensors_(std::move(tensors)) {
    Builder builder({plan.graph().name});
    for (const auto& [position, is_written] : tensors_) {
        const TensorSpec& tensor = plan.signature()[position];
        const int bytes = size_of(tensor.type);
        const Footprint& footprint = footprints_.emplace_back(footprint_of(layouts[position], bytes));
        places_.push_back(scratch_bytes_ - footprint.begin);
        scratch_bytes_ += round_up(footprint.end - footprint.begin, scratch_alignment);
        if (!is_written) continue;
        Extents shape(layouts[position].dims.begin(), layouts[position].dims.end());
        Dims strides = layouts[position].strides;
        if (by_bytes) {
            for (std::int64_t& stride : strides) stride *= bytes;
            shape.emplace_back(bytes);
            strides.push_back(1);
        }
        const DataType type = bits_type(by_bytes ? 1 : bytes);
        builder.output(builder.input("", type, shape, strides), tensor.name, type, strides);
    }
    copies_ = std::make_unique<Plan>(builder.finish(), plan.faults().device());
}

void Detour::run(const Execution& execution, std::span<void* const> pointers, void* workspace, char* scratch,
                 Queue queue) const {
    std::vector<void*> replaced(pointers.begin(), pointers.end());
    std::vector<void*> ends;
    for (std::size_t id = 0; id < tensors_.size(); ++id) {
        char* const own = static_cast<char*>(pointers[tensors_[id].position]);
        char* const copy = scratch + places_[id];
        const Footprint& footprint = footprints_[id];
        replaced[tensors_[id].position] = copy;
        if (tensors_[id].is_written) {
            ends.insert(ends.end(), {copy, own});
        } else {
            std::memcpy(copy + footprint.begin, own + footprint.begin, footprint.end - footprint.begin);
        }
    }
    execution.run(replaced, workspace, queue);
    copies_->declared().run(ends, nullptr, queue);
}

}  // namespace hipfuse::python
