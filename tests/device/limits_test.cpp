// Graphs past the limits of arguments, grids, 32-bit offsets and float sums. Those tagged [.huge] take
// gigabytes, and run only when asked for.
#include <algorithm>
#include <cstring>

#include "src/reference/random_inputs.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

using Bytes = std::vector<std::byte>;

/// `count` bytes that count up from `first`, and start again every `period`.
Bytes sawtooth(std::size_t count, int period, int first = 0) {
    Bytes bytes(count);
    for (std::size_t i = 0; i < count; ++i) bytes[i] = static_cast<std::byte>(first + i % period);
    return bytes;
}

/// Memory that is too large to mirror on the host.
class Huge {
public:
    explicit Huge(std::size_t bytes) : bytes_(bytes), buffer_(*device(), bytes, 256) {}

    std::byte* data() const { return buffer_.data(); }

    void fill_with_copies(const Bytes& block) const {
        for (std::size_t at = 0; at < bytes_; at += block.size()) {
            device()->upload(data() + at, block.data(), std::min(block.size(), bytes_ - at), nullptr);
        }
    }

    bool is_copies_of(const Bytes& block) const {
        Bytes found(block.size());
        for (std::size_t at = 0; at < bytes_; at += block.size()) {
            const std::size_t size = std::min(block.size(), bytes_ - at);
            device()->download(found.data(), data() + at, size, nullptr);
            if (std::memcmp(found.data(), block.data(), size) != 0) return false;
        }
        return buffer_.guards_intact();
    }

private:
    std::size_t bytes_;
    GuardedBuffer buffer_;
};

/// The pointers go by tensor index.
void execute(const GraphSpec& graph, const std::vector<std::pair<int, void*>>& tensors) {
    const UidPlan plan(graph, device());
    const Huge workspace(plan.workspace_bytes());
    std::unordered_map<std::int64_t, void*> pointers;
    for (const auto& [index, pointer] : tensors) pointers[graph.tensors[index].uid] = pointer;
    plan.execute(PointerMap(pointers), workspace.data(), nullptr);
    device()->synchronize(nullptr);
}

void check_average(std::int64_t length) {
    const std::vector tenths(1 << 20, 0.1F);
    Bytes block(tenths.size() * sizeof(float));
    std::memcpy(block.data(), tenths.data(), block.size());
    const Huge input(2 * length * sizeof(float));
    input.fill_with_copies(block);
    for (const bool along_rows : {true, false}) {
        GraphBuilder builder;
        const int x = builder.input(FLOAT, along_rows ? Dims{2, length} : Dims{length, 2});
        const int y = builder.output(builder.reduce(R::AVG, x, along_rows ? Dims{2, 1} : Dims{1, 2}));
        std::vector<float> means(2);
        const Huge output(2 * sizeof(float));
        execute(builder.graph(), {{x, input.data()}, {y, output.data()}});
        device()->download(means.data(), output.data(), 2 * sizeof(float), nullptr);
        CAPTURE(along_rows, means);
        for (const float mean : means) CHECK(is_near(mean, 0.1, 1e-5));
    }
}

}  // namespace

