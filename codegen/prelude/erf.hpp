// ERF: an odd polynomial below 1, and above it 1 less a power of two whose exponent is a polynomial.
#pragma once

#include "approximate.hpp"

namespace hf::math {
HF_TABLE erf_series[] = {-7.801187568010668e-10, 1.3722974371390673e-08,  -1.620917515547855e-07,
                         1.6447517530877445e-06, -1.4924744646838985e-05, 0.00012055295319351913,
                         -0.0008548325989646998, 0.005223977607422121,    -0.026866170643276,
                         0.11283791670945251,    -0.3761263890318355,     0.12837916709551256};
HF_TABLE erf_exponent[] = {2.509848252576066e-11,   -5.229776768901127e-10, 4.613218747972253e-09,
                           -1.99480127708496e-08,   1.1262036904977489e-08, 4.2902618030680866e-07,
                           -3.2551758403013737e-06, 1.4129223884148215e-05, -3.9366047211926204e-05,
                           3.800248653996313e-05,   0.00034235180384324524, -0.002853502537249877,
                           0.014475748924749038,    -0.0599599899309236,    -1.2163466576912014,
                           -3.8072253458535132,     -2.6684166967815997};
// 2 to a fraction, with a term less than exp2 has, since the power is under a sixth of the result.
HF_TABLE erf_power[] = {1.0002146970505927e-08, 9.436194791014732e-08,  1.33179289504633e-06,
                        1.5244053443670242e-05, 0.00015404000064108493, 0.0013333541883640378,
                        0.009618129457872404,   0.055504108620890585,   0.24022650696192302,
                        0.6931471805598747,     1.0000000000000002};
}  // namespace hf::math

namespace hf::op {

template <class T>
HF_FN T erf(T x) {
    const T square = x * x;
    const T past_one = math::smaller(math::abs(x), math::as<T>(6)) - 1;
    T series, far;
    if constexpr (math::is_single<T>) {
        series = math::polynomial(square, -0.000566013914, 0.00492478488, -0.0267177019, 0.112804115,
                                  -0.376123548, 0.128379121);
        far = 1 - math::exp2(math::polynomial(past_one, -0.00165966433, 0.0130216731, -0.0591878071,
                                              -1.21651936, -3.80721235, -2.66841674));
    } else {
        series = math::polynomial(square, math::erf_series);
        const T exponent = math::polynomial(past_one, math::erf_exponent);
        const T whole = math::floor(exponent);
        far = math::fma(-math::power_of_two(whole), math::polynomial(exponent - whole, math::erf_power), 1);
    }
    return math::abs(x) >= 1 ? math::with_sign(far, x) : math::fma(series, x, x);
}

}  // namespace hf::op
