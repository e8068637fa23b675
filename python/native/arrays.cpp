#include "python/native/arrays.hpp"

#include <algorithm>
#include <bit>

#include "codegen/base/types.hpp"
#include "python/native/interpreter.hpp"

namespace hipfuse::python {

// The two structures have the layouts of DLPack 1.3's DLTensor and DLPackExchangeAPI. Distributions' headers
// are older than that.
struct ExchangedTensor {
    char* data;
    std::int32_t device_kind;
    std::int32_t device_index;
    std::int32_t rank;
    std::uint8_t type_code;
    std::uint8_t type_bits;
    std::uint16_t type_lanes;
    const std::int64_t* dims;
    const std::int64_t* strides;
    std::uint64_t byte_offset;
};

struct ExchangeTable {
    std::uint32_t major_version;
    std::uint32_t minor_version;
    std::array<void*, 4> unused;
    int (*borrow)(void* array, ExchangedTensor* tensor);
};

namespace {

constexpr int cpu_kind = 1;
constexpr int complex_code = 5;
constexpr std::size_t most_numpy_types = 64;

/// The start of an ndarray, which NumPy's binary interface keeps in all versions.
struct NumpyArray {
    PyObject head;
    char* data;
    int rank;
    const std::int64_t* dims;
    const std::int64_t* strides;
    PyObject* base;
    PyObject* descriptor;
};

const NumpyArray& as_numpy(nb::handle array) { return *reinterpret_cast<const NumpyArray*>(array.ptr()); }

DataType type_of(int code, int bits) {
    switch (code) {
        case 4: return DataType::BFLOAT16;
        case 10: return DataType::FP8_E4M3;
        case 11: return DataType::FP8_E4M3_FNUZ;
        case 12: return DataType::FP8_E5M2;
        case 13: return DataType::FP8_E5M2_FNUZ;
        case 6: return DataType::BOOLEAN;
        case 2:
            return bits == 32   ? DataType::FLOAT
                   : bits == 16 ? DataType::HALF
                   : bits == 64 ? DataType::DOUBLE
                                : DataType::NOT_SET;
        case complex_code: return bits >= 64 ? type_of(2, bits / 2) : DataType::NOT_SET;
        default: break;
    }
    const TypeKind kind = code == 0 ? TypeKind::signed_integer : TypeKind::unsigned_integer;
    for (const TypeInfo& row : data_types()) {
        if (code <= 1 && row.kind == kind && 8 * row.bytes == bits) return row.type;
    }
    return DataType::NOT_SET;
}

/// `unit` is a whole element's stride.
bool set_layout(ArrayView& view, std::size_t rank, const std::int64_t* dims, const std::int64_t* strides,
                std::int64_t unit) {
    const int parts = view.is_complex ? 2 : 1;
    view.rank = rank + parts - 1;
    if (view.rank > max_rank) return false;
    const int shift = std::countr_zero(static_cast<std::uint64_t>(unit));
    for (std::size_t axis = 0; axis < rank; ++axis) {
        const std::int64_t stride = dims[axis] > 1 ? strides[axis] : 0;
        if ((stride & (unit - 1)) != 0) return false;
        view.dims[axis] = dims[axis];
        view.strides[axis] = (stride >> shift) * parts;
    }
    if (view.is_complex) {
        view.dims[rank] = 2;
        view.strides[rank] = 1;
    }
    return true;
}

bool is_same_memory(ArrayReader& reader, nb::handle a, nb::handle b) {
    ArrayView first;
    ArrayView second;
    if (a.is(b)) return true;
    if (!reader.read(a, first) || !reader.read(b, second) || first.data != second.data) return false;
    std::array<Dims, 2> keys;
    first.append_to(keys[0]);
    second.append_to(keys[1]);
    return keys[0] == keys[1];
}

}  // namespace

void ArrayView::append_to(Dims& key) const {
    key.push_back(static_cast<std::int64_t>(device_index) << 32 | device_kind << 24 |
                  static_cast<int>(type) << 8 | static_cast<int>(rank) << 1 | (is_complex ? 1 : 0));
    for (std::size_t axis = 0; axis < rank; ++axis) {
        key.push_back(dims[axis]);
        key.push_back(strides[axis]);
    }
}

ArrayReader::ArrayReader(nb::object describe, nb::handle direct)
    : describe_(std::move(describe)), is_numpy_(direct.is_type()) {
    constexpr const char* capsule_name = "dlpack_exchange_api";
    if (PyCapsule_IsValid(direct.ptr(), capsule_name) == 0) return;
    const auto* table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(direct.ptr(), capsule_name));
    if (table->major_version == 1 && table->borrow != nullptr) exchange_ = table;
}

