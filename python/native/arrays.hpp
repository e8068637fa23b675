#pragma once

#include <array>

#include "codegen/graph/limits.hpp"
#include "python/native/bindings.hpp"

namespace hipfuse::python {

/// Where an array's elements are. Device kinds have DLPack's numbers, and strides count elements. A complex
/// array is one of its parts, with a last axis of 2.
struct ArrayView {  // NOLINT(*-member-init): each call makes several, and uses little of them
    char* data = nullptr;
    int device_kind = 0;
    int device_index = 0;
    DataType type = DataType::NOT_SET;
    bool is_complex = false;
    std::size_t rank = 0;
    std::array<std::int64_t, max_rank> dims;
    std::array<std::int64_t, max_rank> strides;  // 0 on an axis of length 1

    /// Adds all but the address.
    void append_to(Dims& key) const;
    TensorLayout layout() const {
        return {{dims.begin(), dims.begin() + rank}, {strides.begin(), strides.begin() + rank}};
    }
};

struct ExchangeTable;

/// Reads the arrays of one library.
class ArrayReader {
public:
    /// `describe(array)` gives (address, device kind, device index, DType, dims, strides, units of stride in
    /// an element), or raises. `direct` is faster: NumPy's array class, a `__dlpack_c_exchange_api__`, or
    /// None.
    ArrayReader(nb::object describe, nb::handle direct);

    /// False if no kernel could take the array.
    bool read(nb::handle array, ArrayView& view);
    /// Of an array that the library has just made.
    void* address(nb::handle array);

private:
    struct KnownType {
        nb::object descriptor;
        DataType type;
        bool is_complex;
    };

    bool read_numpy(nb::handle array, ArrayView& view) const;
    bool read_exchanged(nb::handle array, ArrayView& view) const;
    bool read_described(nb::handle array, ArrayView& view);

    nb::object describe_;
    bool is_numpy_;
    const ExchangeTable* exchange_ = nullptr;
    std::vector<KnownType> numpy_types_;
};

}  // namespace hipfuse::python
