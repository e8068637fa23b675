#include "src/runtime/execution.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"

namespace hipfuse {

void Execution::add(std::shared_ptr<const Function> function, const KernelSource& source,
                    const std::vector<Argument>& arguments, const LaunchShape& shape,
                    std::span<const Part> parts, std::span<const TensorLayout> layouts) {
    launches_.emplace_back(std::move(function), source.parameters, arguments, shape, parts, signature_,
                           own_faults_.device()->target());
    rules_.add_launch(arguments, layouts);
}

bool Execution::needs_status() const { return std::ranges::any_of(launches_, &Launch::needs_status); }

bool Execution::runs_once_on(std::span<void* const> pointers, const void* workspace) const {
    try {
        const Ordering ordering = rules_.check(pointers, workspace);
        return !ordering.in_passes && ordering.last_by_parts < 0;
    } catch (const Failure&) {
        return false;
    }
}

void Execution::run(std::span<void* const> pointers, void* workspace, Queue queue) const {
    FaultWatch& faults = queue.faults != nullptr ? *queue.faults : own_faults_;
    faults.collect();
    const Ordering ordering = rules_.check(pointers, workspace);
    std::uint32_t code = 0;
    for (const Launch& launch : launches_) {
        void* const status = launch.needs_status() && !faults.device()->is_host() ? faults.status() : &code;
        launch.run(pointers, workspace, status, queue.stream, ordering.in_passes,
                   ordering.is_by_parts(static_cast<int>(&launch - launches_.data())));
    }
    if (code != 0) raise_fault(code);
}

}  // namespace hipfuse
