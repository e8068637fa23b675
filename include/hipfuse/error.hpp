#pragma once

#include <hipfuse/enums.hpp>
#include <hipfuse/export.hpp>
#include <ostream>
#include <string>
#include <utility>

/// Returns from the enclosing function with the Error that an expression gives, if it is bad.
#define HIPFUSE_CHECK_ERROR(...)                                                                      \
    do {                                                                                              \
        if (::hipfuse::Error hipfuse_checked_error = (__VA_ARGS__); hipfuse_checked_error.is_bad()) { \
            return hipfuse_checked_error;                                                             \
        }                                                                                             \
    } while (false)

namespace hipfuse {

/// The enumerator's name.
HIPFUSE_API std::string to_string(ErrorCode code);

/// Tells apart the faults that a caller may want to handle. hipDNN's codes give them all INVALID_VALUE.
enum class ErrorCause {
    OTHER,
    OVERLAP,  // nothing was written, and the call would work if the outputs had memory of their own
    INDEX_OUT_OF_RANGE,  // of a gather or scatter; on a GPU, one of an earlier call
};

/// The outcome of a call. The library reports every fault this way.
struct Error {
    ErrorCode code = ErrorCode::OK;
    std::string err_msg;
    ErrorCause cause = ErrorCause::OTHER;

    Error() = default;
    Error(ErrorCode error_code, std::string message, ErrorCause error_cause = ErrorCause::OTHER)
        : code(error_code), err_msg(std::move(message)), cause(error_cause) {}

    bool is_good() const { return code == ErrorCode::OK; }
    bool is_bad() const { return !is_good(); }
    ErrorCode get_code() const { return code; }
    const std::string& get_message() const { return err_msg; }

    /// Only the codes are compared.
    bool operator==(const Error& other) const { return code == other.code; }
    bool operator!=(const Error& other) const { return code != other.code; }
    bool operator==(ErrorCode other) const { return code == other; }
    bool operator!=(ErrorCode other) const { return code != other; }
};

inline std::ostream& operator<<(std::ostream& stream, ErrorCode code) { return stream << to_string(code); }

inline std::ostream& operator<<(std::ostream& stream, const Error& error) {
    return stream << error.code << (error.err_msg.empty() ? "" : ": ") << error.err_msg;
}

}  // namespace hipfuse
