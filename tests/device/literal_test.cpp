// Values written out here, so that a mistake which the compiler and the reference share still shows.
#include <algorithm>

#include "codegen/base/modes.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

const Real nan_value = std::nanl("");

struct Row {
    PointwiseOp op;
    std::vector<Real> operands;
    Real expected;
};

/// One graph, with an output for each distinct operation and an element for each row.
void check_rows(DataType type, Real tolerance, const std::vector<Row>& rows) {
    GraphBuilder builder("literals", type);
    const Dims dims{std::ssize(rows)};
    const std::vector inputs{builder.input(type, dims), builder.input(type, dims), builder.input(type, dims)};
    std::vector<int> outputs;
    for (const Row& row : rows) {
        const auto first = std::ranges::find(rows, row.op, &Row::op) - rows.begin();
        const std::vector operands(inputs.begin(), inputs.begin() + std::ssize(row.operands));
        outputs.push_back(first < std::ssize(outputs) ? outputs[first]
                                                      : builder.output(builder.apply(row.op, operands)));
    }
    HostTensors tensors = allocate_tensors(builder.graph());
    for (int i = 0; i < dims[0]; ++i) {
        for (std::size_t side = 0; side < rows[i].operands.size(); ++side) {
            if (!tensors[inputs[side]].bytes().empty()) tensors[inputs[side]].set(i, rows[i].operands[side]);
        }
    }
    run_graph(builder.graph(), tensors);
    for (int i = 0; i < dims[0]; ++i) {
        CAPTURE(find_mode(rows[i].op.mode)->name, rows[i].operands);
        CAPTURE(tensors[outputs[i]].get(i), rows[i].expected);
        CHECK(is_near(tensors[outputs[i]].get(i), rows[i].expected, tolerance));
    }
}

}  // namespace

