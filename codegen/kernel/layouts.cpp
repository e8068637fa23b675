#include "codegen/kernel/layouts.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/graph/extents.hpp"

namespace hipfuse {

Size Layouts::size(const Extent& extent) const {
    if (extent.is_constant()) return extent.constant();
    const Extent exact = without_fixed_symbols(extent, symbols.all());
    std::int64_t multiple = exact.constant();
    for (const Extent::Term& term : exact.terms()) {
        std::int64_t own = term.coefficient;
        for (const Extent::Factor& factor : term.factors)
            own *= factor.symbol < 0 ? 1 : multiples[factor.symbol];
        multiple = std::gcd(multiple, own);
    }
    const auto [least, most] = symbols.range(exact);
    return Size::runtime(exact, symbols.hint(exact), std::max(-least, most), multiple);
}

Layouts declared_layouts(const GraphSpec& spec) {
    Layouts layouts;
    for (const Symbol& symbol : spec.symbols) layouts.symbols.add({symbol.hint, symbol.hint, symbol.hint});
    for (int id = 0; id < std::ssize(spec.tensors); ++id) {
        const TensorSpec& tensor = spec.tensors[id];
        if (!tensor.is_virtual) layouts.strides[id].assign(tensor.strides.begin(), tensor.strides.end());
    }
    return layouts;
}

}  // namespace hipfuse
