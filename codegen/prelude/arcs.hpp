// ASIN, ACOS and ATAN2.
#pragma once

#include "primitives.hpp"

namespace hf::math {

HF_TABLE arcsine_series[] = {0.028757851367421566, -0.014851887071247204, 0.01740087944269402,
                             0.005457506718640358, 0.01032281435018578,   0.011479177415184906,
                             0.013971212973552933, 0.017352392720869973,  0.02237217294214989,
                             0.030381944138531247, 0.04464285714635543,   0.07499999999998433,
                             0.16666666666666669};
HF_TABLE arctangent_series[] = {-1.1832505417555692e-05, 0.0001368724853148122, -0.0007518472526973822,
                                0.002622977891906089,    -0.006575683344151699, 0.012756172907694298,
                                -0.020238706986393514,   0.027567942297344678,  -0.033750132001619734,
                                0.03872640214042632,     -0.04308119655330471,  0.04752086773576656,
                                -0.05261265735709454,    0.05882074956371294,   -0.06666636435777692,
                                0.07692305354678655,     -0.09090908969557403,  0.11111111107234799,
                                -0.14285714285648404,    0.19999999999999554,   -0.3333333333333333};

constexpr double half_turn = 3.141592653589793;

/// The arc sine of abs(x) up to 1/2. Beyond, it is half the arc cosine, which is a smaller angle.
template <class T>
HF_FN T small_arc(T x) {
    const auto is_far = abs(x) > 0.5F;
    const T square = is_far ? fma(abs(x), -0.5, 0.5) : x * x;
    const T sine = is_far ? sqrt(square) : abs(x);
    T series;
    if constexpr (is_single<T>) {
        series = polynomial(square, 0.0380850236, 0.0265545422, 0.0450013801, 0.0749885507, 0.166666724);
    } else {
        series = polynomial(square, arcsine_series);
    }
    return fma(series * square, sine, sine);
}

/// For x from 0 to 1.
template <class T>
HF_FN T small_atan(T x) {
    const T square = x * x;
    T series;
    if constexpr (is_single<T>) {
        series = polynomial(square, -0.00238699732, 0.0135077714, -0.035871539, 0.0625016944, -0.0865688043,
                            0.110337641, -0.142785687, 0.199997393, -0.333333317);
    } else {
        series = polynomial(square, arctangent_series);
    }
    return fma(series * square, x, x);
}

}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T asin(T x) {
    const T arc = math::small_arc(x);
    return math::with_sign(math::abs(x) > 0.5F ? math::fma(arc, -2, math::half_turn / 2) : arc, x);
}

template <class T>
HF_FN T acos(T x) {
    const T arc = math::small_arc(x);
    return x > 0.5F    ? 2 * arc
           : x < -0.5F ? math::fma(arc, -2, math::half_turn)
                       : math::as<T>(math::half_turn / 2) - math::with_sign(arc, x);
}

template <class T>
HF_FN T atan2(T y, T x) {
    const T rise = math::abs(y);
    const T run = math::abs(x);
    const auto is_steep = rise > run;
    const T slope = (is_steep ? run : rise) / (is_steep ? rise : run);
    // Two zeros, or two infinities, have no quotient.
    T angle = math::small_atan(rise == run ? (run == 0 ? T{} : math::as<T>(1)) : slope);
    angle = is_steep ? math::as<T>(math::half_turn / 2) - angle : angle;
    angle = (math::bits_of(x) & math::Traits<T>::sign) != 0 ? math::as<T>(math::half_turn) - angle : angle;
    return math::with_sign(angle, y);
}

}  // namespace hf::op