TEST_CASE("each mode has its formula", "[literal]") {
    const PointwiseOp leaky{M::RELU_FWD, -1, 6, 0.25F};
    const PointwiseOp leaky_gradient{M::RELU_BWD, -1, 6, 0.25F};
    const std::vector<Row> rows{
        {{.mode = M::GEN_INDEX, .axis = 0}, {9}, 0},
        {{.mode = M::GEN_INDEX, .axis = 0}, {9}, 1},
        {{M::BINARY_SELECT}, {2, nan_value, -4}, 2},
        {{M::BINARY_SELECT}, {nan_value, 3, 0}, 3},
        {{M::ABS}, {-1.5}, 1.5},
        {{M::ADD}, {0.75, -1.5}, -0.75},
        {{M::ADD_SQUARE}, {0.75, -1.5}, 3},
        {{M::CEIL}, {-1.5}, -1},
        {{M::CMP_EQ}, {0.75, -1.5}, 0},
        {{M::CMP_GE}, {0.75, -1.5}, 1},
        {{M::CMP_GT}, {0.75, -1.5}, 1},
        {{M::CMP_LE}, {0.75, -1.5}, 0},
        {{M::CMP_LT}, {0.75, -1.5}, 0},
        {{M::CMP_NEQ}, {0.75, -1.5}, 1},
        {{M::DIV}, {0.75, -1.5}, -0.5},
        {{M::ELU_BWD}, {0.75, -1.5}, 0.16734762},
        {{M::ELU_FWD}, {-1.5}, -0.77686984},
        {{M::ERF}, {-1.5}, -0.966105146},
        {{M::EXP}, {-1.5}, 0.22313016},
        {{M::FLOOR}, {-1.5}, -2},
        {{M::GELU_APPROX_TANH_BWD}, {0.75, -1.5}, -0.0957830949},
        {{M::GELU_APPROX_TANH_FWD}, {-1.5}, -0.100428423},
        {{M::GELU_BWD}, {0.75, -1.5}, -0.0956018942},
        {{M::GELU_FWD}, {-1.5}, -0.100210802},
        {{M::IDENTITY}, {-1.5}, -1.5},
        {{M::LOG}, {0.75}, -0.287682072},
        {{M::LOGICAL_AND}, {0.75, -1.5}, 1},
        {{M::LOGICAL_NOT}, {-1.5}, 0},
        {{M::LOGICAL_OR}, {0.75, -1.5}, 1},
        {{M::MAX}, {0.75, -1.5}, 0.75},
        {{M::MIN}, {0.75, -1.5}, -1.5},
        {{M::MUL}, {0.75, -1.5}, -1.125},
        {{M::NEG}, {-1.5}, 1.5},
        {{M::RECIPROCAL}, {-1.5}, -0.666666667},
        {{M::RELU_BWD}, {0.75, -1.5}, 0},
        {{M::RELU_FWD}, {-1.5}, 0},
        {{M::RSQRT}, {0.75}, 1.15470054},
        {{M::SIGMOID_BWD}, {0.75, -1.5}, 0.111859839},
        {{M::SIGMOID_FWD}, {-1.5}, 0.182425524},
        {{M::SIN}, {-1.5}, -0.997494987},
        {{M::SOFTPLUS_BWD}, {0.75, -1.5}, 0.136819143},
        {{M::SOFTPLUS_FWD}, {-1.5}, 0.201413278},
        {{M::SQRT}, {0.75}, 0.866025404},
        {{M::SUB}, {0.75, -1.5}, 2.25},
        {{M::SWISH_BWD}, {0.75, -1.5}, -0.0309706157},
        {{M::SWISH_FWD}, {-1.5}, -0.273638286},
        {{M::TAN}, {-1.5}, -14.1014199},
        {{M::TANH_BWD}, {0.75, -1.5}, 0.135529979},
        {{M::TANH_FWD}, {-1.5}, -0.905148254},
        {{M::BITCAST}, {-1.5}, -1.5},
        {{M::COS}, {-1.5}, 0.0707372017},
        {{M::EXPM1}, {-1.5}, -0.77686984},
        {{M::LOG1P}, {0.75}, 0.559615788},
        {{M::MOD}, {-5.5, 2}, -1.5},
        {{M::MOD}, {0x1p100, 3}, 1},
        {{M::MOD}, {1, 0}, nan_value},
        {{M::POW}, {0.75, -1.5}, 1.53960072},
        {{M::POW}, {-2, 3}, -8},
        {{M::POW}, {-2, 0.5}, nan_value},
        {{M::POW}, {nan_value, 0}, 1},
        {{M::ROUND}, {2.5}, 2},
        {{M::ROUND}, {-3.5}, -4},
        {{M::LOG2}, {0.75}, -0.415037499},
        {{M::LOG10}, {0.75}, -0.124938737},
        {{M::WRAP}, {-1.5}, -1.5},
        {{M::EXP2}, {-1.5}, 0.353553391},
        {{M::ERFC}, {1.5}, 0.0338948535},
        {{M::CBRT}, {-1.5}, -1.14471424},
        {{M::ASIN}, {0.75}, 0.848062079},
        {{M::ACOS}, {-0.75}, 2.41885841},
        {{M::ATAN2}, {0.75, -1.5}, 2.67794504},
        {{M::SINH}, {-1.5}, -2.12927946},
        {{M::COSH}, {-1.5}, 2.35240962},
        {{M::ASINH}, {-1.5}, -1.19476322},
        {{M::ACOSH}, {1.5}, 0.96242365},
        {{M::ATANH}, {-0.75}, -0.972955075},
        {{M::HYPOT}, {3e+20, -4e+20}, 5e+20},
        {{M::COPYSIGN}, {0.75, -1.5}, -0.75},
        {leaky, {-3}, -1.5},
        {leaky, {7}, 6},
        {leaky, {nan_value}, nan_value},
        {leaky_gradient, {2, -1}, 0.5},
        {leaky_gradient, {2, 6}, 2},
        {leaky_gradient, {2, 7}, 0},
        {{.mode = M::ELU_FWD, .elu_alpha = 2}, {-1}, -1.26424112},
        {{.mode = M::SWISH_FWD, .swish_beta = 2}, {1}, 0.880797078},
        {{.mode = M::SOFTPLUS_FWD, .softplus_beta = 2}, {1}, 1.06346401},
        // Where the plain formulas overflow, or lose a NaN.
        {{M::SOFTPLUS_FWD}, {90}, 90},
        {{M::SIGMOID_BWD}, {1, 200}, 0},
        {{M::SIGMOID_BWD}, {1, -200}, 0},
        {{M::TANH_BWD}, {1, 200}, 0},
        {{M::TANH_BWD}, {1, -200}, 0},
        {{M::GELU_APPROX_TANH_FWD}, {10.5}, 10.5},
        {{M::RELU_FWD}, {-infinity}, 0},
        {{M::RELU_BWD}, {3, nan_value}, 3},
        {{M::MAX}, {nan_value, 1}, nan_value},
        {{M::MIN}, {1, nan_value}, nan_value},
    };
    for (const ModeInfo& info : pointwise_modes()) {
        if (info.domain == ComputeDomain::bits) continue;  // the next test has these
        CHECK(std::ranges::any_of(rows, [&](const Row& row) { return row.op.mode == info.mode; }));
    }
    check_rows(FLOAT, 3e-5, rows);
}

