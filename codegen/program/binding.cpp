#include "codegen/program/binding.hpp"

namespace hipfuse {

BoundKernel bind_kernel(const Kernel& kernel, const Target& target, Layouts& layouts,
                        std::int64_t most_partials) {
    BoundKernel bound{bind_geometry(kernel, layouts)};
    const Problem problem{bound.geometry, traits_of(kernel), target};
    Schedule schedule = choose_schedule(problem);
    limit_partials(bound.geometry, schedule, most_partials);
    take_turns(problem, schedule, layouts.last_ran_forward);
    bound.instance = instantiate(kernel, problem, schedule);
    bound.parameters = parameters_of(kernel, bound.instance.variant);
    if (kernel.partials >= 0) layouts.partials[kernel.partials] = bound.instance.partials;
    return bound;
}

}  // namespace hipfuse
