#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "codegen/base/types.hpp"
#include "src/backend/backend.hpp"

// Runs expressions of the prelude on columns of numbers, with none of the compiler in between.
namespace hipfuse::testing {

/// The bits of each element.
using Column = std::vector<std::uint64_t>;

/// C++ over the operands x0, x1 and so on, which are all in one kind of register.
struct Expression {
    std::string text;
    Register operands;
    Register result;
    std::string header;
};

/// One way to compile the prelude.
struct Flavour {
    std::string name;
    std::string device;
    int pack = 1;
    std::vector<std::string> hidden_features;  // macros to undefine, which selects other machines' branches
};

/// Scalars, this CPU's two widths of pack, plain SSE2, and no x86 at all.
std::vector<Flavour> cpu_flavours();

/// The default device's. Skips the run if that is not a GPU.
std::vector<Flavour> gpu_flavours();

/// A kernel that evaluates any one of the expressions, with only the headers that they name.
KernelSource probe_source(const std::vector<Expression>& expressions, const Flavour& flavour);

class Probe {
public:
    Probe(std::vector<Expression> expressions, Flavour flavour);

    const Flavour& flavour() const { return flavour_; }
    /// The operands have one length.
    Column evaluate(std::size_t expression, const std::vector<Column>& operands) const;

private:
    std::vector<Expression> expressions_;
    Flavour flavour_;
    std::shared_ptr<Device> device_;
    std::unique_ptr<Function> function_;
};

std::vector<Probe> make_probes(const std::vector<Expression>& expressions,
                               const std::vector<Flavour>& flavours);

}  // namespace hipfuse::testing
