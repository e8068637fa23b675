#include <hipfuse/graph.hpp>
#include <map>

#include "src/formats/graph_file.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/number.hpp"
#include "src/reference/random_graph.hpp"
#include "tests/formats/sample.hpp"
#include "tests/hipdnn/support.hpp"

namespace hipfuse::testing {
namespace {

/// Unpacks a graph by gets alone, and packs it into new descriptors by sets alone. Attributes, element types
/// and descriptor types go by hipDNN's numbers, not by our header's names.
class Copier {
public:
    Held copy_graph(const Held& from) {
        Held to(static_cast<hipdnnBackendDescriptorType_t>(10));
        copy<int>(from, to, 1, {604, 605, 606});
        copy<std::int64_t>(from, to, 3, {607});
        copy<char>(from, to, 19, {608});
        copy<char>(from, to, 2, {609, 1000000});
        for (const Held& operation : from.linked(Name(601))) to.link(Name(601), copy_operation(operation));
        return to;
    }

private:
    template <class Element>
    static void copy(const Held& from, const Held& to, int type, std::initializer_list<int> names) {
        for (const int name : names) {
            const auto values = from.get<Element>(Name(name), Type(type));
            if (!values.empty()) to.set(Name(name), Type(type), values);
        }
    }

    void copy_tensors(const Held& from, const Held& to, std::initializer_list<int> names) {
        for (const int name : names) {
            for (const Held& tensor : from.linked(Name(name))) to.link(Name(name), copy_tensor(tensor));
        }
    }

    Held copy_tensor(const Held& from) {
        const std::int64_t uid = from.get<std::int64_t>(Name(1300), Type(3)).at(0);
        const auto [entry, is_new] =
            tensors_.try_emplace(uid, static_cast<hipdnnBackendDescriptorType_t>(14));
        const Held& to = entry->second;
        if (!is_new) return to;
        copy<std::int64_t>(from, to, 3, {1300, 1303, 1304});
        copy<int>(from, to, 1, {1302});
        copy<char>(from, to, 19, {1301, 1306});
        copy<char>(from, to, 2, {1305, 1308});
        return to.finalize();
    }

    Held copy_operation(const Held& from) {
        const int kind = from.get<int>(Name(60200), Type(10001)).at(0);
        const Held to(
            static_cast<hipdnnBackendDescriptorType_t>(std::map<int, int>{{8, 18}, {17, 31}}.at(kind)));
        copy<char>(from, to, 19, {60300});
        if (kind == 8) {
            copy_tensors(from, to, {2200, 2201, 2202, 2203});
            copy<int>(from, to, 25, {2300});
            copy<float>(from, to, 4, {2301, 2302, 2303, 2304, 2305, 2306});
            copy<int>(from, to, 1, {2307});
            copy<std::int64_t>(from, to, 3, {2308});
        } else {
            copy_tensors(from, to, {3200, 3201});
            copy<int>(from, to, 28, {3202});
            copy<int>(from, to, 1, {3203});
            copy<char>(from, to, 2, {3204});
        }
        return to.finalize();
    }

