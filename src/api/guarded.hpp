#pragma once

#include <hipfuse/error.hpp>
#include <new>

#include "codegen/base/failure.hpp"

namespace hipfuse {

/// Runs internal code at the library's boundary, where an exception becomes an Error.
template <class Action>
Error guarded(Action&& action) {
    try {
        action();
        return {};
    } catch (const Failure& failure) {
        return {failure.code(), failure.what(), failure.cause()};
    } catch (const std::bad_alloc&) {
        return {ErrorCode::HIPDNN_BACKEND_ERROR, "out of memory"};
    } catch (const std::exception& exception) {
        return {ErrorCode::HIPDNN_BACKEND_ERROR, exception.what()};
    }
}

}  // namespace hipfuse
