#include <hipdnn_compatibility/cudnn/cudnn_frontend.h>

#include "tests/catch.hpp"

namespace fe = hipdnn_frontend::compatibility::cudnn_frontend;

TEST_CASE("a program for cuDNN's frontend needs only another include and a namespace alias") {
    const auto owner = create_cudnn_handle();
    REQUIRE(owner != nullptr);
    cudnnHandle_t handle = *owner;
    REQUIRE(cudnnSetStream(handle, nullptr) == CUDNN_STATUS_SUCCESS);

    fe::graph::Graph graph;
    graph.set_io_data_type(fe::DataType_t::FLOAT).set_compute_data_type(fe::DataType_t::FLOAT);
    const auto x = graph.tensor(fe::graph::Tensor_attributes().set_uid(1).set_dim({3}).set_stride({1}));
    graph.pointwise(x, fe::graph::Pointwise_attributes().set_mode(fe::PointwiseMode_t::NEG))
        ->set_output(true)
        .set_uid(2);
    REQUIRE(graph.build_operation_graph(handle).is_good());
    CHECK(graph.check_support(handle) == fe::error_code_t::INVALID_VALUE);
    REQUIRE(graph.create_execution_plans({fe::HeurMode_t::A}).is_good());
    REQUIRE(graph.check_support(handle).is_good());
    const int form = GENERATE(0, 1, 2);
    const fe::error_t built = form == 0   ? graph.build_plans(handle)
                              : form == 1 ? graph.build_plans(handle, fe::BuildPlanPolicy_t::ALL, true)
                                          : graph.build_plans(fe::BuildPlanPolicy_t::HEURISTICS_CHOICE);
    REQUIRE(built.is_good());

    std::vector<float> xs{1, -2, 3};
    std::vector<float> ys(3);
    std::unordered_map<std::int64_t, void*> pack{{1, xs.data()}, {2, ys.data()}};
    REQUIRE(graph.execute(handle, pack, nullptr).is_good());
    CHECK(ys == std::vector<float>{-1, 2, -3});
}
