#include <cstring>

#include "codegen/base/failure.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/limits.hpp"
#include "src/formats/graph_binary_types.hpp"
#include "src/formats/graph_file.hpp"
#include "src/formats/graph_wire.hpp"
#include "src/formats/own_format.hpp"
#include "src/formats/version2.hpp"

namespace hipfuse {
namespace {

[[noreturn]] void refuse_buffer() {
    fail(ErrorCode::INVALID_VALUE,
         "the graph is not a valid hipDNN binary graph: it is cut short or damaged");
}

/// hipDNN's kinds of node by tag, for refusing them by name.
std::string node_type_name(std::size_t tag) {
    static constexpr std::array names{"",
                                      "BatchnormInference",
                                      "Pointwise",
                                      "BatchnormBackward",
                                      "Batchnorm",
                                      "ConvolutionFwd",
                                      "ConvolutionBwd",
                                      "ConvolutionWrw",
                                      "BatchnormInferenceVariance",
                                      "Matmul",
                                      "RMSNorm",
                                      "Layernorm",
                                      "Sdpa",
                                      "BlockScaleDequantize",
                                      "BlockScaleQuantize",
                                      "SdpaBackward",
                                      "CustomOp",
                                      "RMSNormBackward",
                                      "Reduction",
                                      "ResampleFwd"};
    return tag > 0 && tag < names.size() ? fmt::format("{}Attributes", names[tag])
                                         : fmt::format("number {}", tag);
}

class BinaryReader {
public:
    /// Copies the bytes, since FlatBuffers needs them aligned and a caller's need not be.
    explicit BinaryReader(std::string_view bytes) : storage_(bytes.size() / 8 + 1), size_(bytes.size()) {
        if (size_ < 8) refuse_buffer();
        std::memcpy(storage_.data(), bytes.data(), size_);
    }

    /// The graph inside a buffer that also holds a plan.
    std::optional<std::string_view> inner_graph() const {
        if (!flatbuffers::BufferHasIdentifier(data(), "HDGP")) return std::nullopt;
        const auto* bytes = verified_root<wire::GraphWithPlan>().graph();
        if (bytes == nullptr) refuse_buffer();
        return std::string_view(reinterpret_cast<const char*>(bytes->data()), bytes->size());
    }

    /// Whether the buffer has our own identifier. Fails on one of another version.
    bool states_own_version() const {
        const std::string_view identifier(flatbuffers::GetBufferIdentifier(data()),
                                          version1_identifier.size());
        if (!identifier.starts_with("HF")) return false;
        if (identifier.find_first_not_of("0123456789", 2) != std::string_view::npos) refuse_buffer();
        check_own_version((identifier[2] - '0') * 10 + identifier[3] - '0');
        if (identifier != version1_identifier) refuse_buffer();
        return true;
    }

    GraphSpec read() {
        const bool is_versioned = states_own_version();
        const auto& root = verified_root<wire::Graph>();
        GraphSpec graph;
        graph.name = read_name(root.name());
        graph.io_type = type_from_wire(root.io_type());
        graph.intermediate_type = type_from_wire(root.intermediate_type());
        graph.compute_type = type_from_wire(root.compute_type());
        graph.preferred_engine_id = root.preferred_engine_id();
        graph.override_shape_enabled = root.override_shape_enabled() != 0;
        const auto* flag =
            flatbuffers::GetRoot<flatbuffers::Table>(data())->GetAddressOf(batch_invariant_field);
        graph.is_batch_invariant = flag != nullptr && read_at<std::uint8_t>(flag) != 0;
        std::vector<WireNode> nodes;
        if (root.nodes() != nullptr) {
            check_node_count(root.nodes()->size());
            for (const wire::Node* node : *root.nodes()) nodes.push_back(read_node(*node));
        }
        if (root.tensors() != nullptr) {
            check_tensor_count(root.tensors()->size());
            for (const wire::Tensor* tensor : *root.tensors()) graph.tensors.push_back(read_tensor(*tensor));
        }
        graph = assemble_graph(std::move(graph), std::move(nodes));
        if (!is_versioned) check_plain_hipdnn(graph);
        return graph;
    }

private:
    const std::uint8_t* data() const { return reinterpret_cast<const std::uint8_t*>(storage_.data()); }

    template <class Root>
    const Root& verified_root() const {
        flatbuffers::Verifier verifier(data(), size_);
        if (!verifier.VerifyBuffer<Root>(nullptr)) refuse_buffer();
        return *flatbuffers::GetRoot<Root>(data());
    }

    /// Many tables can point at one string, so a small buffer could otherwise fill memory with names.
    std::string read_name(const flatbuffers::String* name) {
        if (name == nullptr) return {};
        check_graph_bytes(copied_bytes_ += name->size());
        return name->str();
    }

    /// The verifier checks neither the alignment of 8-byte elements nor, in some versions, structs in unions.
    template <class Value>
    Value read_at(const void* place) const {
        const auto offset = static_cast<std::size_t>(static_cast<const std::uint8_t*>(place) - data());
        if (place == nullptr || offset > size_ - sizeof(Value)) refuse_buffer();
        Value value{};
        std::memcpy(&value, place, sizeof value);
        return value;
    }

