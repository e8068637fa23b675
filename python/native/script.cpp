#include "python/native/script.hpp"

#include <algorithm>
#include <bit>

#include "python/native/interpreter.hpp"

namespace hipfuse::python {
namespace {

using Action = Script::Action;

bool have_same_bits(double a, double b) {
    return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

/// Of one type and equal, item for item. 0.0 is not -0.0, and a NaN is itself.
bool is_same_value(PyObject* a, PyObject* b) {
    if (a == b) return true;
    if (Py_TYPE(a) != Py_TYPE(b)) return false;
    if (PyComplex_Check(a)) {
        return have_same_bits(PyComplex_RealAsDouble(a), PyComplex_RealAsDouble(b)) &&
               have_same_bits(PyComplex_ImagAsDouble(a), PyComplex_ImagAsDouble(b));
    }
    if (PyFloat_Check(a)) return have_same_bits(PyFloat_AS_DOUBLE(a), PyFloat_AS_DOUBLE(b));
    if (PyTuple_Check(a) || PyList_Check(a)) {
        for (Py_ssize_t id = 0; id < Py_SIZE(a) && id < Py_SIZE(b); ++id) {
            if (!is_same_value(PySequence_Fast_GET_ITEM(a, id), PySequence_Fast_GET_ITEM(b, id)))
                return false;
        }
        return Py_SIZE(a) == Py_SIZE(b);
    }
    // NumPy's narrow floats are no floats, but show their bytes.
    if (PyObject_CheckBuffer(a) != 0 && PyNumber_Check(a) != 0) {
        PyObject* const first = PyBytes_FromObject(a);
        PyObject* const second = PyBytes_FromObject(b);
        const bool is_same =
            first != nullptr && second != nullptr && PyObject_RichCompareBool(first, second, Py_EQ) == 1;
        Py_XDECREF(first);
        Py_XDECREF(second);
        return is_same;
    }
    return PyObject_RichCompareBool(a, b, Py_EQ) == 1;
}

bool holds(Action action, PyObject* value, PyObject* expected) {
    switch (action) {
        case Action::require_is: return value == expected;
        case Action::require_type: return reinterpret_cast<PyObject*>(Py_TYPE(value)) == expected;
        case Action::require_length: return PyObject_Length(value) == PyLong_AsSsize_t(expected);
        default: return is_same_value(value, expected);
    }
}

PyObject* tuple_of(const Script& script, Script::Registers held, std::span<const int> operands) {
    PyObject* const tuple = PyTuple_New(std::ssize(operands));
    for (Py_ssize_t id = 0; tuple != nullptr && id < std::ssize(operands); ++id)
        PyTuple_SET_ITEM(tuple, id, Py_NewRef(script.value(held, operands[id])));
    return tuple;
}

PyObject* call_with(const Script& script, Script::Registers held, std::span<const int> operands) {
    PyObject* const function = script.value(held, operands[0]);
    std::array<PyObject*, 8> few{};
    if (operands.size() <= few.size()) {
        for (std::size_t id = 1; id < operands.size(); ++id) few[id] = script.value(held, operands[id]);
        return PyObject_Vectorcall(function, &few[1], (operands.size() - 1) | PY_VECTORCALL_ARGUMENTS_OFFSET,
                                   nullptr);
    }
    PyObject* const arguments = tuple_of(script, held, operands.subspan(1));
    PyObject* const result = arguments == nullptr ? nullptr : PyObject_Call(function, arguments, nullptr);
    Py_XDECREF(arguments);
    return result;
}

bool take(const Script& script, const Script::Step& step, Script::Registers held,
          std::span<const std::int64_t> symbols) {
    const auto operand = [&](std::size_t id) { return script.value(held, step.operands[id]); };
    PyObject* made = nullptr;
    switch (step.action) {
        case Action::attribute: made = PyObject_GetAttr(operand(0), operand(1)); break;
        case Action::item: made = PyObject_GetItem(operand(0), operand(1)); break;
        case Action::tuple: made = tuple_of(script, held, step.operands); break;
        case Action::call: made = call_with(script, held, step.operands); break;
        case Action::extent:
            made = PyLong_FromLongLong(script.extents[PyLong_AsSsize_t(operand(0))].at(symbols));
            break;
        default: return holds(step.action, operand(0), operand(1));
    }
    held[step.result] = nb::steal(made);
    return made != nullptr;
}

}  // namespace

bool Script::run(Stage stage, Registers held, std::span<const std::int64_t> symbols) const {
    const bool has_passed = parked_at_exit([&] {
        return std::ranges::all_of(stages[stage],
                                   [&](const Step& step) { return take(*this, step, held, symbols); });
    });
    if (has_passed || PyErr_Occurred() == nullptr) return has_passed;
    if (stage >= accepted || PyErr_ExceptionMatches(PyExc_Exception) == 0) nb::raise_python_error();
    PyErr_Clear();
    return false;
}

void bind_scripts(nb::module_& module) {
    nb::enum_<Action>(module, "Action")
        .value("attribute", Action::attribute)
        .value("item", Action::item)
        .value("tuple", Action::tuple)
        .value("call", Action::call)
        .value("extent", Action::extent)
        .value("require_is", Action::require_is)
        .value("require_value", Action::require_value)
        .value("require_type", Action::require_type)
        .value("require_length", Action::require_length);
    nb::class_<Script>(module, "Script")
        .def("__init__",
             [](Script* own, const nb::list& constants, Extents extents, int registers) {
                 new (own) Script{{}, std::move(extents), registers};
                 for (const nb::handle constant : constants) own->constants.push_back(nb::borrow(constant));
             })
        .def("add", [](Script& own, int stage, Action action, int result, std::vector<int> operands) {
            own.stages.at(stage).push_back({action, result, std::move(operands)});
        });
}

}  // namespace hipfuse::python
