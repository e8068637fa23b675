#include <atomic>
#include <thread>

#include "tests/api/counters.hpp"
#include "tests/api/support.hpp"

namespace hipfuse::testing {
namespace {

using enum ErrorCode;
using enum PointwiseMode;

/// y = x * scale + bias, where scale is a run-time scalar.
struct Affine : RunningGraph {
    TensorPtr x = input("x", {2, 3}, {3, 1});
    TensorPtr scale = Graph::tensor(TensorAttributes(0.0F).set_as_runtime_parameter().set_name("scale"));
    TensorPtr bias = input("bias", {3}, {1});
    TensorPtr y = output("y", apply(ADD, apply(MUL, x, scale), bias));

    float factor = 2;
    DeviceBuffer xs = upload(counting(6));
    DeviceBuffer biases = upload({10, 20, 30});
    DeviceBuffer ys = upload(Floats(6, -1));
    std::unordered_map<TensorPtr, void*> pointers{
        {x, xs.data()}, {scale, &factor}, {bias, biases.data()}, {y, ys.data()}};
    const Floats expected{10, 22, 34, 16, 28, 40};
};

/// Long column sums, which feed row sums: several kernels and a workspace, on any device.
struct TwoPasses : RunningGraph {
    static constexpr std::int64_t rows = 1 << 16;
    TensorPtr x = input("x", {rows, 4}, {4, 1});
    TensorPtr totals = reduce(ReductionMode::ADD, x, {1, 4});
    TensorPtr y = output("y", reduce(ReductionMode::ADD, apply(MUL, x, totals), {rows, 1}));
};

TEST_CASE_METHOD(Affine, "a graph runs by tensor or by uid, and reads its scalar each time") {
    build();
    succeeds(run(pointers));
    CHECK(download(ys) == expected);

    Graph::Pointers by_uid{{999, nullptr}};
    for (const auto& [tensor, pointer] : pointers) by_uid[tensor->get_uid()] = pointer;
    factor = -1;
    succeeds(graph.execute(&handle, by_uid, nullptr));
    succeeds(handle.synchronize());
    CHECK(download(ys) == Floats{10, 19, 28, 7, 16, 25});
}

TEST_CASE_METHOD(Affine, "the steps of a build go in order, and only the last compiles") {
    const std::uint64_t before = kernel_lookups();
    std::int64_t bytes = 0;
    succeeds(graph.is_supported_ext(handle));
    fails(graph.create_execution_plans(), INVALID_VALUE, {"build_operation_graph"});
    succeeds(graph.build_operation_graph(handle));
    fails(graph.build_plans(), INVALID_VALUE, {"create_execution_plans"});
    succeeds(graph.create_execution_plans({HeuristicMode::A}));
    succeeds(graph.check_support());
    fails(graph.get_workspace_size(bytes), INVALID_VALUE, {"no plan"});
    fails(run(pointers), INVALID_VALUE, {"no plan"});
    CHECK(kernel_lookups() == before);
    succeeds(graph.build_plans());
    CHECK(kernel_lookups() == before + 1);
    succeeds(run(pointers));
    CHECK(download(ys) == expected);
}

TEST_CASE_METHOD(Affine, "a build is a snapshot, moves with its graph, and ends when a node is added") {
    build();
    x->set_dim({1000, 3});
    Graph moved = std::move(graph);
    succeeds(moved.execute(handle, pointers, nullptr));
    CHECK(download(ys) == expected);
    moved.pointwise(y, PointwiseAttributes().set_mode(NEG));
    fails(moved.execute(handle, pointers, nullptr), INVALID_VALUE, {"no plan"});
}

TEST_CASE_METHOD(Affine, "a loaded graph runs with the first one's tensors, and shares its kernel") {
    build();
    const CacheCounts before = get_cache_counts();
    Graph loaded;
    succeeds(loaded.deserialize(graph.to_binary().first));
    loaded.getTensorsByName().at("bias")->set_name("another name");
    succeeds(loaded.build(handle));
    CHECK(get_cache_counts().memory_hits == before.memory_hits + 1);
    succeeds(loaded.execute(handle, pointers, nullptr));
    CHECK(download(ys) == expected);
}

TEST_CASE_METHOD(Affine, "a run-time scalar has its value where no pointer is given") {
    *scale = TensorAttributes(3.0, ScalarType::RUNTIME_PARAM).set_data_type(DataType::FLOAT);
    CHECK(std::get<double>(scale->get_value_variant()) == 3);
    build();
    ScalarValue given;
    succeeds(given.assign(scale, 3));
    pointers[scale] = given.data();
    succeeds(run(pointers));
    const Floats at_default = download(ys);
    succeeds(given.assign(scale, 0.5));
    succeeds(run(pointers));
    CHECK(download(ys) != at_default);
    pointers.erase(scale);
    succeeds(run(pointers));
    CHECK(download(ys) == at_default);
}

TEST_CASE("a scalar's value is converted to its type, or refused") {
    const auto scalar = [](DataType type) {
        return Graph::tensor(TensorAttributes().set_as_runtime_parameter().set_data_type(type).set_name("k"));
    };
    ScalarValue value;
    succeeds(value.assign(scalar(DataType::DOUBLE), 2.0F));
    CHECK(*static_cast<double*>(value.data()) == 2);
    succeeds(value.assign(scalar(DataType::INT16), -2.0));
    CHECK(*static_cast<std::int16_t*>(value.data()) == -2);
    succeeds(value.assign(scalar(DataType::FP8_E4M3), -1000));
    CHECK(*static_cast<std::uint8_t*>(value.data()) == 0xfe);
    fails(value.assign(scalar(DataType::INT32), 2.5), {"\"k\"", "int32", "2.5"});
    fails(value.assign(scalar(DataType::UINT8), 256), {"uint8", "256"});
    fails(value.assign(Graph::tensor(TensorAttributes(1.0F)), 1), {"not a run-time scalar"});
}

TEST_CASE_METHOD(Affine, "an alignment is kept in files, and ragged or underaligned tensors are refused") {
    x->set_alignment(4);
    for (const bool is_binary : {false, true}) {
        Graph copy;
        succeeds(is_binary ? copy.deserialize(graph.to_binary().first)
                           : copy.deserialize(graph.to_json().first));
        CHECK(copy.getTensorsByName().at("x")->get_alignment() == 4);
        CHECK(copy.getTensorsByName().at("y")->get_alignment() == 16);
    }
    x->set_alignment(2);
    fails(graph.validate(), ErrorCode::GRAPH_NOT_SUPPORTED, {"\"x\"", "alignment 2"});
    x->set_alignment(16).set_ragged_offset(bias);
    fails(graph.validate(), ErrorCode::GRAPH_NOT_SUPPORTED, {"\"x\"", "ragged"});
}

TEST_CASE_METHOD(Affine, "a bad pointer is refused by name, before anything is written") {
    build();
    for (const TensorPtr& tensor : {x, scale, bias, y}) {
        const std::string name = '"' + tensor->get_name() + '"';
        auto bad = pointers;
        bad[tensor] = nullptr;
        fails(run(bad), {name, "null"});
        bad.erase(tensor);
        fails(run(bad), {name});
    }
    auto bad = pointers;
    bad[x] = static_cast<char*>(xs.data()) + 1;
    fails(run(bad), {"\"x\"", "align"});
    bad = pointers;
    bad[input("stranger", {1}, {1})] = xs.data();
    fails(run(bad), INVALID_VALUE, {"\"stranger\"", "no uid"});
    fails(run({{nullptr, xs.data()}}), INVALID_VALUE, {"null tensor"});
    CHECK(download(ys) == Floats(6, -1));
}

TEST_CASE_METHOD(Affine, "a bad handle is refused") {
    Handle closed;
    fails(closed.open("tpu"), {"tpu", "hip, cuda or cpu"});
    fails(closed.open("cpu:7"), {"cpu:7"});
    fails(graph.build(closed), HANDLE_ERROR, {"open()"});
    build();
    fails(graph.execute(nullptr, pointers, nullptr), HANDLE_ERROR, {"null"});
    fails(xs.upload(closed, &factor, 4), HANDLE_ERROR, {"open()"});
    fails(xs.download(handle, &factor, 25), INVALID_VALUE, {"25 bytes", "holds 24"});
}

TEST_CASE_METHOD(RunningGraph, "a tensor with no elements needs no memory") {
    const TensorPtr x = input("x", {2, 0}, {1, 1});
    const TensorPtr y = output("y", apply(EXP, x));
    const TensorPtr product = output("product", reduce(ReductionMode::MUL, y, {2, 1}));
    build();
    const DeviceBuffer products = upload({0, 0});
    succeeds(run({{x, nullptr}, {y, nullptr}, {product, products.data()}}));
    CHECK(download(products) == Floats{1, 1});
}

TEST_CASE_METHOD(TwoPasses, "a workspace that is needed must be there, and aligned") {
    build();
    REQUIRE(workspace.size() > 0);
    const DeviceBuffer xs = upload(Floats(rows * 4, 1));
    const DeviceBuffer ys = upload(Floats(rows, -1));
    const std::unordered_map<TensorPtr, void*> pointers{{x, xs.data()}, {y, ys.data()}};
    fails(graph.execute(handle, pointers, nullptr), {"workspace"});
    fails(graph.execute(handle, pointers, at(workspace, 1)), {"workspace", "16"});
    CHECK((download(ys) == Floats(rows, -1)));
}

TEST_CASE_METHOD(TwoPasses, "threads execute one graph at once") {
    build();
    std::atomic<int> right = 0;
    const auto work = [&](float value) -> Error {
        DeviceBuffer xs;
        DeviceBuffer ys;
        DeviceBuffer own_workspace;
        HIPFUSE_CHECK_ERROR(xs.assign(handle, Floats(rows * 4, value)));
        HIPFUSE_CHECK_ERROR(own_workspace.allocate(handle, workspace.size()));
        for (int round = 0; round < 10; ++round) {
            Floats results(rows);
            HIPFUSE_CHECK_ERROR(ys.assign(handle, results));
            const Graph::Pointers pointers{{x->get_uid(), xs.data()}, {y->get_uid(), ys.data()}};
            HIPFUSE_CHECK_ERROR(graph.execute(handle, pointers, own_workspace.data()));
            HIPFUSE_CHECK_ERROR(ys.download(handle, results));
            if (results == Floats(rows, value * value * rows * 4)) ++right;
        }
        return {};
    };
    std::vector<std::jthread> threads;
    for (const float value : counting(6, 1)) threads.emplace_back(work, value);
    threads.clear();
    CHECK(right == 60);
}

// On the CPU, since a vendor's runtime may allocate within a launch.
TEST_CASE_METHOD(TwoPasses, "execute allocates nothing, from its first call on") {
    succeeds(handle.open("cpu"));
    REQUIRE(count_allocations([&] { build(); }) > 0);
    const DeviceBuffer xs = upload(Floats(rows * 4, 1));
    const DeviceBuffer ys = upload(Floats(rows));
    const std::unordered_map<TensorPtr, void*> by_tensor{{x, xs.data()}, {y, ys.data()}};
    const Graph::Pointers by_uid{{x->get_uid(), xs.data()}, {y->get_uid(), ys.data()}};
    Error error;
    CHECK(count_allocations([&] { error = run(by_tensor); }) == 0);
    succeeds(error);
    CHECK(count_allocations([&] { error = graph.execute(handle, by_uid, workspace.data()); }) == 0);
    succeeds(error);
    CHECK((download(ys) == Floats(rows, rows * 4)));
}

}  // namespace
}  // namespace hipfuse::testing
