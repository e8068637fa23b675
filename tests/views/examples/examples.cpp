#include "tests/views/examples/examples.hpp"

#include "codegen/base/types.hpp"
#include "src/reference/graph_builder.hpp"

namespace hipfuse::testing {
namespace {

using M = PointwiseMode;
using R = ReductionMode;
using enum DataType;

constexpr std::int64_t tokens = 37;
constexpr std::int64_t heads = 5;

struct Builder : reference::GraphBuilder {
    using GraphBuilder::GraphBuilder;

    Dims dims_with(int x, std::int64_t axis, std::int64_t length) {
        Dims dims = tensor(x).dims;
        dims[axis] = length;
        return dims;
    }
    int reshape(int x, const Dims& dims) { return address(ReshapeOp{}, {x}, dims); }
    int transpose(int x) { return address(PermuteOp{{1, 0}}, {x}, {tensor(x).dims[1], tensor(x).dims[0]}); }
    int slice(int x, std::int64_t axis, std::int64_t start, std::int64_t count, std::int64_t step = 1) {
        return address(SliceOp{axis, start, step}, {x}, dims_with(x, axis, count));
    }
    int concat(const std::vector<int>& parts, std::int64_t axis) {
        std::int64_t length = 0;
        for (const int part : parts) length += tensor(part).dims[axis];
        return address(ConcatOp{axis}, parts, dims_with(parts[0], axis, length));
    }
    int gather(int x, int index, std::int64_t axis, OutOfRange out_of_range = OutOfRange::ERROR) {
        return address(GatherOp{axis, out_of_range}, {x, index},
                       dims_with(x, axis, tensor(index).dims[axis]));
    }
    int pad(int x, std::int64_t axis, std::int64_t before, std::int64_t after, PadMode mode) {
        std::vector inputs{x};
        if (mode == PadMode::CONSTANT) inputs.push_back(constant(tensor(x).type, -2));
        return address(PadOp{axis, before, mode}, inputs,
                       dims_with(x, axis, before + tensor(x).dims[axis] + after));
    }
    int along(R mode, int x, std::int64_t axis) { return reduce(mode, x, dims_with(x, axis, 1)); }
    int mul(int a, int b) { return apply(M::MUL, {a, b}); }
    int normalise(int x, std::int64_t axis) { return apply(M::DIV, {x, along(R::NORM2, x, axis)}); }

