#include <cmath>
#include <hipfuse/half.hpp>
#include <random>
#include <set>

#include "codegen/graph/constants.hpp"
#include "codegen/graph/self_overlap.hpp"
#include "src/reference/number.hpp"
#include "tests/catch.hpp"

namespace hipfuse::testing {
namespace {

using reference::decode;
using reference::encode;

bool is_same(reference::Real a, reference::Real b) {
    return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

bool overlaps_by_counting(const Dims& dims, const Dims& strides) {
    std::set<std::int64_t> offsets;
    for (std::int64_t index = 0; index < volume(dims); ++index) {
        std::int64_t offset = 0;
        std::int64_t rest = index;
        for (std::size_t axis = 0; axis < dims.size(); rest /= dims[axis++]) {
            offset += rest % dims[axis] * strides[axis];
        }
        if (!offsets.insert(offset).second) return true;
    }
    return false;
}

TEST_CASE("the search for self-overlap agrees with counting offsets") {
    std::mt19937 random(1);
    int overlapping = 0;
    for (int round = 0; round < 4000; ++round) {
        Dims dims(1 + random() % 4);
        Dims strides(dims.size());
        for (std::int64_t& dim : dims) dim = 1 + static_cast<int>(random() % 5);
        for (std::int64_t& stride : strides) stride = static_cast<int>(random() % 41) - 20;
        CAPTURE(dims, strides);
        const bool expected = overlaps_by_counting(dims, strides);
        REQUIRE(find_self_overlap(dims, strides) == (expected ? SelfOverlap::yes : SelfOverlap::no));
        overlapping += expected ? 1 : 0;
    }
    CHECK(overlapping > 500);
    CHECK(overlapping < 3500);
    CHECK(find_self_overlap({4, 0}, {0, 0}) == SelfOverlap::no);
    CHECK(find_self_overlap({1 << 30, 1 << 30}, {1, 1 << 30}) == SelfOverlap::no);
}

TEST_CASE("a one-byte constant keeps its value in a tensor of any type") {
    using enum DataType;
    const auto bytes = {INT8, UINT8, FP8_E4M3, FP8_E5M2, FP8_E4M3_FNUZ, FP8_E5M2_FNUZ};
    for (const DataType own : bytes) {
        for (const DataType tensor : {INT8, UINT8, FP8_E4M3, FP8_E5M2_FNUZ, FLOAT}) {
            for (std::uint64_t code = 0; code < 256; ++code) {
                const Constant stored = storable_constant({own, code}, tensor);
                CAPTURE(own, tensor, code);
                REQUIRE(is_same(decode(stored.type, stored.bits), decode(own, code)));
            }
        }
    }
}

/// How many codes decode, and values near the tie above each encode, otherwise than in the reference.
template <class Narrow>
int count_wrong_conversions(DataType type) {
    int wrong = 0;
    for (std::uint32_t code = 0; code < 0xffff; ++code) {
        const float value = Narrow::from_bits(code);
        wrong += is_same(value, decode(type, code)) ? 0 : 1;
        const double tie = (static_cast<double>(value) + Narrow::from_bits(code + 1)) / 2;
        for (const double near :
             {double{value}, tie, std::nextafter(tie, 0.0), std::nextafter(tie, 2 * tie)}) {
            wrong += is_same(decode(type, Narrow(near).bits()), decode(type, encode(type, near))) ? 0 : 1;
        }
    }
    return wrong;
}

TEST_CASE("the host's half and bfloat16 round once, to nearest even") {
    CHECK(count_wrong_conversions<half>(DataType::HALF) == 0);
    CHECK(count_wrong_conversions<bfloat16>(DataType::BFLOAT16) == 0);
    CHECK(half(65519.99).bits() == 0x7bff);
    CHECK(half(65520).bits() == 0x7c00);
    CHECK(half(1e-300).bits() == 0);
    CHECK(bfloat16(-1e300).bits() == 0xff80);
    CHECK(bfloat16(1.0 / 3).bits() == 0x3eab);
}

}  // namespace
}  // namespace hipfuse::testing
