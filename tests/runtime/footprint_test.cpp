#include "src/runtime/footprint.hpp"

#include <algorithm>
#include <set>

#include "src/reference/random.hpp"
#include "tests/catch.hpp"

namespace hipfuse {
namespace {

using reference::Random;

struct View {
    TensorLayout layout;
    int bytes = 1;
    std::int64_t address = 0;
};

Overlap overlap_of(const View& a, const View& b) {
    return find_overlap(footprint_of(a.layout, a.bytes), footprint_of(b.layout, b.bytes),
                        b.address - a.address);
}

std::set<std::int64_t> bytes_of(const View& view) {
    std::set<std::int64_t> bytes;
    for (std::int64_t element = 0; element < volume(view.layout.dims); ++element) {
        std::int64_t address = view.address;
        for (std::int64_t axis = 0, rest = element; axis < std::ssize(view.layout.dims); ++axis) {
            address += rest % view.layout.dims[axis] * view.layout.strides[axis] * view.bytes;
            rest /= view.layout.dims[axis];
        }
        for (int byte = 0; byte < view.bytes; ++byte) bytes.insert(address + byte);
    }
    return bytes;
}

TEST_CASE("overlap agrees with a list of every byte, for any strides") {
    Random random(1);
    const auto any_view = [&] {
        View view{{}, random.pick({1, 2, 4, 8})};
        view.address = random.between(-20, 20) * view.bytes;
        const std::int64_t largest = random.pick({4, 20, 90});
        for (std::int64_t axes = random.between(0, 3); axes > 0; --axes) {
            view.layout.dims.push_back(random.chance(0.02) ? 0 : random.between(1, 4));
            view.layout.strides.push_back(random.between(-largest, largest));
        }
        return view;
    };
    int sharing = 0;
    int interleaved = 0;
    for (int trial = 0; trial < 20'000; ++trial) {
        const View a = any_view();
        const View b = any_view();
        const std::set<std::int64_t> as = bytes_of(a);
        const std::set<std::int64_t> bs = bytes_of(b);
        const bool shares = std::ranges::any_of(as, [&](std::int64_t byte) { return bs.contains(byte); });
        if (overlap_of(a, b) != (shares ? Overlap::yes : Overlap::no)) FAIL("trial " << trial);
        if (shares) {
            ++sharing;
        } else if (!as.empty() && !bs.empty() && *as.begin() < *bs.rbegin() && *bs.begin() < *as.rbegin()) {
            ++interleaved;
        }
    }
    CHECK(sharing > 2000);
    CHECK(interleaved > 2000);
}

/// Adds a slice of an axis to a view, and gives its coordinates.
std::set<std::int64_t> add_slice(View& view, std::int64_t extent, std::int64_t pitch, Random& random) {
    const std::int64_t step = random.between(1, std::min(extent, random.pick<std::int64_t>({2, 7, 300})));
    const std::int64_t start = random.between(0, random.chance(0.7) ? step - 1 : extent - 1);
    const std::int64_t most = std::min<std::int64_t>((extent - 1 - start) / step + 1, 200);
    const std::int64_t count = random.chance(0.7) ? most : random.between(1, most);
    const bool is_reversed = random.chance(0.3);
    view.layout.dims.push_back(count);
    view.layout.strides.push_back((is_reversed ? -step : step) * pitch / view.bytes);
    view.address += (start + (is_reversed ? (count - 1) * step : 0)) * pitch;
    std::set<std::int64_t> coordinates;
    for (std::int64_t taken = 0; taken < count; ++taken) coordinates.insert(start + taken * step);
    return coordinates;
}

TEST_CASE("two slices of a large array overlap exactly if they meet on every axis") {
    Random random(2);
    int disjoint = 0;
    constexpr int trials = 5000;
    for (int trial = 0; trial < trials; ++trial) {
        // Each view takes one field of a record of 8 bytes.
        View a{{}, random.pick({1, 2, 4, 8})};
        View b{{}, random.pick({4, 8})};
        a.address = random.between(0, 8 / a.bytes - 1) * a.bytes;
        b.address = random.between(0, 8 / b.bytes - 1) * b.bytes;
        bool shares = a.address < b.address + b.bytes && b.address < a.address + a.bytes;
        std::int64_t pitch = 8;
        for (std::int64_t axes = random.between(1, 8); axes > 0 && pitch < std::int64_t{1} << 44; --axes) {
            const std::int64_t extent = random.between(1, random.pick({5, 60, 50'000}));
            const std::set<std::int64_t> as = add_slice(a, extent, pitch, random);
            const std::set<std::int64_t> bs = add_slice(b, extent, pitch, random);
            shares = shares && std::ranges::any_of(as, [&](std::int64_t own) { return bs.contains(own); });
            pitch *= extent;
        }
        if (overlap_of(a, b) != (shares ? Overlap::yes : Overlap::no)) FAIL("trial " << trial);
        disjoint += shares ? 0 : 1;
    }
    CHECK(disjoint > trials / 10);
    CHECK(disjoint < trials * 9 / 10);
}

TEST_CASE("long axes with large coprime steps are decided") {
    // 1000003 i = 1 + 999983 j first holds at i = 649989.
    const View other{{{1'000'000}, {999'983}}, 1, 1};
    CHECK(overlap_of({{{649'989}, {1'000'003}}}, other) == Overlap::no);
    CHECK(overlap_of({{{649'990}, {1'000'003}}}, other) == Overlap::yes);
}

TEST_CASE("spans of nearly 63 bits do not overflow") {
    constexpr std::int64_t far = INT64_MAX - 8;
    CHECK(overlap_of({{{2}, {far}}}, {{{2}, {-far}}, 1, 1}) == Overlap::no);
    CHECK(overlap_of({{{2}, {far}}}, {{{2}, {-far + 1}}, 1, far - 1}) == Overlap::yes);
}

TEST_CASE("a search that runs out is not taken for a proof") {
    Random random(3);
    View a;
    View b;
    for (View* view : {&a, &b}) {
        for (int axis = 0; axis < 16; ++axis) {
            view->layout.dims.push_back(2);
            view->layout.strides.push_back(random.between(std::int64_t{1} << 50, std::int64_t{1} << 51));
        }
    }
    b.address = 12345;
    CHECK(overlap_of(a, b) == Overlap::undecided);
}

}  // namespace
}  // namespace hipfuse