TEST_CASE("integers wrap and never trap", "[literal]") {
    for (const DataType type : {INT32, INT64}) {
        const Real least = type == INT32 ? -0x1p31L : -0x1p63L;
        check_rows(type, 0,
                   {{{M::ADD}, {-least - 1, 1}, least},
                    {{M::MUL}, {least, 2}, 0},
                    {{M::ABS}, {least}, least},
                    {{M::NEG}, {least}, least},
                    {{M::DIV}, {-7, 2}, -3},
                    {{M::DIV}, {5, 0}, 0},
                    {{M::DIV}, {least, -1}, least},
                    {{M::MOD}, {-7, 2}, -1},
                    {{M::MOD}, {5, 0}, 5},
                    {{M::MOD}, {least, -1}, 0},
                    {{M::POW}, {-3, 5}, -243},
                    {{M::POW}, {0, 0}, 1},
                    {{M::POW}, {2, 64}, 0},
                    {{M::POW}, {2, -1}, 0},
                    {{M::POW}, {-1, -3}, -1},
                    {{M::BITWISE_AND}, {12, 10}, 8},
                    {{M::BITWISE_OR}, {12, 10}, 14},
                    {{M::BITWISE_XOR}, {12, 10}, 6},
                    {{M::BITWISE_NOT}, {12}, -13},
                    {{M::SHIFT_LEFT}, {-3, 2}, -12},
                    {{M::SHIFT_LEFT}, {1, 64}, 0},
                    {{M::SHIFT_RIGHT}, {-7, 1}, -4},
                    {{M::SHIFT_RIGHT}, {-7, -1}, -1},
                    {{M::SHIFT_RIGHT_LOGICAL}, {least, 1}, least / -2},
                    {{M::SHIFT_RIGHT_LOGICAL}, {-7, 64}, 0},
                    {{M::CMP_LT}, {least, least + 1}, 1}});
    }
}

TEST_CASE("unsigned integers order and divide as such", "[literal]") {
    for (const DataType type : {UINT32, UINT64}) {
        const Real most = type == UINT32 ? 0x1p32L - 1 : 0x1p64L - 1;
        check_rows(type, 0,
                   {{{M::SUB}, {0, 1}, most},
                    {{M::ABS}, {most}, most},
                    {{M::MAX}, {1, most}, most},
                    {{M::DIV}, {most, 2}, (most - 1) / 2},
                    {{M::DIV}, {7, most}, 0},
                    {{M::MOD}, {most, 10}, 5},
                    {{M::SHIFT_RIGHT}, {most, 1}, (most - 1) / 2},
                    {{M::CMP_LT}, {1, most}, 1}});
    }
}

TEST_CASE("exact powers and their logarithms are exact", "[literal]") {
    for (const DataType type : {FLOAT, DOUBLE}) {
        check_rows(type, 0,
                   {{{M::POW}, {10, 2}, 100},
                    {{M::POW}, {10, 10}, 1e10},
                    {{M::POW}, {-3, 15}, -14348907},
                    {{M::POW}, {2, -140}, 0x1p-140},
                    {{M::POW}, {6.25, 1.5}, 15.625},
                    {{M::EXP2}, {127}, 0x1p127},
                    {{M::CBRT}, {-343}, -7},
                    {{M::LOG2}, {0x1p29}, 29},
                    {{M::LOG2}, {0x1p-149}, -149},
                    {{M::LOG10}, {1000}, 3},
                    {{M::LOG10}, {0.001L}, -3},
                    {{M::LOG10}, {1e30L}, 30}});
    }
}

