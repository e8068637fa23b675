#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "codegen/graph/graph_spec.hpp"
#include "src/reference/number.hpp"

namespace hipfuse::reference {

/// A tensor in host memory, with any strides. It owns the bytes from its lowest element to its highest.
class HostTensor {
public:
    HostTensor() = default;
    /// Both start as zeros.
    HostTensor(DataType type, Dims dims, Dims strides);
    explicit HostTensor(const TensorSpec& spec) : HostTensor(spec.type, spec.dims, spec.strides) {}

    DataType type() const { return type_; }
    const Dims& dims() const { return dims_; }
    const Dims& strides() const { return strides_; }

    std::span<std::byte> bytes() { return bytes_; }
    std::span<const std::byte> bytes() const { return bytes_; }
    /// Where element 0 lies in bytes(). Negative strides put it past the start.
    std::size_t origin() const { return origin_; }
    /// The pointer that `execute` takes.
    void* data() { return bytes_.data() + origin_; }

    /// An element's distance from element 0, in elements. `index` counts in row-major order.
    std::int64_t offset_of(std::int64_t index) const;
    std::uint64_t bits_at(std::int64_t offset) const;
    void set_bits_at(std::int64_t offset, std::uint64_t bits);

    Real get(std::int64_t index) const { return decode(type_, bits_at(offset_of(index))); }
    void set(std::int64_t index, Real value) { set_bits_at(offset_of(index), encode(type_, value)); }

    /// For a scatter's target: remembers what it holds now as what it held before any run. Later calls do
    /// nothing, and copies of the tensor remember the same.
    void keep_initial();
    /// Fails if nothing was kept.
    const HostTensor& initial() const;

private:
    std::shared_ptr<const HostTensor> initial_;
    DataType type_ = DataType::NOT_SET;
    Dims dims_;
    Dims strides_;
    std::vector<std::byte> bytes_;
    std::size_t origin_ = 0;
    int element_bytes_ = 0;
};

/// One for each of GraphSpec::tensors. Only inputs, run-time scalars and outputs have memory.
using HostTensors = std::vector<HostTensor>;

/// Zeroed memory for a graph's inputs, run-time scalars and outputs.
HostTensors allocate_tensors(const GraphSpec& graph);

/// Copies between tensors of the same dims and any strides. Elements convert if the types differ, and keep
/// their bits if not. Padding is left alone.
void copy_elements(const HostTensor& from, HostTensor& to);

}  // namespace hipfuse::reference
