#pragma once

#include <cstdint>
#include <hipfuse/handle.hpp>
#include <hipfuse/node.hpp>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

namespace hipfuse {
namespace detail {

/// One of hipDNN's nodes, or the number of one in the draft.
using AnyNode = std::variant<PointwiseAttributes, ReductionAttributes, std::size_t>;
class Draft;
struct GraphBuild;
struct GraphAccess;

/// A JSON object such as nlohmann::json, known by its methods so that its header is not needed here.
template <class Json>
using IfJson = decltype(Json::parse(std::declval<const Json&>().dump()));

}  // namespace detail

/// Describe a graph, build it once, then execute it any number of times, from any number of threads.
/// A build takes a snapshot: later changes to the graph or its tensors need another.
class HIPFUSE_API Graph : public INode {
public:
    using Pointers = std::unordered_map<std::int64_t, void*>;
    using Shapes = std::vector<std::vector<std::int64_t>>;
    /// Without strides, a tensor is packed wherever it was declared so.
    struct Layout {
        Layout() = default;
        Layout(std::initializer_list<std::int64_t> lengths) : dims(lengths) {}
        Layout(std::vector<std::int64_t> lengths, std::vector<std::int64_t> steps = {})
            : dims(std::move(lengths)), strides(std::move(steps)) {}

        std::vector<std::int64_t> dims;
        std::vector<std::int64_t> strides;
    };
    using Layouts = std::unordered_map<TensorPtr, Layout>;
    struct VaryingDim {
        std::int64_t uid;
        std::int64_t axis;
    };

    Graph() = default;
    Graph(Graph&&) = default;
    Graph& operator=(Graph&&) = default;
    Graph(const Graph&) = delete;
    Graph& operator=(const Graph&) = delete;

    // Describing

    Graph& set_name(const std::string& name);
    Graph& set_io_data_type(DataType type);
    Graph& set_intermediate_data_type(DataType type);
    Graph& set_compute_data_type(DataType type);
    /// Lets `execute` take smaller shapes. The declared dims are then the maxima.
    Graph& set_override_shape_enabled(bool is_enabled);
    /// Gives a row's results the same bits whatever the number of rows beside it.
    Graph& set_batch_invariant(bool is_invariant);
    /// Only kept for hipDNN, in files.
    Graph& set_preferred_engine_id_ext(std::optional<std::int64_t> id);

    const std::string& get_name() const { return graph_attributes.get_name(); }
    DataType get_io_data_type() const { return graph_attributes.get_io_data_type(); }
    DataType get_intermediate_data_type() const { return graph_attributes.get_intermediate_data_type(); }
    DataType get_compute_data_type() const { return graph_attributes.get_compute_data_type(); }
    bool is_override_shape_enabled() const { return override_shape_enabled_; }
    bool is_batch_invariant() const { return is_batch_invariant_; }
    std::optional<std::int64_t> get_preferred_engine_id_ext() const { return preferred_engine_id_; }

    /// A copy, which joins a graph when a node uses it.
    static TensorPtr tensor(const TensorAttributes& attributes);
    /// A copy with no uid and another name.
    static TensorPtr tensor_like(const TensorPtr& model, const std::string& name = "");

    /// Each adds a node and returns its output, which is virtual until `set_output(true)`.
    TensorPtr pointwise(TensorPtr in_0, PointwiseAttributes attributes);
    TensorPtr pointwise(TensorPtr in_0, TensorPtr in_1, PointwiseAttributes attributes);
    TensorPtr pointwise(TensorPtr in_0, TensorPtr in_1, TensorPtr in_2, PointwiseAttributes attributes);
    /// The caller sets the output's dims, with 1 on each axis to reduce.
    TensorPtr reduction(TensorPtr x, ReductionAttributes attributes);
    TensorPtr reduction(TensorPtr x, TensorPtr y, ReductionAttributes attributes);

    /// Tensors with no uid, or no name, are left out.
    std::unordered_map<std::int64_t, TensorPtr> getTensorsByUid() const;
    std::unordered_map<std::string, TensorPtr> getTensorsByName() const;

    // Building

    /// Checks the graph, and fills in its tensors' missing types, dims and strides. Needs no device.
    Error validate();

    /// Runs the four steps below.
    Error build(HandleRef handle, const std::vector<HeuristicMode>& modes = {HeuristicMode::FALLBACK},
                BuildPlanPolicy policy = BuildPlanPolicy::HEURISTICS_CHOICE, bool multithreaded = false);
    /// Gives free uids to the tensors that have none, validates, and takes the snapshot.
    Error build_operation_graph(HandleRef handle);
    Error create_execution_plans(const std::vector<HeuristicMode>& modes = {HeuristicMode::FALLBACK});
    Error check_support();
    /// Fuses, then compiles or reads the cache.
    Error build_plans();

