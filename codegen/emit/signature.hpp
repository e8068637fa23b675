#pragma once

#include <string>
#include <vector>

#include "codegen/emit/emit.hpp"
#include "codegen/emit/writer.hpp"

namespace hipfuse::emit {

struct Declaration {
    std::string type;
    std::string name;
};

Declaration declare(const Kernel& kernel, const Parameter& parameter);

/// Collects an entry's parameters, and puts its whole text together.
class Signature {
public:
    explicit Signature(std::string_view kind) : source_{.entry = fmt::format("hipfuse_{}", kind)} {}

    void add(const Declaration& declaration);
    /// Gives the latest parameter its bytes, or a further field.
    void add_slot(int bytes, bool is_pointer);

    /// `before` comes between the prelude and the entry, and `writer` has the entry's statements.
    KernelSource finish(const Variant& variant, int lanes, std::string_view before, const Writer& writer) &&;

private:
    KernelSource source_;
    std::vector<std::string> declarations_;
    std::vector<std::string> unpacked_;
    bool has_slot_ = false;
};

}  // namespace hipfuse::emit
