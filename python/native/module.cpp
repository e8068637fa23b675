#include "codegen/base/failure.hpp"
#include "codegen/base/modes.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/limits.hpp"
#include "python/native/bindings.hpp"
#include "src/backend/cpu/cpu.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse::python {
namespace {

/// ValueError for a fault of the caller's, and RuntimeError for one of the device or the compiler.
void translate(const std::exception_ptr& thrown, void* /*payload*/) {
    try {
        std::rethrow_exception(thrown);
    } catch (const Failure& failure) {
        const bool is_callers =
            failure.code() == ErrorCode::INVALID_VALUE || failure.code() == ErrorCode::GRAPH_NOT_SUPPORTED;
        PyErr_Format(failure.cause() == ErrorCause::INDEX_OUT_OF_RANGE ? PyExc_IndexError
                     : is_callers                                      ? PyExc_ValueError
                                                                       : PyExc_RuntimeError,
                     "%s", failure.what());
    }
}

void bind_tables(nb::module_& module) {
    module.attr("MAX_RANK") = max_rank;
    module.def("types", [] {
        nb::list rows;
        for (const TypeInfo& row : data_types()) {
            if (row.bytes == 0) continue;
            rows.append(nb::make_tuple(row.array_name, row.bytes, static_cast<int>(row.kind),
                                       static_cast<int>(row.type), static_cast<int>(widest_type(row.held_in)),
                                       row.digits, row.largest));
        }
        return rows;
    });
    module.def("pointwise_modes", [] {
        nb::dict rows;
        for (const ModeInfo& row : pointwise_modes())
            rows[nb::cast(row.name)] = nb::make_tuple(static_cast<int>(row.mode), row.is_predicate);
        return rows;
    });
    module.def("reduction_modes", [] {
        nb::dict rows;
        for (const ReductionInfo& row : reduction_modes())
            rows[nb::cast(row.name)] = static_cast<int>(row.mode);
        return rows;
    });
}

nb::dict cache_counts() {
    const KernelCounts counts = process_kernel_store().counts();
    nb::dict named;
    named["memory_hits"] = counts.memory_hits;
    named["disk_hits"] = counts.disk_hits;
    named["misses"] = counts.misses;
    named["compiles"] = counts.compiles;
    return named;
}

}  // namespace
}  // namespace hipfuse::python

NB_MODULE(_native, module) {  // NOLINT: the macro is nanobind's
    using namespace hipfuse::python;
    nb::set_leak_warnings(false);  // decorated functions live as long as their modules
    nb::register_exception_translator(translate);
    module.attr("__version__") = HIPFUSE_VERSION;
    module.def("cache_counts", cache_counts,
               "The kernel cache's memory_hits, disk_hits, misses and compiles since the process started.");
    module.def("openmp_stream", [](const std::string& library) {
        return std::bit_cast<std::uintptr_t>(hipfuse::cpu::openmp_stream(library));
    });
    bind_tables(module);
    bind_builder(module);
    bind_routine(module);
    bind_scripts(module);
    bind_arrays(module);
    bind_call_table(module);
    bind_call_maker(module);
    bind_xla(module);
}
