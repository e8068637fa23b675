#pragma once

#include <vector>

#include "codegen/ir/graph.hpp"

namespace hipfuse {

/// One launch's work, apart from any layout or schedule.
///
/// The body runs at every point of `domain`. A `reduce` in it covers the row axes, and its result serves the
/// whole row; the reductions part the body into sweeps over the row. A store of a `partial` covers whatever
/// one group has seen, and a later kernel finishes it. A kernel with a `scan` has one row axis, and no other
/// kind of reduction.
struct Kernel {
    struct Operand {
        int buffer = -1;  // a tensor, or from the number of tensors on, in the workspace; -1 for an index
        DataType type = DataType::FLOAT;
        ir::AxisMask axes = 0;  // that it is addressed by
        bool is_written = false;
        bool is_partial = false;
        Extent spill_elements;  // of the whole buffer, if it is a spill
        ir::Window window;      // empty if the buffer's axes are the kernel's
        Extents index_extents;
        std::vector<int> indices;  // the steps that the window's index terms stand for
        int shares = -1;           // an earlier load with the same window, whose pointer it uses
        int copies = -1;           // the input whose elements it gets unchanged, to serve as a scatter's base
        bool is_status = false;    // gets the code of a fault, wherever that is not 0
        PointwiseMode combines = PointwiseMode::NOT_SET;  // a scatter's value with what memory holds
    };
    /// `source` takes the place of a buffer or an axis. The slot of a scalar is the kernel's own.
    struct Step : ir::Instruction {
        ir::AxisMask axes = 0;  // that it may vary over
        int sweep = 0;          // the first in which it is known
        int source = -1;        // of a load or an index: its place among the kernel's operands
    };
    struct Store {
        int operand = 0;
        int step = 0;
    };

    ir::Shape domain;
    ir::AxisMask row_axes = 0;
    ir::AxisMask split_axes = 0;  // the other axes that partial results reduce
    int partials = -1;            // names the number of partial results per output
    bool is_batch_invariant = false;
    std::vector<Operand> operands;
    std::vector<Step> body;
    std::vector<Store> stores;
    std::vector<ir::Scalar> scalars;
};

/// Whether two kernels differ only in their buffers, shapes and scalar values.
bool have_one_body(const Kernel& a, const Kernel& b);

/// The steps that these need, themselves included, in order. It does not look past a reduction.
std::vector<int> needed_by(const Kernel& kernel, const std::vector<int>& steps);

/// The steps whose values a sweep reduces or stores, in a kernel of so many sweeps.
std::vector<int> roots_of_sweep(const Kernel& kernel, int sweep, int sweeps);

/// What a schedule needs to know of a body.
struct BodyTraits {
    int cost = 0;         // instructions per element
    int fixed_cost = 0;   // of the steps that are the same for all elements, which a lane does once
    int steady_cost = 0;  // of the steps before any reduction that vary, but only along the kept axes
    int costliest_step = 0;
    int sweeps = 1;             // over the row
    int rounds = 0;             // of reductions, each at the end of a sweep
    int kept_words = 0;         // registers per element that carry the row from one sweep to the next
    int accumulator_words = 0;  // registers per output of all reductions together
    int most_fields = 1;        // in the total of any one reduction
    bool scans = false;
    Extent board_words;            // of its smallest board
    bool has_wide_values = false;  // any of 64 bits
    bool is_batch_invariant = false;
};

BodyTraits traits_of(const Kernel& kernel);

}  // namespace hipfuse
