#pragma once

#include <map>
#include <memory>

#include "python/native/arrays.hpp"
#include "python/native/detour.hpp"
#include "python/native/script.hpp"

namespace hipfuse::python {

/// One trace of a fused function, ready to run on all arguments that pass its checks. The GIL guards it.
/// A register is a place among its script's values, and a position one among its plan's pointers.
class Call {
public:
    /// An array of the caller's, which a tensor is all of or a box within.
    struct Given {
        int place = 0;
        int position = 0;
        bool is_written = false;
        std::vector<std::int64_t> steps;  // of a box, by axis
        int starts = 0;                   // its first extent among the script's
        Dims pattern;                     // what the trace assumed of the array
        // The trace's clock. Two arrays may overlap only if neither is used after the other is written.
        std::int64_t first_write = INT64_MAX;
        std::int64_t last_use = 0;
    };
    struct NewArray {
        int place = 0;
        int position = 0;
        nb::object dtype;
        int rank = 0;
        int dims = 0;  // among the script's extents, and followed by the strides
    };
    struct Scalar {
        int place = 0;
        int position = 0;
    };

    Script script;
    std::unique_ptr<Plan> plan;
    FaultWatch* faults = nullptr;
    nb::object reader;
    std::vector<Given> given;
    std::vector<NewArray> new_arrays;
    std::vector<Scalar> scalars;
    std::vector<int> integers;  // registers
    int result = 0;
    nb::object allocator;  // takes a shape, strides and a type, and gives a function that makes such an array
    nb::object byte_type;
    nb::object current_stream;
    bool synchronizes = false;
    Dims traced_key;  // the arrays' layouts in the trace

    enum class Miss : std::uint8_t { other_arguments, new_layouts };
    /// Without `takes_new_layouts` it misses on those that it has not yet run on.
    std::variant<nb::object, Miss> run(nb::handle args, nb::handle kwargs, nb::handle out,
                                       bool takes_new_layouts);
    int traverse(visitproc visit, void* arg) const;

private:
    /// What follows from the arrays' layouts and the integers.
    struct Setting {
        Dims key;
        Shapes shapes;
        std::optional<Execution> own_execution;
        std::vector<nb::object> allocators;  // of the new arrays, and then of any workspace
        Dims offsets;                        // in bytes, of each tensor within its given array
        std::vector<Footprint> footprints;   // of the given arrays, if any is written
        std::shared_ptr<const Detour> detour;
    };
    struct Frame;

    bool read_arrays(Frame& frame) const;
    std::optional<Shapes> match(const Frame& frame) const;
    std::shared_ptr<Setting> settle(const Frame& frame);
    nb::object bytes_allocator(std::int64_t bytes) const;
    bool keeps_order_of_uses(const Frame& frame, const Setting& setting) const;
    void launch(Frame& frame, Setting& setting) const;
    std::shared_ptr<const Detour> detour_for(const Frame& frame, Setting& setting, bool is_misaligned) const;

    std::map<Dims, std::shared_ptr<Setting>> settings_;
    std::shared_ptr<Setting> last_;
};

/// A Call on its way from its maker to a table.
struct NewCall {
    std::shared_ptr<Call> call;
};

/// The type, the device, and how the axes lie: their order, their directions, and which leave no gap.
Dims pattern_of(const ArrayView& view);

}  // namespace hipfuse::python
