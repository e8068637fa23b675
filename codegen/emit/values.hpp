#pragma once

#include "codegen/emit/loads.hpp"
#include "codegen/schedule/steps.hpp"

namespace hipfuse::emit {

/// Prints a literal, a mode or a select, and gives the name of its value.
std::string print_operation(const Context& context, const ir::Instruction& own,
                            std::span<const std::string> operands);

/// Prints the body's steps, each once for every element that can tell it from another.
class Values {
public:
    Values(const Context& context, Loads& loads);

    /// The name of a step's value at an element, after printing whatever it still needs.
    std::string at(int step, const Element& element);

    /// Records the result of a reduction.
    void define(int step, const Element& element, const std::string& name);

    RunMask varies(int step) const { return varies_[step]; }
    RunMask reduced_runs(int step) const {
        return hipfuse::reduced_runs(context_.kernel, context_.variant, step);
    }
    std::vector<int> needed_by(const std::vector<int>& steps) const {
        return hipfuse::needed_by(context_.kernel, steps);
    }

private:
    std::string compute(int step, const Element& element);
    std::optional<std::string> divide_together(const Division& division, const Element& element);
    std::optional<std::string> compute_bundle(int step, const Element& element);

    const Context& context_;
    Loads& loads_;
    std::vector<RunMask> varies_;  // by step
};

}  // namespace hipfuse::emit
