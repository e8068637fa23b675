#include "codegen/graph/shapes.hpp"

#include <algorithm>

#include "codegen/base/failure.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/tensor_rules.hpp"

namespace hipfuse {
namespace {

std::vector<ShapeMatcher::Axis> axes_of(const TensorSpec& tensor, const Extents& shape) {
    std::vector<ShapeMatcher::Axis> axes;
    for (int axis = static_cast<int>(shape.size()); axis-- > 0;) {
        if (shape[axis] != 1) axes.push_back({axis});
    }
    std::ranges::stable_sort(axes, {}, [&](const ShapeMatcher::Axis& own) {
        return std::pair(std::abs(tensor.strides[own.axis]), tensor.dims[own.axis] != 1);
    });
    for (auto outer = axes.begin(); outer != axes.end(); ++outer) {
        const std::int64_t step = tensor.strides[outer->axis];
        for (auto inner = axes.begin(); inner != outer; ++inner) {
            const std::int64_t stride = tensor.strides[inner->axis];
            if (stride != 0 && step % stride == 0 &&
                step / stride == std::max<std::int64_t>(tensor.dims[inner->axis], 1))
                outer->inner = inner->axis;
        }
    }
    return axes;
}

}  // namespace

std::vector<int> parameters_of(const GraphSpec& graph) {
    const std::vector<TensorRole> roles = tensor_roles(graph);
    std::vector<int> parameters;
    for (int id = 0; id < std::ssize(roles); ++id) {
        if (roles[id] == TensorRole::input || roles[id] == TensorRole::runtime_scalar ||
            roles[id] == TensorRole::output ||
            (roles[id] == TensorRole::unused && !graph.tensors[id].constant))
            parameters.push_back(id);
    }
    return parameters;
}

bool is_bounded(const GraphSpec& graph) {
    return std::ranges::count(graph.symbols, Symbol::unbounded, &Symbol::most) == 0;
}

ShapeMatcher::ShapeMatcher(const GraphSpec& graph)
    : graph_(graph), is_bounded_(is_bounded(graph)), parameters_(parameters_of(graph)) {
    const std::vector<TensorRole> roles = tensor_roles(graph);
    for (const int id : parameters_) {
        is_output_.push_back(roles[id] == TensorRole::output);
        shapes_.push_back(shape_of(graph.tensors[id]));
        axes_.push_back(axes_of(graph.tensors[id], shapes_.back()));
    }
    for (const Symbol& symbol : graph.symbols) hints_.push_back(symbol.hint);
    find_solutions();
}

/// Outputs tell only what the inputs do not, since they need not be given.
void ShapeMatcher::find_solutions() {
    std::vector<bool> is_solved(hints_.size());
    for (const bool asks_outputs : {false, true}) {
        for (bool has_progress = true; has_progress;) {
            has_progress = false;
            for (int position = 0; position < std::ssize(shapes_); ++position) {
                if (is_output_[position] && !asks_outputs) continue;
                for (int axis = 0; axis < std::ssize(shapes_[position]); ++axis)
                    has_progress |= solve_from(shapes_[position][axis], position, axis, is_solved);
            }
            for (int id = 0; id < std::ssize(graph_.integers); ++id)
                has_progress |= solve_from(graph_.integers[id], -1, id, is_solved);
        }
    }
}

bool ShapeMatcher::solve_from(const Extent& extent, int position, int axis, std::vector<bool>& is_solved) {
    std::vector<int> open = extent.symbols();
    std::erase_if(open, [&](int id) { return is_solved[id]; });
    if (open.size() != 1) return false;
    std::vector<Extent::Term> terms;
    for (Extent::Term term : extent.terms()) {
        if (std::erase_if(term.factors, [&](const Extent::Factor& own) { return own.symbol == open[0]; }) ==
            1)
            terms.push_back(std::move(term));
    }
    const Extent factor = Extent::sum_of(std::move(terms));
    const Extent rest = extent - factor * Extent::symbol(open[0]);
    if (std::ranges::binary_search(factor.symbols(), open[0]) ||
        std::ranges::binary_search(rest.symbols(), open[0]))
        return false;
    solutions_.push_back({open[0], position, axis, factor, rest});
    is_solved[open[0]] = true;
    return true;
}

bool ShapeMatcher::fits_declaration(std::size_t position, std::span<const std::int64_t> dims) const {
    return std::ranges::equal(dims, tensor(position).dims, [&](std::int64_t dim, std::int64_t declared) {
        return dim >= 0 && (dim <= declared || !is_bounded_);
    });
}

bool ShapeMatcher::allows(const Dims& values) const {
    return std::ranges::equal(values, graph_.symbols,
                              [](std::int64_t value, const Symbol& own) {
                                  return value >= own.least && value <= own.most;
                              }) &&
           all_hold(graph_.guards, values);
}

std::optional<ShapeMatcher::Mismatch> ShapeMatcher::find_values(GivenLayouts given,
                                                                std::span<const std::int64_t> integers,
                                                                Dims& values) const {
    const auto dims_of = [&](int position) -> std::span<const std::int64_t> {
        if (given[position]) return given[position]->dims;
        return is_output_[position] ? std::span<const std::int64_t>() : tensor(position).dims;
    };
    for (int position = 0; position < std::ssize(given); ++position) {
        if (given[position] && !fits_declaration(position, given[position]->dims)) return Mismatch{position};
    }
    values = hints_;
    for (const Solution& solution : solutions_) {
        const std::span<const std::int64_t> known =
            solution.position < 0 ? integers : dims_of(solution.position);
        const std::int64_t factor = solution.factor.at(values);
        if (!known.empty() && factor != 0)
            values[solution.symbol] =
                (Extent(known[solution.axis]) - solution.rest.at(values)).constant() / factor;
    }
    for (int position = 0; position < std::ssize(given); ++position) {
        const std::span<const std::int64_t> dims = dims_of(position);
        for (int axis = 0; axis < std::ssize(dims); ++axis) {
            if (dims[axis] != shapes_[position][axis].at(values)) return Mismatch{position, axis};
        }
    }
    for (std::size_t id = 0; id < integers.size(); ++id) {
        if (integers[id] != graph_.integers[id].at(values)) return Mismatch{};
    }
    return allows(values) ? std::nullopt : std::optional(Mismatch{});
}

TensorLayout ShapeMatcher::layout_at(std::size_t position, const Dims& values, bool repacks) const {
    TensorLayout layout{tensor(position).dims, tensor(position).strides};
    for (const auto [axis, inner] : axes_[position]) {
        layout.dims[axis] = shapes_[position][axis].at(values);
        if (repacks && inner >= 0)
            layout.strides[axis] =
                (Extent(layout.strides[inner]) * std::max<std::int64_t>(layout.dims[inner], 1)).constant();
    }
    return layout;
}

Shapes ShapeMatcher::complete(GivenLayouts given, Dims values) const {
    Shapes shapes{std::move(values)};
    shapes.layouts.reserve(given.size());
    for (std::size_t position = 0; position < given.size(); ++position) {
        TensorLayout& layout = shapes.layouts.emplace_back(layout_at(position, shapes.values, true));
        const TensorSpec& declared = tensor(position);
        // Within the declared dims, these strides are as sound as the declared ones.
        bool is_sound = std::ranges::equal(layout.dims, declared.dims, std::less_equal{});
        if (given[position] && !given[position]->strides.empty() &&
            !std::ranges::equal(given[position]->strides, layout.strides)) {
            layout.strides.assign(given[position]->strides.begin(), given[position]->strides.end());
            is_sound = is_sound && layout.strides == declared.strides;
        }
        if (!is_sound) check_layout(declared, layout, is_output_[position]);
    }
    return shapes;
}

Shapes ShapeMatcher::match(GivenLayouts given, std::span<const std::int64_t> integers) const {
    Dims values;
    if (const std::optional<Mismatch> mismatch = find_values(given, integers, values))
        refuse(*mismatch, given, values);
    return complete(given, std::move(values));
}

std::optional<Shapes> ShapeMatcher::try_match(GivenLayouts given,
                                              std::span<const std::int64_t> integers) const {
    Dims values;
    if (find_values(given, integers, values)) return std::nullopt;
    return complete(given, std::move(values));
}

std::optional<Shapes> ShapeMatcher::at(Dims values, bool repacks) const {
    if (!allows(values)) return std::nullopt;
    Shapes shapes{std::move(values)};
    for (std::size_t position = 0; position < parameters_.size(); ++position) {
        shapes.layouts.push_back(layout_at(position, shapes.values, repacks));
        if (!fits_declaration(position, shapes.layouts.back().dims)) return std::nullopt;
    }
    return shapes;
}

Shapes ShapeMatcher::declared() const {
    Shapes shapes{hints_};
    for (const int id : parameters_)
        shapes.layouts.push_back({graph_.tensors[id].dims, graph_.tensors[id].strides});
    return shapes;
}

void ShapeMatcher::check_variable(std::size_t position, std::size_t axis) const {
    if (!shapes_[position][axis].is_constant()) return;
    fail(ErrorCode::INVALID_VALUE,
         "axis {} of {} must keep its declared length {}, since the graph depends on it", axis,
         describe(tensor(position)), tensor(position).dims[axis]);
}

void ShapeMatcher::refuse(const Mismatch& mismatch, GivenLayouts given, const Dims& values) const {
    const auto dims_of = [&](int position) {
        return given[position] ? Dims(given[position]->dims.begin(), given[position]->dims.end())
                               : tensor(position).dims;
    };
    const auto origins = [&](const Extent& extent) {
        std::string text;
        for (const Solution& own : solutions_) {
            if (own.position < 0 || !std::ranges::binary_search(extent.symbols(), own.symbol)) continue;
            text += fmt::format(", where axis {} of {} is {}", own.axis, describe(tensor(own.position)),
                                to_text(shapes_[own.position][own.axis]));
        }
        return text;
    };
    if (mismatch.position < 0) {
        const auto guard =
            std::ranges::find_if(graph_.guards, [&](const Guard& own) { return !own.holds_at(values); });
        fail(ErrorCode::INVALID_VALUE, "graph {:?} cannot run at these shapes{}", graph_.name,
             guard == graph_.guards.end() ? "" : ": it needs " + to_text(*guard) + origins(guard->extent));
    }
    const TensorSpec& own = tensor(mismatch.position);
    const Dims dims = dims_of(mismatch.position);
    if (mismatch.axis < 0 || shapes_[mismatch.position][mismatch.axis] == 1) {
        fail(ErrorCode::INVALID_VALUE,
             "{} cannot have dims {}: its declared dims {} fix the rank and the axes of length 1{}",
             describe(own), describe(dims), describe(own.dims),
             is_bounded_ ? ", and are the most that the others can be" : "");
    }
    check_variable(mismatch.position, mismatch.axis);
    const Extent& length = shapes_[mismatch.position][mismatch.axis];
    const auto source = std::ranges::find(solutions_, length.symbols().back(), &Solution::symbol);
    if (source == solutions_.end() || source->position < 0 ||
        (source->position == mismatch.position && source->axis == mismatch.axis)) {
        fail(ErrorCode::INVALID_VALUE, "{} has dims {}, but the length of its axis {} must have the form {}",
             describe(own), describe(dims), mismatch.axis, to_text(length));
    }
    fail(ErrorCode::INVALID_VALUE,
         "{} has dims {}, but to match {} with dims {} its axis {} must have length {}", describe(own),
         describe(dims), describe(tensor(source->position)), describe(dims_of(source->position)),
         mismatch.axis, length.at(values));
}

std::vector<int> ShapeMatcher::symbols_of(std::span<const VaryingDim> dims) const {
    std::vector<int> symbols;
    for (const auto& [position, axis] : dims) {
        const Extents& shape = shapes_[position];
        if (axis < 0 || axis >= std::ssize(shape) || shape[axis] == 1) {
            fail(ErrorCode::INVALID_VALUE, "axis {} of {} cannot vary: its declared dims are {}", axis,
                 describe(tensor(position)), describe(tensor(position).dims));
        }
        check_variable(position, axis);
        for (const int symbol : shape[axis].symbols()) {
            if (std::ranges::count(symbols, symbol) == 0) symbols.push_back(symbol);
        }
    }
    return symbols;
}

}  // namespace hipfuse
