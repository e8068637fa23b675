// Four of a CPU's packs as one value. A CPU looks too short a way ahead to overlap one pack's long formula
// with the next one's, so a formula that is given a bundle does each step for all four. The bits are the
// same. A bundle has no comparisons.
#pragma once

#include "primitives.hpp"

#if HF_PACK > 1
namespace hf::math {

struct Bundle {
    F32 pack[4];

    HF_FN Bundle(F32 a, F32 b, F32 c, F32 d) : pack{a, b, c, d} {}
    HF_FN Bundle(F32 all) : Bundle(all, all, all, all) {}
    HF_FN Bundle(float all = 0) : Bundle(splat(all)) {}
};

template <>
constexpr bool is_single<Bundle> = true;
template <>
struct Traits<Bundle> : Traits<F32> {};

template <class Step, class... Bundles>
HF_FN Bundle each(Step step, const Bundles&... x) {
    return {step(x.pack[0]...), step(x.pack[1]...), step(x.pack[2]...), step(x.pack[3]...)};
}
#define HF_EACH_PACK(function, ...) \
    each([](auto... packs) __attribute__((always_inline)) { return function; }, __VA_ARGS__)

HF_FN Bundle operator+(Bundle a, Bundle b) { return HF_EACH_PACK((... + packs), a, b); }
HF_FN Bundle operator-(Bundle a, Bundle b) { return HF_EACH_PACK((... - packs), a, b); }
HF_FN Bundle operator*(Bundle a, Bundle b) { return HF_EACH_PACK((... * packs), a, b); }
HF_FN Bundle operator/(Bundle a, Bundle b) { return HF_EACH_PACK((... / packs), a, b); }
HF_FN Bundle operator-(Bundle x) { return HF_EACH_PACK((-packs, ...), x); }

HF_FN Bundle abs(Bundle x) { return HF_EACH_PACK(abs(packs...), x); }
HF_FN Bundle floor(Bundle x) { return HF_EACH_PACK(floor(packs...), x); }
HF_FN Bundle as_exponent(Bundle x) { return HF_EACH_PACK(as_exponent(packs...), x); }
HF_FN Bundle larger(Bundle a, Bundle b) { return HF_EACH_PACK(larger(packs...), a, b); }
HF_FN Bundle smaller(Bundle a, Bundle b) { return HF_EACH_PACK(smaller(packs...), a, b); }
HF_FN Bundle with_sign(Bundle a, Bundle b) { return HF_EACH_PACK(with_sign(packs...), a, b); }
HF_FN Bundle multiply_add(Bundle a, Bundle b, Bundle c) {
    return HF_EACH_PACK(multiply_add(packs...), a, b, c);
}

}  // namespace hf::math
#endif