TEST_CASE("PHILOX gives the published values of Philox2x32-10", "[literal]") {
    check_rows(UINT64, 0,
               {{{M::PHILOX}, {0, 0}, 0x6CD10DF2FF1DAE59p0L},
                {{M::PHILOX}, {0x1p64L - 1, 0xFFFFFFFFp0L}, 0xAB4FD7AD2C3F628Bp0L},
                {{M::PHILOX}, {0x85A308D3243F6A88p0L, 0x13198A2Ep0L}, 0xF62A4C12DD7CE038p0L}});
}

TEST_CASE("a bitcast reads the bits of its operand's declared type", "[literal]") {
    struct Cast {
        DataType from;
        Real value;
        DataType to;
        Real expected;
    };
    const std::vector<Cast> casts{{FLOAT, 1, INT32, 0x3F800000}, {INT32, -0x40000000, FLOAT, -2},
                                  {DOUBLE, 2, INT64, 0x1p62},    {HALF, 1, BFLOAT16, 0x1p-7},
                                  {UINT8, 200, INT8, -56},       {UINT8, 0x38, FP8_E4M3, 1},
                                  {UINT8, 0x7C, FP8_E5M2, 57344}};
    GraphBuilder builder;
    std::vector<std::pair<int, int>> ends;
    for (const Cast& cast : casts) {
        const int input = builder.input(cast.from == FLOAT ? HALF : cast.from, {1});
        const int bits = builder.apply(M::BITCAST, {builder.apply(M::IDENTITY, {input}, cast.from)}, cast.to);
        ends.emplace_back(input, builder.output(builder.apply(M::IDENTITY, {bits}, DOUBLE)));
    }
    HostTensors tensors = allocate_tensors(builder.graph());
    for (std::size_t i = 0; i < casts.size(); ++i) tensors[ends[i].first].set(0, casts[i].value);
    run_graph(builder.graph(), tensors);
    for (std::size_t i = 0; i < casts.size(); ++i) CHECK(tensors[ends[i].second].get(0) == casts[i].expected);
}

TEST_CASE("each reduction has its formula and its identity", "[literal]") {
    struct Reduction {
        R mode;
        Real of_values;
        Real of_nothing;
    };
    const std::vector<Reduction> rows{{R::ADD, -5, 0},        {R::MUL, 0, 1},    {R::MIN, -12, infinity},
                                      {R::MAX, 4, -infinity}, {R::AMAX, 12, 0},  {R::AVG, -1.25, nan_value},
                                      {R::NORM1, 19, 0},      {R::NORM2, 13, 0}, {R::MUL_NO_ZEROS, -144, 1}};
    GraphBuilder builder;
    const int values = builder.input(FLOAT, {4});
    const int nothing = builder.input(FLOAT, {0});
    std::vector<std::pair<int, Real>> expected;
    for (const Reduction& row : rows) {
        expected.emplace_back(builder.output(builder.reduce(row.mode, values, {1})), row.of_values);
        expected.emplace_back(builder.output(builder.reduce(row.mode, nothing, {1})), row.of_nothing);
    }
    HostTensors tensors = allocate_tensors(builder.graph());
    fill(tensors[values], {3, 0, -12, 4});
    run_graph(builder.graph(), tensors);
    for (const auto& [output, value] : expected) {
        CAPTURE(output, tensors[output].get(0), value);
        CHECK(is_near(tensors[output].get(0), value, 1e-6));
    }
}

TEST_CASE("AMAX of the lowest integer is 0 at any length", "[literal]") {
    GraphBuilder builder("amax", INT32);
    const int x = builder.input(INT32, {2, 1});
    const int each = builder.output(builder.reduce(R::AMAX, x, {2, 1}));
    const int both = builder.output(builder.reduce(R::AMAX, x, {1, 1}));
    HostTensors tensors = allocate_tensors(builder.graph());
    fill(tensors[x], {INT32_MIN, INT32_MIN});
    run_graph(builder.graph(), tensors);
    CHECK(values_of(tensors[each]) == std::vector<Real>{0, 0});
    CHECK(values_of(tensors[both]) == std::vector<Real>{0});
}

