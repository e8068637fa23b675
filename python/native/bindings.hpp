#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "codegen/graph/builder.hpp"

namespace hipfuse::python {

namespace nb = nanobind;

/// An extent that is no constant. Python sees the others as ints.
struct Formula {
    Extent extent;
};

void bind_builder(nb::module_& module);
void bind_gradients(nb::class_<Builder>& builder);
void bind_xla(nb::module_& module);
void bind_routine(nb::module_& module);
void bind_scripts(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_call_maker(nb::module_& module);
void bind_call_table(nb::module_& module);

}  // namespace hipfuse::python

namespace nanobind::detail {

template <>
struct type_caster<hipfuse::Extent> {
    NB_TYPE_CASTER(hipfuse::Extent, const_name("Extent | int"))

    bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
        std::int64_t number = 0;
        if (isinstance<hipfuse::python::Formula>(source)) {
            value = inst_ptr<hipfuse::python::Formula>(source)->extent;
            return true;
        }
        if (!try_cast(source, number, false)) return false;
        value = number;
        return true;
    }
    static handle from_cpp(const hipfuse::Extent& extent, rv_policy /*policy*/,
                           cleanup_list* cleanup) noexcept {
        if (extent.is_constant()) return PyLong_FromLongLong(extent.constant());
        return make_caster<hipfuse::python::Formula>::from_cpp(hipfuse::python::Formula{extent},
                                                               rv_policy::move, cleanup);
    }
};

/// One int, whose lowest bit marks a scalar.
template <>
struct type_caster<hipfuse::Builder::Value> {
    NB_TYPE_CASTER(hipfuse::Builder::Value, const_name("int"))

    bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
        int number = 0;
        if (!try_cast(source, number, false)) return false;
        value = {number / 2, number % 2 != 0};
        return true;
    }
    static handle from_cpp(hipfuse::Builder::Value own, rv_policy /*policy*/,
                           cleanup_list* /*cleanup*/) noexcept {
        return PyLong_FromLong(2L * own.tensor + (own.is_scalar ? 1 : 0));
    }
};

}  // namespace nanobind::detail
