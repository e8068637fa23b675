#pragma once

#include <cstdint>
#include <hipfuse/enums.hpp>
#include <string>
#include <utility>
#include <vector>

// What the compiler hands to the runtime and the commands: plain data, with no device behind it.
namespace hipfuse {

/// The most bytes of arguments that any kernel takes.
inline constexpr int max_argument_bytes = 4096;

/// A kernel parameter's place in the packed argument buffer. Each is naturally aligned.
struct ParameterSlot {
    int offset = 0;
    int size = 0;
    bool is_pointer = false;
    bool continues = false;  // it is a later field of one parameter, a table
};

/// On a GPU `entry` is a kernel with one parameter per slot. On a CPU it is
/// `extern "C" void entry(const void* packed_arguments, int64_t first_group, int64_t end_group)`.
struct KernelSource {
    std::string text;  // includes no headers
    std::string entry;
    std::vector<ParameterSlot> parameters;
    int argument_bytes = 0;
};

/// A one-dimensional launch.
struct LaunchShape {
    std::int64_t groups = 1;
    int lanes = 1;          // per group
    int cluster = 1;        // groups per cluster, which the source declares; divides `groups`
    bool early = false;     // the kernel itself waits for its predecessor before it touches memory
    std::int64_t work = 0;  // rough count of scalar operations, which tells a CPU whether threads will pay
};

/// One of several kernels that share a launch, and how to launch it alone.
struct Part {
    int body = 0;
    std::int64_t first_group = 0;  // among those of its body
    std::int64_t groups = 0;
};

/// The weave of a body that takes every group.
inline constexpr std::uint64_t whole_weave = std::uint64_t{1} << 32;

/// Whether an output may be exactly one of the inputs that its kernel reads.
enum class InPlace : std::uint8_t {
    never,
    in_passes,  // if the kernel is launched once for each bit of its store mask, in order
    always,
};

/// Where the value of a parameter comes from.
struct Argument {
    enum class Kind : std::uint8_t {
        tensor,     // the pointer of GraphSpec::tensors[tensor] plus `value` bytes, which may be negative
        workspace,  // the workspace pointer plus `value` bytes
        constant,   // the low bytes of `value`
        runtime_scalar,  // the host bytes of tensors[tensor], extended with zeros
        first_group,     // where this launch starts, when the groups exceed one launch's limit; else 0
        store_mask,      // a bit for each shape of outputs to write; `value` has them all
        weave,           // the share, of whole_weave, that the next body takes of the groups that are left
        status,          // the address of a 32-bit word that gets a fault's code, and is otherwise untouched
        fault_code,      // not 0; `value` is 1 more than the place of the node that it stands for
    };
    Kind kind = Kind::constant;
    int tensor = -1;
    std::uint64_t value = 0;
    bool is_written = false;
    InPlace in_place = InPlace::never;
    std::vector<int> read_elsewhere;  // inputs that it cannot replace, since a view moves their elements
    int copies = -1;                  // the input that it gets a plain copy of, which is needless in place
    int part = 0;
};

/// A kernel as `explain` shows it.
struct KernelReport {
    struct Axis {
        std::int64_t extent = 1;
        bool is_reduced = false;
    };
    struct Operand {
        int tensor = -1;  // index into GraphSpec::tensors; for partial results, the reduction's output
        bool in_workspace = false;
        bool is_written = false;
        std::vector<std::int64_t> strides;  // one per axis
        std::string access;                 // like "vector", "splat", "strided" or "staged"
        int access_bytes = 0;               // of its widest load or store
        DataType type = DataType::FLOAT;    // in memory; partial results can be wider than their tensor
    };
    std::vector<int> nodes;  // indices into GraphSpec::nodes
    std::vector<Axis> axes;  // after reordering and coalescing, outermost first
    std::vector<Operand> operands;
    std::string kind;      // like "pointwise", "transpose", "row" or "column"
    std::string schedule;  // the factors, in one line
    std::string cut;       // why this is not part of an earlier kernel; empty for the first
    int index_bits = 32;
    int elements_per_lane = 1;  // in one pass through the kernel's text
    int shared_bytes = 0;
    std::int64_t bytes_read = 0;
    std::int64_t bytes_written = 0;
    std::vector<KernelReport> parts;  // of a shared launch, which has no axes and has all their operands
};

struct ProgramKernel {
    KernelSource source;
    std::vector<Argument> arguments;  // one per parameter
    LaunchShape launch;
    KernelReport report;
    std::vector<Part> parts;  // none unless it is shared
};

struct Program {
    std::vector<ProgramKernel> kernels;  // in launch order
    std::int64_t workspace_bytes = 0;
};

struct CompileOptions {
    bool fuse = true;  // false runs one node at a time, through the workspace
};

}  // namespace hipfuse
