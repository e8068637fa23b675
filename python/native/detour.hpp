#pragma once

#include <functional>

#include "src/runtime/footprint.hpp"
#include "src/runtime/plan.hpp"

namespace hipfuse::python {

/// Runs an execution on memory that it cannot take as it is. Some tensors are replaced by scratch copies, and
/// the outputs among them are copied to their places afterwards.
class Detour {
public:
    struct Tensor {
        int position = 0;
        bool is_written = false;
    };

    /// With `by_bytes`, the tensors may be at any address of the host.
    Detour(const Plan& plan, const std::vector<TensorLayout>& layouts, std::vector<Tensor> tensors,
           bool by_bytes);

    std::int64_t scratch_bytes() const { return scratch_bytes_; }
    void run(const Execution& execution, std::span<void* const> pointers, void* workspace, char* scratch,
             Queue queue) const;

private:
    std::vector<Tensor> tensors_;
    std::vector<Footprint> footprints_;
    Dims places_;  // of each tensor's element 0 in the scratch memory
    std::int64_t scratch_bytes_ = 0;
    std::unique_ptr<Plan> copies_;
};

}  // namespace hipfuse::python