    GraphSpec finish(int result, DataType type = BFLOAT16) {
        output(apply(M::IDENTITY, {result}, type));
        return graph();
    }
};

GraphSpec grouped_scales() {
    Builder g("the product of two halves, scaled in groups");
    const int x = g.input(BFLOAT16, {tokens, 768});
    const int groups = g.reshape(g.mul(g.slice(x, 1, 0, 384), g.slice(x, 1, 384, 384)), {tokens, 3, 128});
    const int scales = g.along(R::AMAX, groups, 2);
    g.output(g.reshape(scales, {tokens, 3}));
    return g.finish(g.reshape(g.apply(M::DIV, {groups, scales}), {tokens, 384}));
}

GraphSpec stored_and_grouped() {
    Builder g("a value that is stored whole and reduced in groups");
    const int y = g.output(g.apply(M::ABS, {g.input(FLOAT, {tokens, 384})}));
    return g.finish(g.along(R::MAX, g.reshape(y, {tokens, 3, 128}), 2), FLOAT);
}

GraphSpec swapped_halves() {
    Builder g("both halves from both halves");
    const int x = g.input(BFLOAT16, {tokens, 400});
    const int a = g.slice(x, 1, 0, 200);
    const int b = g.slice(x, 1, 200, 200);
    return g.finish(g.concat({g.mul(a, b), g.apply(M::SUB, {a, b})}, 1));
}

GraphSpec rotary(const char* name, bool is_interleaved, bool is_normalised, std::int64_t turned = 64) {
    Builder g(name);
    int x = g.input(BFLOAT16, {tokens, heads, 128});
    if (is_normalised) x = g.mul(g.normalise(x, 2), g.input(BFLOAT16, {128}));
    const int angles = g.gather(g.input(BFLOAT16, {50, 1, 2 * turned}), g.input(INT64, {tokens, 1, 1}), 0);
    const int cos = g.slice(angles, 2, 0, turned);
    const int sin = g.slice(angles, 2, turned, turned);
    const int a = g.slice(x, 2, 0, turned, is_interleaved ? 2 : 1);
    const int b = g.slice(x, 2, is_interleaved ? 1 : turned, turned, is_interleaved ? 2 : 1);
    std::vector parts{g.apply(M::SUB, {g.mul(a, cos), g.mul(b, sin)}),
                      g.apply(M::ADD, {g.mul(b, cos), g.mul(a, sin)})};
    if (turned < 64) parts.push_back(g.slice(x, 2, 2 * turned, 128 - 2 * turned));
    if (!is_interleaved) return g.finish(g.concat(parts, 2));
    for (int& part : parts) part = g.reshape(part, {tokens, heads, turned, 1});
    return g.finish(g.reshape(g.concat(parts, 3), {tokens, heads, 128}));
}

GraphSpec unpacked() {
    Builder g("two values from each byte");
    const int bytes = g.input(UINT8, {tokens, 256, 1});
    const int both = g.concat({g.apply(M::NEG, {bytes}), g.apply(M::ABS, {bytes})}, 2);
    return g.finish(g.reshape(g.mul(g.reshape(both, {tokens, 16, 32}), g.input(BFLOAT16, {tokens, 16, 1})),
                              {tokens, 512}));
}

GraphSpec labelled(std::int64_t classes) {
    Builder g("a softmax and the entry of a label");
    const int logits = g.input(BFLOAT16, {6, classes});
    const int shifted = g.apply(M::SUB, {logits, g.along(R::MAX, logits, 1)});
    const int weights = g.apply(M::EXP, {shifted});
    const int shares = g.apply(M::DIV, {weights, g.along(R::ADD, weights, 1)});
    g.output(g.reshape(g.gather(shares, g.input(INT64, {6, 1}), 1), {6}));
    return g.finish(shares);
}

GraphSpec paged() {
    Builder g("two scatters by one index");
    const int keys = g.input(BFLOAT16, {tokens, heads, 64});
    const int slots = g.input(INT64, {tokens, 1, 1});
    for (const int rows : {keys, g.input(BFLOAT16, {tokens, heads, 64})})
        g.output(g.address(ScatterOp{0, OutOfRange::ERROR, true}, {rows, slots}, {90, heads, 64}));
    return g.graph();
}

GraphSpec both_layouts() {
    Builder g("a result and its transpose");
    const int y = g.output(g.apply(M::ABS, {g.input(FLOAT, {96, 160})}));
    return g.finish(g.transpose(y), FLOAT);
}

GraphSpec symmetrised() {
    Builder g("a matrix plus its transpose");
    const int x = g.apply(M::ABS, {g.input(FLOAT, {70, 70})});
    return g.finish(g.apply(M::ADD, {x, g.transpose(x)}), FLOAT);
}

GraphSpec refolded(const char* name, const Dims& strides) {
    Builder g(name);
    const int y = g.reshape(g.apply(M::ABS, {g.input(FLOAT, {6, 35}, strides)}), {14, 15});
    return g.finish(g.mul(y, g.input(FLOAT, {15})));
}

GraphSpec joined_rows() {
    Builder g("a reduction along a concatenation");
    const int x = g.concat({g.input(FLOAT, {tokens, 40}), g.input(FLOAT, {tokens, 40})}, 1);
    return g.finish(g.normalise(x, 1));
}

GraphSpec unequal_pieces() {
    Builder g("a concatenation of two shapes");
    return g.finish(g.concat({g.input(FLOAT, {tokens, 40}), g.input(FLOAT, {tokens, 9})}, 1));
}

GraphSpec gathered_sums() {
    Builder g("a gather from sums");
    return g.finish(g.gather(g.along(R::ADD, g.input(FLOAT, {tokens, 40}), 1), g.input(INT32, {90, 1}), 0));
}

GraphSpec gathered_pieces() {
    Builder g("a gather across a concatenation");
    const int x = g.concat({g.input(FLOAT, {9, 40}), g.input(FLOAT, {9, 40})}, 0);
    return g.finish(g.gather(x, g.input(INT32, {30, 1}), 0));
}

GraphSpec shifted_sums() {
    Builder g("sums that are needed at two places");
    const int sums = g.along(R::ADD, g.input(FLOAT, {tokens, 40}), 1);
    return g.finish(g.mul(g.slice(sums, 0, 0, tokens - 1), g.slice(sums, 0, 1, tokens - 1)));
}

GraphSpec chained_gathers() {
    Builder g("gathers along two axes, by a gathered index");
    const int rows = g.gather(g.input(INT32, {12, 1}), g.input(INT32, {20, 1}), 0, OutOfRange::SKIP);
    const int x = g.slice(g.input(FLOAT, {tokens, 40}), 0, tokens - 1, tokens, -1);
    return g.finish(g.gather(g.gather(x, rows, 0, OutOfRange::SKIP), g.input(INT64, {20, 7}), 1));
}

GraphSpec long_chain() {
    Builder g("two views of a long chain");
    int x = g.input(FLOAT, {4, 9});
    for (int step = 0; step < 300; ++step) x = g.apply(M::NEG, {x});
    return g.finish(g.mul(g.slice(x, 1, 0, 8), g.slice(x, 1, 1, 8)));
}

GraphSpec many_pieces() {
    Builder g("a concatenation of many pieces");
    const int x = g.input(FLOAT, {20, 8});
    std::vector<int> rows;
    for (int row = 0; row < 20; ++row) rows.push_back(g.slice(x, 0, row * 7 % 20, 1));
    return g.finish(g.along(R::MAX, g.concat(rows, 0), 1));
}

/// The greatest element of a square around each of the last two axes' points.
GraphSpec pool(const char* name, DataType type, const Dims& dims, std::int64_t reach, PadMode mode) {
    Builder g(name);
    const int padded = g.pad(g.pad(g.input(type, dims), 1, reach, reach, mode), 2, reach, reach, mode);
    int greatest = -1;
    for (std::int64_t row = 0; row <= 2 * reach; ++row) {
        for (std::int64_t column = 0; column <= 2 * reach; ++column) {
            const int window = g.slice(g.slice(padded, 1, row, dims[1]), 2, column, dims[2]);
            greatest = greatest < 0 ? window : g.apply(M::MAX, {greatest, window});
        }
    }
    return g.finish(greatest, type);
}

GraphSpec rolled() {
    Builder g("a roll along two axes");
    return g.finish(
        g.pad(g.pad(g.input(BFLOAT16, {tokens, 200}), 0, 5, -5, PadMode::WRAP), 1, -67, 67, PadMode::WRAP));
}

/// Most lanes of its group lie far beyond the array.
GraphSpec rolled_flat() {
    Builder g("a roll of a small flat array, then a norm");
    const int moved = g.pad(g.input(FLOAT, {12}), 0, 5, -5, PadMode::WRAP);
    return g.finish(g.normalise(g.reshape(moved, {3, 4}), 1));
}

GraphSpec embedded() {
    Builder g("rows by an index, split into batches and normalised");
    const int table = g.input(BFLOAT16, {50, 64});
    const int rows = g.gather(table, g.input(INT64, {36, 1}), 0);
    return g.finish(g.normalise(g.reshape(rows, {4, 9, 64}), 2));
}

GraphSpec repeating(const char* name, std::int64_t writes, std::int64_t places) {
    Builder g(name);
    const int rows = g.input(BFLOAT16, {writes, 64});
    g.output(g.address(ScatterOp{0}, {rows, g.input(INT64, {writes, 1})}, {places, 64}));
    return g.graph();
}

GraphSpec combined(const char* name, R combine, DataType type, const Dims& written, const Dims& dims) {
    Builder g(name, size_of(type) < 4 ? FLOAT : type);
    const std::vector inputs{g.input(type, written), g.input(INT32, {written[0], 1}), g.input(type, dims)};
    g.output(g.address(ScatterOp{0, OutOfRange::SKIP, false, combine}, inputs, dims));
    return g.graph();
}

GraphSpec updated_and_read() {
    Builder g("a cache that is updated, then read");
    const int cache = g.input(BFLOAT16, {heads, 90, 64});
    const std::vector inputs{g.input(BFLOAT16, {heads, 1, 64}), g.input(INT64, {1, 1, 1}), cache};
    const int updated = g.address(ScatterOp{1}, inputs, {heads, 90, 64});
    g.finish(updated);
    return g.finish(g.along(R::MAX, updated, 1));
}

}  // namespace

std::vector<ViewExample> view_examples() {
    return {
        {grouped_scales(), 1, "", false, 16},
        {stored_and_grouped(), 1, "", true},
        {swapped_halves(), 1, "", true, 16},
        {rotary("rotary by halves", false, false), 1, "", true, 16},
        {rotary("rotary by pairs", true, false), 1, "", true, 16},
        {rotary("a norm, then rotary by halves", false, true), 1, "", true, 16},
        {rotary("a norm, then rotary by pairs", true, true), 1, "", true, 16},
        {rotary("rotary on part of a head", false, false, 16), 2, "covers the shape", false, 16},
        {unpacked(), 1, "", false, 4},
        {labelled(264), 1, "", true},
        {labelled(20011), 1, "", true},
        {paged(), 1, "", false, 16},
        {both_layouts(), 1},
        {symmetrised(), 1},
        {refolded("a reshape across packed rows", {35, 1}), 1},
        {refolded("a reshape across padded rows", {36, 1}), 2, "an order that strides cannot express"},
        {joined_rows(), 1},
        {unequal_pieces(), 2, "covers the shape"},
        {gathered_sums(), 2, "gathers from a reduction's results"},
        {gathered_pieces(), 2, "an order that strides cannot express"},
        {shifted_sums(), 2, "needed in another form too"},
        {chained_gathers(), 1},
        {long_chain(), 2, "too costly to compute again"},
        {many_pieces(), 2, "reduces pieces that do not line up"},
        {pool("a padded pool", FLOAT, {3, 14, 56}, 2, PadMode::CONSTANT), 1, "", false, 16},
        {pool("a pool with a mirror", BFLOAT16, {2, 9, 40}, 1, PadMode::REFLECT), 1, "", false, 16},
        {pool("a pool of odd rows", FLOAT, {2, 7, 19}, 1, PadMode::SYMMETRIC), 1},
        {pool("a pool on a torus", DOUBLE, {2, 5, 6}, 1, PadMode::WRAP), 1},
        {rolled(), 1, "", false, 16},
        {rolled_flat(), 1},
        {embedded(), 1, "", false, 16},
        {repeating("a few writes that may repeat", 12, 5), 1, "", false, 16},
        {repeating("many writes that may repeat", 300, 70), 3, "the last write", false, 16},
        {combined("sums by an index", R::ADD, FLOAT, {300, 70}, {20, 70}), 2, "scatters over", true},
        {combined("a histogram", R::ADD, INT64, {3000, 1}, {20, 1}), 2, "scatters over", true},
        {combined("maxima by an index", R::MAX, BFLOAT16, {300, 9}, {20, 9}), 3, "result is read"},
        {updated_and_read(), 3, "result is read", true},
    };
}

std::vector<reference::Case> view_cases() {
    std::vector<reference::Case> cases;
    for (ViewExample& example : view_examples())
        cases.push_back({.graph = std::move(example.graph), .must_run_in_place = example.runs_in_place});
    return cases;
}

}  // namespace hipfuse::testing