TEST_CASE("a virtual tensor rounds to its type", "[literal]") {
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {2});
    const int third = builder.apply(M::DIV, {x, builder.constant(FLOAT, 3)}, BFLOAT16);
    const int y =
        builder.output(builder.apply(M::CMP_EQ, {third, builder.constant(FLOAT, 0.333984375)}, BOOLEAN));
    HostTensors tensors = allocate_tensors(builder.graph());
    fill(tensors[x], {1, 2});
    run_graph(builder.graph(), tensors);
    CHECK(values_of(tensors[y]) == std::vector<Real>{1, 0});
}

TEST_CASE("no multiply-add is contracted across nodes", "[literal]") {
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {2});
    const int t = builder.apply(M::MUL, {x, builder.constant(FLOAT, 1e14)});
    const int y =
        builder.output(builder.apply(M::EXP, {builder.apply(M::SUB, {t, builder.reduce(R::MAX, t, {1})})}));
    HostTensors tensors = allocate_tensors(builder.graph());
    fill(tensors[x], {0.9, 0.1});
    run_graph(builder.graph(), tensors);
    CHECK(values_of(tensors[y]) == std::vector<Real>{1, 0});
}

TEST_CASE("every code of a narrow floating type survives decoding and encoding", "[literal]") {
    for (const int bytes : {1, 2}) {
        const int codes = 1 << 8 * bytes;
        GraphBuilder builder;
        std::vector<std::pair<int, int>> trips;
        for (const DataType type : element_types()) {
            if (!is_floating(type) || size_of(type) != bytes) continue;
            const int x = builder.input(type, {codes});
            // The compiler cannot know that the factor is 1, so it must really decode.
            const int wide = builder.apply(M::MUL, {x, builder.runtime_scalar(FLOAT)});
            trips.emplace_back(x, builder.output(builder.apply(M::IDENTITY, {wide}, type)));
        }
        HostTensors tensors = allocate_tensors(builder.graph());
        for (const auto& [x, y] : trips) {
            for (int code = 0; code < codes; ++code) tensors[x].set_bits_at(code, code);
            tensors[x + 1].set(0, 1);
        }
        run_graph(builder.graph(), tensors);
        for (const auto& [x, y] : trips) {
            std::vector<int> changed;
            for (int code = 0; code < codes; ++code) {
                const bool saturates = tensors[x].type() == FP8_E5M2 && (code & 0x7F) == 0x7C;
                const bool is_kept =
                    std::isnan(tensors[x].get(code))
                        ? std::isnan(tensors[y].get(code))
                        : static_cast<int>(tensors[y].bits_at(code)) == code - (saturates ? 1 : 0);
                if (!is_kept) changed.push_back(code);
            }
            CAPTURE(find_type(tensors[x].type())->name);
            CHECK(changed == std::vector<int>{});
        }
    }
}

TEST_CASE("a negated truth value keeps the sign of its zero", "[literal]") {
    for (const DataType type : {DataType::FLOAT, DataType::DOUBLE}) {
        GraphBuilder builder("signed_zero", type);
        const std::vector inputs{builder.input(type, {64}), builder.input(type, {64})};
        const int truth = builder.apply(M::CMP_GT, inputs, DataType::BOOLEAN);
        const int negated = builder.output(builder.apply(M::NEG, {truth}));
        const int ceiling = builder.output(builder.apply(M::CEIL, {truth}));
        HostTensors tensors = allocate_tensors(builder.graph());
        for (int i = 0; i < 64; ++i) {
            tensors[inputs[0]].set(i, i % 2);
            tensors[inputs[1]].set(i, 0);
        }
        run_graph(builder.graph(), tensors);
        CHECK(tensors[negated].get(0) == 0);
        CHECK(std::signbit(tensors[negated].get(0)));
        CHECK(tensors[negated].get(1) == -1);
        CHECK_FALSE(std::signbit(tensors[ceiling].get(0)));
    }
}

TEST_CASE("a virtual E5M2 saturates an infinity, as a stored one does", "[literal]") {
    GraphBuilder builder;
    const int input = builder.input(DataType::FP8_E5M2, {1});
    const int copy = builder.apply(M::IDENTITY, {input}, DataType::FP8_E5M2);
    const int output = builder.output(builder.apply(M::IDENTITY, {copy}, DataType::FLOAT));
    HostTensors tensors = allocate_tensors(builder.graph());
    tensors[input].set_bits_at(0, 0x7C);
    run_graph(builder.graph(), tensors);
    CHECK(tensors[output].get(0) == 57344);
}
