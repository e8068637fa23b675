#pragma once

#include <string>
#include <string_view>

#include "codegen/graph/graph_spec.hpp"

// NumPy's .npy files, in versions 1 to 3.
namespace hipfuse {

struct NpyArray {
    DataType type = DataType::NOT_SET;
    Dims shape;
    bool fortran_order = false;
    std::string data;  // in this machine's byte order
    bool operator==(const NpyArray&) const = default;
};

/// Like "float32". Empty for a type that NumPy lacks.
std::string_view numpy_name(DataType type);

NpyArray read_npy(std::string_view bytes);
std::string write_npy(const NpyArray& array);

}  // namespace hipfuse
