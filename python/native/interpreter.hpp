#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include "python/native/bindings.hpp"

// An interpreter that is exiting ends each daemon thread as it next takes the lock, by unwinding its stack.
// That would abort in a destructor or in nanobind, so every call that may take the lock goes through these.
namespace hipfuse::python {

/// Runs plain calls of Python's C API. A thread that is ended there waits for the process to go.
template <class Action>
auto parked_at_exit(const Action& action) {
    try {
        return action();
    } catch (const abi::__forced_unwind&) {
        for (;;) pause();
    }
}

inline nb::object checked(PyObject* made) {
    if (made == nullptr) nb::raise_python_error();
    return nb::steal(made);
}

template <class... Arguments>
nb::object call(nb::handle function, const Arguments&... arguments) {
    const std::array<PyObject*, sizeof...(Arguments)> list{arguments.ptr()...};
    return checked(parked_at_exit(
        [&] { return PyObject_Vectorcall(function.ptr(), list.data(), list.size(), nullptr); }));
}

/// Lets other threads run while it lives.
class Unlocked {
public:
    Unlocked() = default;
    ~Unlocked() { relock(state_); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;

private:
    [[gnu::noinline]] static void relock(PyThreadState* state) {
        parked_at_exit([&] { PyEval_RestoreThread(state); });
    }

    PyThreadState* state_ = PyEval_SaveThread();
};

}  // namespace hipfuse::python