    std::map<std::int64_t, Held> tensors_;
};

/// What descriptors can tell apart: tensors come in the order of their first use, and a constant has the type
/// of its tensor.
GraphSpec as_descriptors_hold_it(GraphSpec graph) {
    const std::vector<TensorSpec> tensors = std::exchange(graph.tensors, {});
    std::map<int, int> moved;
    const auto renumber = [&](int& index) {
        const auto [entry, is_new] = moved.try_emplace(index, std::ssize(graph.tensors));
        if (is_new) graph.tensors.push_back(tensors[index]);
        index = entry->second;
    };
    for (NodeSpec& node : graph.nodes) {
        for (int& input : node.inputs) renumber(input);
        renumber(node.output);
    }
    for (TensorSpec& tensor : graph.tensors) {
        if (!tensor.constant) continue;
        const reference::Real value = reference::decode(tensor.constant->type, tensor.constant->bits);
        tensor.constant = Constant{tensor.type, reference::encode(tensor.type, value)};
    }
    return graph;
}

TEST_CASE("random graphs survive descriptors and the API's objects unchanged") {
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        CAPTURE(seed);
        GraphSpec graph =
            seed == 0 ? sample_graph() : resolve_graph(reference::random_graph(seed, {.reductions = true}));
        const auto is_scan = [](const NodeSpec& node) { return std::holds_alternative<ScanOp>(node.op); };
        if (std::ranges::any_of(graph.nodes, is_scan)) {
            const std::string binary = write_graph_binary(graph);
            const std::vector<std::uint8_t> bytes(binary.begin(), binary.end());
            hipdnnBackendDescriptor_t refused = nullptr;
            REQUIRE(hipdnnBackendCreateAndDeserializeGraph_ext(&refused, bytes.data(), bytes.size()) ==
                    HIPDNN_STATUS_NOT_SUPPORTED);
            continue;
        }
        graph.override_shape_enabled = seed % 2 == 0;
        graph.is_batch_invariant = seed % 3 == 0;
        const std::string text = write_graph_json(graph);
        const Held copy = Copier().copy_graph(Held::from_binary(write_graph_binary(graph)));
        REQUIRE(copy.json() == write_graph_json(as_descriptors_hold_it(graph)));
        REQUIRE(Held::from_json(copy.json()).binary() == copy.binary());

        Graph objects;
        REQUIRE(objects.deserialize(text).is_good());
        REQUIRE(objects.to_json().first == text);
    }
}

TEST_CASE("each parameter and data type has hipDNN's number") {
    const Held leak = Held::from_json(write_graph_json(sample_graph())).linked(Name(601)).at(1);
    std::vector<float> parameters;
    for (int name = 2301; name <= 2306; ++name)
        parameters.push_back(leak.get<float>(Name(name), Type(4)).at(0));
    CHECK(parameters == std::vector<float>{0, 6, 0.25, 2, 3, 4});

    int number = 0;
    for (const std::string word :
         {"float", "double", "half", "int8", "int32", "uint8", "bfloat16", "fp8_e4m3", "fp8_e5m2", "fp8_e8m0",
          "fp4_e2m1", "int4", "fp6_e2m3", "fp6_e3m2", "int64", "boolean", "fp8_e4m3_fnuz", "fp8_e5m2_fnuz"}) {
        const Held graph = Held(HIPDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR).set(Name(606), Type(1), number++);
        check_words(Held::from_binary(graph.binary()).json(), {R"("io_data_type": ")" + word + '"'});
    }
}

TEST_CASE_METHOD(Planner, "an operation that no engine would take still survives both forms") {
    const Held operation = pointwise(HIPDNN_POINTWISE_NEG, float_tensor(1, {3}), float_tensor(2));
    operation.link(HIPDNN_ATTR_OPERATION_POINTWISE_IN_2_EXT, float_tensor(0).finalize());
    const Held graph = graph_of(operation);
    check_words(graph.json(), {R"("in_1_tensor_uid": null, "in_2_tensor_uid": 0)"});
    CHECK(Held::from_binary(graph.binary()).json() == graph.json());
    CHECK(Held::from_json(graph.json()).json() == graph.json());
}

TEST_CASE("a bad serialised graph, or a short buffer, is refused") {
    hipdnnBackendDescriptor_t graph = nullptr;
    const auto load = [&](const std::string& from, const std::string& to) {
        std::string text = write_graph_json(sample_graph());
        text.replace(text.find(from), from.size(), to);
        return hipdnnBackendCreateAndDeserializeJsonGraph_ext(&graph, text.data(), text.size());
    };
    REFUSED(load("{", "["), BAD_PARAM, "object");
    REFUSED(load("ReductionAttributes", "MatmulAttributes"), NOT_SUPPORTED, "Matmul");
    REFUSED(load("in_0_tensor_uid\": 7", "in_0_tensor_uid\": 9"), BAD_PARAM, "cycle");
    REFUSED(load("\"strides\": [1, 4],", ""), BAD_PARAM, "\"x\"", "strides");
    const std::string views = write_graph_json(read_graph_file("tests/formats/samples/addressing_v1.json"));
    REFUSED(hipdnnBackendCreateAndDeserializeJsonGraph_ext(&graph, views.data(), views.size()), NOT_SUPPORTED,
            "reshape", "no descriptor");
    const std::vector<std::uint8_t> junk(64, 0xEE);
    REFUSED(hipdnnBackendCreateAndDeserializeGraph_ext(&graph, junk.data(), 64), BAD_PARAM, "damaged");
    REFUSED(hipdnnBackendCreateAndDeserializeGraph_ext(&graph, junk.data(), 0), BAD_PARAM, "empty");
    REFUSED(hipdnnBackendCreateAndDeserializeGraph_ext(&graph, nullptr, 9), BAD_PARAM_NULL_POINTER, "null");
    CHECK(graph == nullptr);

    const Held sample = Held::from_json(write_graph_json(sample_graph()));
    std::string room = sample.json();  // with no room for the NUL
    std::size_t size = 0;
    REFUSED(hipdnnBackendGetSerializedJsonGraph_ext(sample, room.size(), &size, room.data()),
            BAD_PARAM_SIZE_INSUFFICIENT, "buffer");
    CHECK(size == room.size() + 1);
}

}  // namespace
}  // namespace hipfuse::testing
