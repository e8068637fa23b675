#pragma once

#include <fmt/format.h>

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace hipfuse::emit {

/// The name of a bool in the source, or one of the two literals.
using Condition = std::string;
inline constexpr std::string_view always = "true";
inline constexpr std::string_view never = "false";

/// Collects the statements of a kernel. An expression that is already in scope gets its earlier name, which
/// is how operands share index math and elements share values.
class Writer {
public:
    template <class... Args>
    std::string let(fmt::format_string<Args...> format, Args&&... args) {
        return name_expression(fmt::format(format, std::forward<Args>(args)...));
    }
    template <class... Args>
    void line(fmt::format_string<Args...> format, Args&&... args) {
        append(fmt::format(format, std::forward<Args>(args)...));
    }

    /// A line, unless the same one is already in scope.
    template <class... Args>
    void once(fmt::format_string<Args...> format, Args&&... args) {
        std::string statement = fmt::format(format, std::forward<Args>(args)...);
        if (!recall(statement)) append(statement);
        remember(std::move(statement), {});
    }

    /// A name of its own, for a value that may change or that depends on when it is read.
    std::string variable(std::string_view initial);
    std::string new_name();

    Condition both(const Condition& a, const Condition& b);

    void open(std::string_view header);
    void close();
    bool is_nested() const { return !scopes_.empty(); }

    /// A memo that forgets what leaves scope.
    void remember(std::string key, const std::string& name);
    std::optional<std::string> recall(const std::string& key) const;

    void require(std::string_view header) { headers_.emplace(header); }
    const std::set<std::string>& headers() const { return headers_; }
    const std::string& text() const { return text_; }

private:
    std::string name_expression(std::string expression);
    void append(std::string_view statement);

    std::string text_;
    std::unordered_map<std::string, std::string> known_;
    std::vector<std::vector<std::string>> scopes_;  // the keys that each open block added
    std::set<std::string> headers_;
    int names_ = 0;
};

}  // namespace hipfuse::emit