    Dims read_dims(const TensorSpec& tensor, const flatbuffers::Vector<std::int64_t>* numbers) const {
        if (numbers == nullptr) return {};
        if (numbers->size() > max_rank) {
            fail(ErrorCode::GRAPH_NOT_SUPPORTED, "{} has rank {}; the limit is {}", describe(tensor),
                 numbers->size(), max_rank);
        }
        return read_numbers(numbers);
    }

    Dims read_numbers(const flatbuffers::Vector<std::int64_t>* numbers) const {
        Dims list(numbers == nullptr ? 0 : numbers->size());
        for (std::size_t i = 0; i < list.size(); ++i)
            list[i] = read_at<std::int64_t>(numbers->Data() + i * sizeof(std::int64_t));
        return list;
    }

    void read_addressing(const wire::Addressing& source, WireNode& result) {
        const Dims uids = read_numbers(source.inputs());
        const Dims order = read_numbers(source.order());
        check_graph_bytes(copied_bytes_ += (uids.size() + order.size()) * sizeof(std::int64_t));
        set_addressing(result.node,
                       {source.kind() - std::size_t{1}, source.axis(), source.start(), source.step(), order});
        result.inputs.assign(uids.begin(), uids.end());
        result.output = source.out();
    }

    std::optional<Constant> read_constant(const TensorSpec& tensor, const wire::Tensor& source) const {
        const auto tag = static_cast<std::size_t>(source.value_type());
        if (tag == 0) return std::nullopt;
        if (tag > value_types.size()) {
            fail(ErrorCode::INVALID_VALUE, "{} has the unknown value type {}", describe(tensor), tag);
        }
        const void* value = source.value();
        switch (const DataType type = value_types[tag - 1].type) {
            case DataType::DOUBLE:
            case DataType::INT64: return constant_from(type, read_at<std::uint64_t>(value));
            case DataType::INT32: return constant_from(type, read_at<std::int32_t>(value));
            case DataType::UINT8:
            case DataType::BOOLEAN: return constant_from(type, read_at<std::uint8_t>(value));
            default: return constant_from_float(type, read_at<float>(value));
        }
    }

    TensorSpec read_tensor(const wire::Tensor& source) {
        TensorSpec tensor{
            .uid = source.uid(), .name = read_name(source.name()), .type = type_from_wire(source.type())};
        tensor.dims = read_dims(tensor, source.dims());
        tensor.strides = read_dims(tensor, source.strides());
        tensor.is_virtual = source.is_virtual() != 0;
        tensor.constant = read_constant(tensor, source);
        tensor.is_runtime_scalar = source.is_runtime_scalar() != 0;
        tensor.alignment = source.alignment();
        if (source.ragged_offsets().has_value()) refuse_ragged_tensor(tensor);
        return tensor;
    }

    WireNode read_node(const wire::Node& source) {
        WireNode result{.node = {.name = read_name(source.name()),
                                 .compute_type = type_from_wire(source.compute_type())}};
        if (const wire::Pointwise* op = source.attributes_as_Pointwise()) {
            result.node.op = PointwiseOp{.mode = static_cast<PointwiseMode>(op->operation()),
                                         .relu_lower_clip = op->relu_lower_clip(),
                                         .relu_upper_clip = op->relu_upper_clip(),
                                         .relu_lower_clip_slope = op->relu_lower_clip_slope(),
                                         .swish_beta = op->swish_beta(),
                                         .elu_alpha = op->elu_alpha(),
                                         .softplus_beta = op->softplus_beta(),
                                         .axis = op->axis()};
            result.inputs = {op->in_0(), op->in_1(), op->in_2()};
            result.output = op->out();
        } else if (const wire::Reduction* reduction = source.attributes_as_Reduction()) {
            result.node.op = ReductionOp{.mode = static_cast<ReductionMode>(reduction->reducer()),
                                         .is_deterministic = reduction->is_deterministic() != 0};
            result.inputs[0] = reduction->in();
            result.output = reduction->out();
        } else if (const wire::Addressing* addressing = source.attributes_as_Addressing()) {
            read_addressing(*addressing, result);
        } else if (source.attributes() == nullptr) {
            fail(ErrorCode::INVALID_VALUE, "node \"{}\" has no attributes", result.node.name);
        } else {
            refuse_node_type(result.node.name,
                             node_type_name(static_cast<std::size_t>(source.attributes_type())));
        }
        return result;
    }

    std::vector<std::uint64_t> storage_;
    std::size_t size_;
    std::size_t copied_bytes_ = 0;
};

}  // namespace

GraphSpec parse_graph_binary(std::string_view bytes) {
    check_graph_bytes(bytes.size());
    if (bytes.starts_with(version2_header))
        return parse_version2(bytes.substr(version2_header.size()), Encoding::message_pack);
    BinaryReader reader(bytes);
    const std::optional<std::string_view> inner = reader.inner_graph();
    return inner ? BinaryReader(*inner).read() : reader.read();
}

}  // namespace hipfuse
