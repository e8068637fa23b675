// Tensors that share memory. The values are small integers, so every result is exact.
#include "tests/api/support.hpp"

namespace hipfuse::testing {
namespace {

using enum PointwiseMode;

Floats tabulate(std::int64_t count, const std::function<std::int64_t(std::int64_t)>& value) {
    Floats values(count);
    for (std::int64_t index = 0; index < count; ++index) values[index] = static_cast<float>(value(index));
    return values;
}

TEST_CASE_METHOD(RunningGraph, "several outputs may be exactly inputs") {
    const std::int64_t count = GENERATE(5, 100'003);
    const TensorPtr a = input("a", {count}, {1});
    const TensorPtr b = input("b", {count}, {1});
    const TensorPtr sum = output("sum", apply(ADD, a, b));
    const TensorPtr difference = output("difference", apply(SUB, a, b));
    build();
    const DeviceBuffer as = upload(counting(count));
    const DeviceBuffer bs = upload(Floats(count, 3));
    succeeds(run({{a, as.data()}, {b, bs.data()}, {sum, bs.data()}, {difference, as.data()}}));
    CHECK((download(bs) == counting(count, 3)));
    CHECK((download(as) == counting(count, -3)));
}

TEST_CASE_METHOD(RunningGraph, "a row norm runs in place") {
    const std::int64_t length = GENERATE(3, 1001);
    const std::int64_t count = 600 * length;
    const TensorPtr x = input("x", {600, length}, {length, 1});
    const TensorPtr y = output("y", apply(SUB, x, reduce(ReductionMode::MAX, x, {600, 1})));
    build();
    const DeviceBuffer memory = upload(counting(count));
    succeeds(run({{x, memory.data()}, {y, memory.data()}}));
    CHECK((download(memory) == tabulate(count, [&](auto index) { return index % length - length + 1; })));
}

TEST_CASE_METHOD(RunningGraph, "any other graph in place is right, or is refused with nothing written") {
    constexpr std::int64_t side = 300;
    const TensorPtr x = input("x", {side, side}, {side, 1});
    const TensorPtr small = input("small", {side}, {1});
    const TensorPtr stepped = output("stepped", apply(NEG, small));
    const TensorPtr negated = output("negated", apply(NEG, x));
    const TensorPtr spread = apply(ADD, apply(SUB, x, reduce(ReductionMode::MIN, x, {1, side})), small);
    const TensorPtr y = output("y", apply(SUB, spread, reduce(ReductionMode::MIN, x, {side, 1})));
    build();
    const bool is_x_replaced = GENERATE(true, false);
    const DeviceBuffer xs = upload(counting(side * side));
    const DeviceBuffer smalls = upload(counting(side));
    const DeviceBuffer spare = upload(Floats(side * side));
    const DeviceBuffer ys = upload(Floats(side * side));
    const DeviceBuffer& negateds = is_x_replaced ? xs : spare;
    const DeviceBuffer& steppeds = is_x_replaced ? spare : smalls;
    const Error error = run({{x, xs.data()},
                             {small, smalls.data()},
                             {negated, negateds.data()},
                             {stepped, steppeds.data()},
                             {y, ys.data()}});
    if (error.is_good()) {
        CHECK((download(ys) == tabulate(side * side, [](auto index) { return index % side; })));
        CHECK((download(negateds) == tabulate(side * side, std::negate())));
        CHECK(download(steppeds)[side - 1] == 1 - side);
    } else {
        check_words(error.err_msg, {is_x_replaced ? "\"negated\"" : "\"stepped\""});
        CHECK((download(xs) == counting(side * side)));
        CHECK(download(smalls) == counting(side));
        CHECK((download(ys) == Floats(side * side)));
    }
}

TEST_CASE_METHOD(RunningGraph, "interleaved tensors and disjoint slices of one buffer work") {
    const auto [stride, offset, expected] = GENERATE(table<Sizes, int, Floats>({
        {{4, 2}, 1, {1, -1, 3, -3, 5, -5, 7, -7}},
        {{4, 1}, 2, {1, 2, -1, -2, 5, 6, -5, -6}},
        {{2, 1}, 4, {1, 2, 3, 4, -1, -2, -3, -4}},
    }));
    const TensorPtr x = input("x", {2, 2}, stride);
    const TensorPtr y = output("y", apply(NEG, x));
    build();
    const DeviceBuffer memory = upload(counting(8, 1));
    succeeds(run({{x, memory.data()}, {y, at(memory, offset)}}));
    CHECK(download(memory) == expected);
}

TEST_CASE_METHOD(RunningGraph, "inputs may overlap each other in any way") {
    const TensorPtr forward = input("forward", {4}, {1});
    const TensorPtr backward = input("backward", {4}, {-1});
    const TensorPtr y = output("y", apply(MUL, forward, backward));
    build();
    const DeviceBuffer xs = upload({1, 2, 3, 4, 5});
    const DeviceBuffer ys = upload(Floats(4));
    succeeds(run({{forward, xs.data()}, {backward, at(xs, 4)}, {y, ys.data()}}));
    CHECK(download(ys) == Floats{5, 8, 9, 8});
}

TEST_CASE_METHOD(RunningGraph, "other overlap is refused, naming both tensors") {
    const TensorPtr x = input("x", {4, 4}, {4, 1});
    const TensorPtr y = output("y", apply(NEG, x));
    const TensorPtr z = output("z", apply(ABS, x));
    int y_offset = 0;
    const int z_offset = 40;
    std::string other = "\"x\"";
    SECTION("dense ranges that partly overlap") { y_offset = GENERATE(1, 15); }
    SECTION("one pointer with two layouts") { y->set_stride({1, 4}); }
    SECTION("one pointer with two element sizes") { y->set_data_type(DataType::HALF); }
    SECTION("two outputs in one place") {
        y_offset = z_offset;
        other = "\"z\"";
    }
    build();
    const DeviceBuffer memory = upload(counting(64));
    const Error error = run({{x, memory.data()}, {y, at(memory, y_offset)}, {z, at(memory, z_offset)}});
    fails(error, ErrorCode::INVALID_VALUE, {"\"y\"", other});
    CHECK(error.cause == ErrorCause::OVERLAP);
    CHECK(download(memory) == counting(64));
}

TEST_CASE_METHOD(RunningGraph, "strided views of one array are refused only if they share an element") {
    const TensorPtr x = input("x", {2, 3}, {6, -1});
    const TensorPtr y = output("y", apply(NEG, x));
    y->set_stride({6, 1});
    build();
    const DeviceBuffer memory = upload(counting(12, 1));
    for (const int first_column : {0, 1, 2}) {
        CHECK(run({{x, at(memory, 2)}, {y, at(memory, first_column)}}).cause == ErrorCause::OVERLAP);
        CHECK(download(memory) == counting(12, 1));
    }
    succeeds(run({{x, at(memory, 2)}, {y, at(memory, 3)}}));
    CHECK(download(memory) == Floats{1, 2, 3, -3, -2, -1, 7, 8, 9, -9, -8, -7});
}

TEST_CASE_METHOD(RunningGraph, "the workspace may lie in a tensor's padding, but on none of its elements") {
    constexpr std::int64_t pitch = 4096;
    const TensorPtr x = input("x", {3, 4}, {pitch, 1});
    x->set_data_type(DataType::FLOAT);
    const ops::Expr sums = ops::sum(ops::Expr(graph, x), 1);
    const TensorPtr y = ops::output(ops::slice(sums, 0, 1, 3) - ops::slice(sums, 0, 0, 2), "y");
    build();
    REQUIRE(workspace.size() > 0);
    const DeviceBuffer memory = upload(counting(3 * pitch));
    const DeviceBuffer ys = upload(Floats(2));
    const std::unordered_map<TensorPtr, void*> pointers{{x, memory.data()}, {y, ys.data()}};
    const Error error = graph.execute(handle, pointers, at(memory, pitch));
    fails(error, {"workspace", "\"x\""});
    CHECK(error.cause == ErrorCause::OTHER);
    succeeds(graph.execute(handle, pointers, at(memory, pitch + 4)));
    CHECK(download(ys) == Floats{4 * pitch, 4 * pitch});
}

}  // namespace
}  // namespace hipfuse::testing
