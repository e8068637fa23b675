#pragma once

#include <fstream>
#include <sstream>

#include "codegen/graph/graph_spec.hpp"
#include "tests/catch.hpp"

namespace hipfuse::testing {

inline constexpr const char* sample_path = "tests/formats/samples/leaky_row_max.json";

inline std::string read_sample(const std::string& name) {
    std::ostringstream bytes;
    bytes << std::ifstream("tests/formats/samples/" + name, std::ios::binary).rdbuf();
    return bytes.str();
}

inline std::string replaced(std::string text, std::string_view from, std::string_view to) {
    REQUIRE(text.find(from) != std::string::npos);
    return text.replace(text.find(from), from.size(), to);
}

/// What the sample file means. It has uid 0 as an optional input, and parameters that are set to 0.
inline GraphSpec sample_graph() {
    using enum DataType;
    const PointwiseOp leak{PointwiseMode::RELU_FWD, 0.0F, 6.0F, 0.25F, 2.0F, 3.0F, 4.0F, 0};
    return {.name = "leaky_row_max",
            .io_type = HALF,
            .intermediate_type = FLOAT,
            .compute_type = FLOAT,
            .preferred_engine_id = 0,
            .tensors = {{0, "x", HALF, {4, 8}, {1, 4}, false},
                        {7, "limit", FLOAT, {1}, {1}, false, Constant{FLOAT, 0x40200000}},
                        {8, "clipped", FLOAT, {4, 8}, {8, 1}, true},
                        {9, "leaked", BFLOAT16, {4, 8}, {8, 1}, true},
                        {-3, "y", DOUBLE, {4, 1}, {1, 1}, false}},
            .nodes = {{"clip", FLOAT, PointwiseOp{PointwiseMode::MIN}, {1, 0}, 2},
                      {"leak", FLOAT, leak, {2}, 3},
                      {"greatest", DOUBLE, ReductionOp{ReductionMode::MAX, true}, {3}, 4}}};
}

}  // namespace hipfuse::testing