    /// cuDNN's forms of those steps. There is one plan, for the handle that `build_operation_graph` had.
    Error check_support(HandleRef /*handle*/) { return check_support(); }
    Error build_plans(BuildPlanPolicy /*policy*/, bool /*multithreaded*/ = false) { return build_plans(); }
    Error build_plans(HandleRef /*handle*/, BuildPlanPolicy /*policy*/ = BuildPlanPolicy::HEURISTICS_CHOICE,
                      bool /*multithreaded*/ = false) {
        return build_plans();
    }

    /// Whether `build` would accept the graph. Compiles nothing.
    Error is_supported_ext(HandleRef handle,
                           const std::vector<HeuristicMode>& modes = {HeuristicMode::FALLBACK});

    // Executing

    Error get_workspace_size(std::int64_t& bytes) const;

    /// Queues the graph on the handle's stream. It takes a device pointer for each input and output, and a
    /// host pointer for each run-time scalar. Never allocates, compiles or waits for a GPU.
    Error execute(HandleRef handle, const Pointers& pointers, void* workspace) const;
    Error execute(HandleRef handle, const std::unordered_map<TensorPtr, void*>& pointers,
                  void* workspace) const;
    /// With other dims and strides for the tensors in `uids`. Needs `set_override_shape_enabled(true)`.
    /// A new shape allocates on the host, and may compile.
    Error execute(HandleRef handle, const Pointers& pointers, void* workspace,
                  const std::vector<std::int64_t>& uids, const Shapes& dims, const Shapes& strides) const;
    /// The same, but outputs that are not listed follow the inputs.
    Error execute(HandleRef handle, const std::unordered_map<TensorPtr, void*>& pointers, void* workspace,
                  const Layouts& layouts) const;
    /// Completes the list with the dims and strides that this `execute` gives each input and output.
    Error infer_layouts(Layouts& layouts) const;
    /// Compiles every kernel that a built graph needs while only these dims, and those tied to them, change.
    Error prepare_shapes(const std::vector<VaryingDim>& dims) const;

    // hipDNN's files: bytes are the binary form, and text is JSON

    /// The graph must be valid. The forms that are not const also assign uids and fill in tensors, as a build
    /// does.
    Error serialize(std::vector<std::uint8_t>& bytes) const;
    Error serialize(std::string& text) const;
    template <class Json, class = detail::IfJson<Json>>
    Error serialize(Json& json) const {
        std::string text;
        HIPFUSE_CHECK_ERROR(serialize(text));
        json = Json::parse(text);
        return {};
    }
    template <class Form>
    Error serialize(Form& form) {
        HIPFUSE_CHECK_ERROR(complete());
        return std::as_const(*this).serialize(form);
    }
    std::pair<std::vector<std::uint8_t>, Error> to_binary() {
        return serialized<std::vector<std::uint8_t>>();
    }
    std::pair<std::string, Error> to_json() { return serialized<std::string>(); }

    /// Replaces the graph, or leaves it as it was on failure. With a handle, `build_operation_graph` follows.
    Error deserialize(const std::vector<std::uint8_t>& bytes);
    Error deserialize(const std::string& text);
    template <class Json, class = detail::IfJson<Json>>
    Error deserialize(const Json& json) {
        return deserialize(std::string(json.dump()));
    }
    template <class Form>
    Error deserialize(HandleRef handle, const Form& form) {
        HIPFUSE_CHECK_ERROR(deserialize(form));
        return handle.get() == nullptr ? Error() : build_operation_graph(handle);
    }
    template <class... Arguments>
    Error from_binary(const Arguments&... arguments) {
        return deserialize(arguments...);
    }
    template <class... Arguments>
    Error from_json(const Arguments&... arguments) {
        return deserialize(arguments...);
    }

private:
    friend struct detail::GraphAccess;

    Error complete();

    template <class Form>
    std::pair<Form, Error> serialized() {
        std::pair<Form, Error> result;
        result.second = serialize(result.first);
        return result;
    }

    std::vector<detail::AnyNode> nodes_;
    std::shared_ptr<detail::Draft> draft_;
    std::vector<TensorPtr> kept_tensors_;  // even if no node uses them; a file's are in its order
    std::optional<std::int64_t> preferred_engine_id_;
    bool override_shape_enabled_ = false;
    bool is_batch_invariant_ = false;
    std::shared_ptr<detail::GraphBuild> build_;
};

}  // namespace hipfuse