bool ArrayReader::read_numpy(nb::handle array, ArrayView& view) const {
    const NumpyArray& own = as_numpy(array);
    const auto known = std::ranges::find_if(
        numpy_types_, [&](const KnownType& each) { return each.descriptor.is(own.descriptor); });
    if (known == numpy_types_.end()) return false;
    view.data = own.data;
    view.device_kind = cpu_kind;
    view.device_index = 0;
    view.type = known->type;
    view.is_complex = known->is_complex;
    return set_layout(view, own.rank, own.dims, own.strides,
                      std::int64_t{size_of(view.type)} * (view.is_complex ? 2 : 1));
}

/// Declines whatever is unusual, which `describe` then judges.
bool ArrayReader::read_exchanged(nb::handle array, ArrayView& view) const {
    ExchangedTensor tensor{};
    if (exchange_->borrow(array.ptr(), &tensor) != 0) {
        PyErr_Clear();
        return false;
    }
    view.type = type_of(tensor.type_code, tensor.type_bits);
    if (view.type == DataType::NOT_SET || tensor.type_lanes != 1 || tensor.data == nullptr ||
        (tensor.rank > 0 && tensor.strides == nullptr))
        return false;
    view.data = tensor.data + tensor.byte_offset;
    view.device_kind = tensor.device_kind;
    view.device_index = std::max(tensor.device_index, 0);
    view.is_complex = tensor.type_code == complex_code;
    return set_layout(view, tensor.rank, tensor.dims, tensor.strides, 1);
}

bool ArrayReader::read_described(nb::handle array, ArrayView& view) {
    nb::tuple fields;
    try {
        fields = nb::cast<nb::tuple>(call(describe_, array));
    } catch (const nb::python_error& error) {
        if (!error.matches(PyExc_Exception)) throw;
        return false;
    }
    view.data = std::bit_cast<char*>(nb::cast<std::uintptr_t>(fields[0]));
    view.device_kind = nb::cast<int>(fields[1]);
    view.device_index = nb::cast<int>(fields[2]);
    view.type = static_cast<DataType>(nb::cast<int>(fields[3].attr("code")));
    view.is_complex = nb::cast<int>(fields[3].attr("itemsize")) > size_of(view.type);
    if (is_numpy_ && numpy_types_.size() < most_numpy_types)
        numpy_types_.push_back({nb::borrow(as_numpy(array).descriptor), view.type, view.is_complex});
    const auto dims = nb::cast<Dims>(fields[4]);
    return set_layout(view, dims.size(), dims.data(), nb::cast<Dims>(fields[5]).data(),
                      nb::cast<std::int64_t>(fields[6]));
}

bool ArrayReader::read(nb::handle array, ArrayView& view) {
    return (is_numpy_ ? read_numpy(array, view) : exchange_ != nullptr && read_exchanged(array, view)) ||
           read_described(array, view);
}

void* ArrayReader::address(nb::handle array) {
    if (is_numpy_) return as_numpy(array).data;
    ArrayView view;
    if (!read(array, view)) throw nb::type_error("the library made an array that has no memory of its own");
    return view.data;
}

void bind_arrays(nb::module_& module) {
    module.def("numpy_address",
               [](nb::handle array) { return std::bit_cast<std::uintptr_t>(as_numpy(array).data); });
    nb::class_<ArrayReader>(module, "ArrayReader")
        .def(nb::init<nb::object, nb::handle>(), nb::arg(), nb::arg().none())
        .def("is_same_memory", is_same_memory);
}

}  // namespace hipfuse::python
