#pragma once

#include <fmt/core.h>

#include <hipfuse/error.hpp>
#include <stdexcept>
#include <string>
#include <utility>

namespace hipfuse {

/// How internal code reports a fault. The public API turns it into an Error.
class Failure : public std::runtime_error {
public:
    Failure(ErrorCode code, const std::string& message, ErrorCause cause = ErrorCause::OTHER)
        : std::runtime_error(message), code_(code), cause_(cause) {}
    ErrorCode code() const { return code_; }
    ErrorCause cause() const { return cause_; }

private:
    ErrorCode code_;
    ErrorCause cause_;
};

template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... args) {
    throw Failure(code, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace hipfuse