TEST_CASE("a chain over 1,000 inputs", "[limits]") {
    GraphBuilder builder;
    std::vector inputs{builder.input(FLOAT, {37})};
    int sum = inputs[0];
    while (inputs.size() < 1000) {
        inputs.push_back(builder.input(FLOAT, {37}));
        sum = builder.apply(M::ADD, {sum, inputs.back()});
    }
    builder.output(sum);
    HostTensors tensors = allocate_tensors(builder.graph());
    std::vector<Real> expected;
    for (int i = 0; i < 37; ++i) {
        for (int term = 0; term < 1000; ++term) tensors[inputs[term]].set(i, term + i);
        expected.push_back(499'500 + 1000 * i);
    }
    run_graph(builder.graph(), tensors);
    CHECK(values_of(tensors[sum]) == expected);
}

TEST_CASE("a transpose with more rows than a grid has", "[limits]") {
    constexpr std::int64_t rows = 4'194'305;
    for (const bool transposes_input : {true, false}) {
        const Dims packed{2, 1};
        const Dims transposed{1, rows};
        GraphBuilder builder;
        const int x = builder.input(INT8, {rows, 2}, transposes_input ? transposed : packed);
        const int y =
            builder.output(builder.apply(M::IDENTITY, {x}, INT8), transposes_input ? packed : transposed);
        HostTensors tensors = random_inputs(builder.graph(), 0);
        run_graph(builder.graph(), tensors);
        HostTensor expected(builder.tensor(y));
        copy_elements(tensors[x], expected);
        CHECK(std::memcmp(expected.data(), tensors[y].data(), 2 * rows) == 0);
    }
}

TEST_CASE("the average of 2^22 copies of 0.1", "[limits]") { check_average(1 << 22); }

TEST_CASE("the average of 2^26 copies of 0.1", "[.huge]") { check_average(1 << 26); }

TEST_CASE("few elements with offsets past 32 bits", "[.huge]") {
    constexpr std::int64_t stride = 1 << 26;
    const Bytes rows = sawtooth(320, 251);
    const Huge spread(39 * stride + 8);
    for (const std::int64_t sign : {1, -1}) {
        std::byte* const origin = spread.data() + (sign < 0 ? 39 * stride : 0);
        for (int row = 0; row < 40; ++row)
            device()->upload(origin + sign * row * stride, &rows[row * 8], 8, nullptr);
        GraphBuilder builder;
        const int x = builder.input(INT8, {40, 8}, {sign * stride, 1});
        const int y = builder.output(builder.apply(M::IDENTITY, {x}, INT8));
        const Huge packed(320);
        execute(builder.graph(), {{x, origin}, {y, packed.data()}});
        CHECK(packed.is_copies_of(rows));
    }
}

TEST_CASE("small inputs broadcast to more than 2^31 elements", "[.huge]") {
    constexpr std::int64_t rows = 65'536;
    constexpr std::int64_t columns = 32'769;
    constexpr int period = 61;
    GraphBuilder builder;
    const int a = builder.input(INT8, {rows, 1});
    const int b = builder.input(INT8, {1, columns});
    const int y = builder.output(builder.apply(M::ADD, {a, b}, INT8));
    const Huge down(rows);
    const Huge across(columns);
    const Huge sums(rows * columns);
    down.fill_with_copies(sawtooth(rows, period));
    across.fill_with_copies(sawtooth(columns, 59));
    execute(builder.graph(), {{a, down.data()}, {b, across.data()}, {y, sums.data()}});
    Bytes block;
    for (int row = 0; row < period; ++row) {
        const Bytes line = sawtooth(columns, 59, row);
        block.insert(block.end(), line.begin(), line.end());
    }
    CHECK(sums.is_copies_of(block));
}

TEST_CASE("2^32 + 1 elements", "[.huge]") {
    constexpr std::int64_t count = (1LL << 32) + 1;
    constexpr std::int64_t period = 251;
    const Huge input(count);
    input.fill_with_copies(sawtooth(period << 16, period));
    SECTION("mapped") {
        GraphBuilder builder;
        const int x = builder.input(UINT8, {count});
        const int y = builder.output(builder.apply(M::ADD, {x, builder.constant(FLOAT, 1)}, UINT8));
        const Huge output(count);
        execute(builder.graph(), {{x, input.data()}, {y, output.data()}});
        CHECK(output.is_copies_of(sawtooth(period << 16, period, 1)));
    }
    SECTION("summed") {
        GraphBuilder builder("sum", INT64);
        const int x = builder.input(UINT8, {count});
        const int y = builder.output(builder.reduce(R::ADD, x, {1}));
        std::int64_t sum = 0;
        const Huge output(sizeof sum);
        execute(builder.graph(), {{x, input.data()}, {y, output.data()}});
        device()->download(&sum, output.data(), sizeof sum, nullptr);
        const auto sum_below = [](std::int64_t end) { return end * (end - 1) / 2; };
        CHECK(sum == count / period * sum_below(period) + sum_below(count % period));
    }
}
