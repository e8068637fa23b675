#pragma once

#include "codegen/emit/values.hpp"

namespace hipfuse::emit {

/// Declares the array for the variant's stash, if it has one, and fills and reads it.
class StashPrinter {
public:
    StashPrinter(const Context& context, Values& values);

    /// Both are called for each tile of each sweep.
    void save(int sweep);
    void restore(int sweep);

private:
    std::string slot(const Element& element);

    const Context& context_;
    Values& values_;
    Stash stash_;
    std::string array_;
};

}  // namespace hipfuse::emit
