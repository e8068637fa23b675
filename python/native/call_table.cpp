// Finds the Call for a function's arguments, and runs it.
#include <algorithm>

#include "python/native/call.hpp"

namespace hipfuse::python {
namespace {

constexpr std::size_t most_calls = 256;

/// The Calls of one function, the last used first. The GIL guards it, and any step of a Call may let go of
/// that.
class CallTable {
public:
    /// Gives NotImplemented if no trace serves. Layouts stay with the Call that first ran them, and so keep
    /// their bits.
    nb::object run(nb::handle args, nb::handle kwargs, nb::handle out) {
        std::vector<std::shared_ptr<Call>> flexible;
        for (std::size_t id = 0; id < calls_.size();
             ++id) {  // NOLINT(modernize-loop-convert): it may change meanwhile
            std::shared_ptr<Call> call = calls_[id];
            auto outcome = call->run(args, kwargs, out, false);
            if (auto* result = std::get_if<nb::object>(&outcome)) return used(call, std::move(*result));
            if (std::get<Call::Miss>(outcome) == Call::Miss::new_layouts) flexible.push_back(std::move(call));
        }
        for (const std::shared_ptr<Call>& call : flexible) {
            auto outcome = call->run(args, kwargs, out, true);
            if (auto* result = std::get_if<nb::object>(&outcome)) return used(call, std::move(*result));
        }
        return nb::not_implemented();
    }

    /// Runs a new Call, and keeps it.
    nb::object run_first(NewCall& made, nb::handle args, nb::handle kwargs, nb::handle out) {
        const std::shared_ptr<Call> call = std::move(made.call);
        auto outcome = call->run(args, kwargs, out, true);
        if (std::holds_alternative<Call::Miss>(outcome)) return nb::not_implemented();
        calls_.insert(calls_.begin(), call);
        if (calls_.size() > most_calls) {
            const std::shared_ptr<Call> oldest = std::move(calls_.back());  // freeing it may run Python
            calls_.pop_back();
        }
        return std::get<nb::object>(std::move(outcome));
    }

    std::size_t size() const { return calls_.size(); }

    // A script holds the function's globals, which may hold the function.
    static int traverse(PyObject* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        if (!nb::inst_ready(self)) return 0;
        for (const std::shared_ptr<Call>& call : nb::inst_ptr<CallTable>(self)->calls_) {
            if (const int status = call->traverse(visit, arg); status != 0) return status;
        }
        return 0;
    }
    static int clear(PyObject* self) {
        std::exchange(nb::inst_ptr<CallTable>(self)->calls_, {});
        return 0;
    }

private:
    nb::object used(const std::shared_ptr<Call>& call, nb::object result) {
        const auto place = std::ranges::find(calls_, call);
        if (place != calls_.end()) std::rotate(calls_.begin(), place, place + 1);
        return result;
    }

    std::vector<std::shared_ptr<Call>> calls_;
};

}  // namespace

void bind_call_table(nb::module_& module) {
    using nb::arg;
    static const std::array slots{PyType_Slot{Py_tp_traverse, reinterpret_cast<void*>(CallTable::traverse)},
                                  PyType_Slot{Py_tp_clear, reinterpret_cast<void*>(CallTable::clear)},
                                  PyType_Slot{}};
    const nb::class_<NewCall> opaque(module, "Call");
    nb::class_<CallTable>(module, "CallTable", nb::type_slots(slots.data()))
        .def(nb::init<>())
        .def("__len__", &CallTable::size)
        .def("run", &CallTable::run, arg(), arg(), arg().none())
        .def("run_first", &CallTable::run_first, arg(), arg(), arg(), arg().none());
}

}  // namespace hipfuse::python
