#include "src/cli/tensor_files.hpp"

#include <algorithm>
#include <climits>
#include <cstring>
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/base/text.hpp"
#include "codegen/graph/node_rules.hpp"
#include "codegen/graph/self_overlap.hpp"
#include "src/cli/files.hpp"
#include "src/formats/npy.hpp"

namespace hipfuse::cli {
namespace {

using reference::HostTensor;

std::string file_name(const TensorSpec& tensor) { return tensor.name + ".npy"; }

/// float32 holds every bfloat16 and fp8 value.
DataType file_type(DataType type) { return numpy_name(type).empty() ? DataType::FLOAT : type; }

bool is_read(TensorRole role) { return role == TensorRole::input || role == TensorRole::runtime_scalar; }

void check_names(const GraphSpec& graph, const std::vector<TensorRole>& roles) {
    std::map<std::string, const TensorSpec*> owners;
    for (std::size_t i = 0; i < roles.size(); ++i) {
        if (!is_read(roles[i]) && roles[i] != TensorRole::output) continue;
        const TensorSpec& tensor = graph.tensors[i];
        const auto refuse = [&](std::string_view reason) {
            fail(ErrorCode::INVALID_TENSOR_NAME, "{} needs a file of its own name, but {}", describe(tensor),
                 reason);
        };
        if (tensor.name.empty()) refuse("it has no name");
        if (tensor.name.find('/') != std::string::npos) refuse("the name has a \"/\"");
        if (tensor.name.find('\0') != std::string::npos) refuse("the name has a null character");
        if (file_name(tensor).size() > NAME_MAX) refuse("the name is too long");
        const auto [owner, is_new] = owners.emplace(tensor.name, &tensor);
        if (!is_new) refuse(describe(*owner->second) + " has the same name");
    }
}

Dims array_strides(Dims dims, bool fortran_order) {
    if (!fortran_order) return packed_strides(dims);
    std::ranges::reverse(dims);
    const Dims strides = packed_strides(dims);
    return {strides.rbegin(), strides.rend()};
}

/// Strides of zero, or ones that overlap, give several elements one address, which can hold only one value.
void check_nothing_lost(const HostTensor& array, const HostTensor& laid_out) {
    HostTensor expected(laid_out.type(), array.dims(), array.strides());
    HostTensor actual = expected;
    copy_elements(array, expected);
    copy_elements(laid_out, actual);
    if (!std::ranges::equal(expected.bytes(), actual.bytes())) {
        fail(ErrorCode::INVALID_VALUE,
             "the strides {} put elements at one address, but the array gives them different values",
             describe(laid_out.strides()));
    }
}

HostTensor read_array(const TensorSpec& tensor, const std::filesystem::path& path) {
    const NpyArray array = read_npy(read_file(path));
    const DataType type = file_type(tensor.type);
    if (array.type != type) {
        fail(ErrorCode::INVALID_VALUE, "the array's dtype is {}", numpy_name(array.type));
    }
    const bool is_scalar = tensor.is_runtime_scalar && volume(array.shape) == 1;  // so a 0-d array will do
    if (array.shape != tensor.dims && !is_scalar) {
        fail(ErrorCode::INVALID_VALUE, "the array's shape is {}", describe(array.shape));
    }
    HostTensor packed(type, tensor.dims, array_strides(tensor.dims, array.fortran_order));
    if (!array.data.empty()) std::memcpy(packed.data(), array.data.data(), array.data.size());
    return packed;
}

HostTensor read_input(const TensorSpec& tensor, const std::filesystem::path& path) {
    const HostTensor array = read_array(tensor, path);
    HostTensor laid_out(tensor);
    copy_elements(array, laid_out);
    if (find_self_overlap(tensor.dims, tensor.strides) != SelfOverlap::no)
        check_nothing_lost(array, laid_out);
    return laid_out;
}

/// A scatter's target starts as its file, if there is one. A file that cannot be read is not taken for none.
std::vector<bool> targets_with_files(const GraphSpec& graph, const std::filesystem::path& folder) {
    std::vector<bool> found(graph.tensors.size());
    for (const NodeSpec& node : graph.nodes) {
        if (!writes_in_part(node)) continue;
        std::error_code ignored;
        const auto status =
            std::filesystem::symlink_status(folder / file_name(graph.tensors[node.output]), ignored);
        found[node.output] = status.type() != std::filesystem::file_type::not_found;
    }
    return found;
}

}  // namespace

reference::HostTensors read_inputs(const GraphSpec& graph, const std::filesystem::path& folder) {
    const std::vector<TensorRole> roles = tensor_roles(graph);
    check_names(graph, roles);
    reference::HostTensors tensors(roles.size());
    std::string faults;  // all at once, so that one run tells a user every file to make
    const std::vector<bool> has_contents = targets_with_files(graph, folder);
    for (std::size_t i = 0; i < roles.size(); ++i) {
        if (!is_read(roles[i]) && !has_contents[i]) continue;
        const TensorSpec& tensor = graph.tensors[i];
        const std::filesystem::path path = folder / file_name(tensor);
        try {
            tensors[i] = read_input(tensor, path);
        } catch (const Failure& failure) {
            const std::string fault =
                fmt::format("{}: {}; {} takes {} of shape {}", path.string(), failure.what(),
                            describe(tensor), numpy_name(file_type(tensor.type)), describe(tensor.dims));
            faults += "\n  " + printable(fault);
        }
    }
    if (!faults.empty()) fail(ErrorCode::INVALID_VALUE, "the inputs do not fit the graph:{}", faults);

    // Outputs come last, so that a wrong array is refused before their memory is taken.
    for (std::size_t i = 0; i < roles.size(); ++i) {
        if (roles[i] == TensorRole::output && !has_contents[i]) tensors[i] = HostTensor(graph.tensors[i]);
    }
    return tensors;
}

void write_outputs(const GraphSpec& graph, const reference::HostTensors& tensors,
                   const std::filesystem::path& folder) {
    const std::vector<TensorRole> roles = tensor_roles(graph);
    OutputFiles files(folder);
    for (std::size_t i = 0; i < roles.size(); ++i) {
        if (roles[i] != TensorRole::output) continue;
        const TensorSpec& tensor = graph.tensors[i];
        HostTensor packed(file_type(tensor.type), tensor.dims, packed_strides(tensor.dims));
        copy_elements(tensors[i], packed);
        std::string data(reinterpret_cast<const char*>(packed.bytes().data()), packed.bytes().size());
        files.add(file_name(tensor), write_npy({packed.type(), tensor.dims, false, std::move(data)}));
    }
    files.publish();
}

}  // namespace hipfuse::cli
