#pragma once

#include <functional>
#include <span>

#include "codegen/emit/context.hpp"

namespace hipfuse::emit {

/// The prelude's name for the way in which a plain reduction combines two values.
std::string_view combiner(const ir::Instruction& step);

/// Combines values of one lane as a balanced tree.
std::string combine_tree(Writer& writer, const ir::Instruction& step, std::vector<std::string> terms);

/// Prints the exchanges by which lanes and groups combine their totals.
class Exchanges {
public:
    explicit Exchanges(const Context& context) : context_(context) {}

    /// Replaces each total by that of all lanes along the runs. With `first_lane_only`, other lanes get
    /// noise.
    void combine(const ir::Instruction& step, RunMask runs, bool first_lane_only,
                 std::span<std::string> totals);

    /// Replaces each total by that of all lanes along the run, and gives those of the lanes before this one.
    std::vector<std::string> scan(const ir::Instruction& step, int run, const std::string& identity,
                                  std::span<std::string> totals);

    /// Prints `body`, after which shared memory may be used as it was at the start of it.
    void repeatable(const std::function<void()>& body);

    /// The same for a body that a whole group may skip.
    void optional(const std::function<void()>& body);

private:
    /// Copies values into an array, and replaces their names by those of its elements.
    std::string array_of(const ir::Instruction& step, std::span<std::string> values);
    std::string shared_region(const ir::Instruction& step, int offset) const;
    std::string next_group_region(const ir::Instruction& step);
    void combine_batch(const ir::Instruction& step, RunMask runs, bool first_lane_only,
                       std::span<std::string> totals);

    const Context& context_;
    int group_turns_ = 0;
    int cluster_turns_ = 0;
};

}  // namespace hipfuse::emit
