#pragma once

#include "codegen/emit/context.hpp"
#include "codegen/ir/reducers.hpp"

namespace hipfuse::emit {

/// The names of a total's fields.
using FieldNames = std::vector<std::string>;

/// Prints how the totals of a reduction with several fields merge.
class MergePrinter {
public:
    MergePrinter(const Context& context, const Kernel::Step& leader);

    FieldNames empty() const;

    /// Replaces values by their combinations across lanes. The flag is set in the last round.
    using Across = std::function<void(const ir::Instruction&, bool, std::span<std::string>)>;

    /// Merges each set of totals into one. The sets go through the rounds together, and so share exchanges.
    std::vector<FieldNames> merge(const std::vector<std::vector<FieldNames>>& sets,
                                  const Across& across = {}) const;

private:
    using Names = std::vector<std::vector<std::vector<std::string>>>;  // by set, by total, then by step

    std::size_t print_round(std::size_t first, Names& names, const Across& across) const;

    const Context& context_;
    ir::Merge merge_;
};

}  // namespace hipfuse::emit
