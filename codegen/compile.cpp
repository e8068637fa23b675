#include "codegen/compile.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <shared_mutex>

#include "codegen/base/fork_safe.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/program/report.hpp"
#include "codegen/program/shape_classes.hpp"

namespace hipfuse {
namespace {

constexpr std::size_t most_kernels_remembered = 4096;
// The bounds of a class overstate a tensor, and a schedule's products of them must not overflow.
constexpr std::int64_t most_bounded_elements = std::int64_t{1} << 48;

Specialization specialize_declared(const GraphSpec& graph, const Target& target,
                                   const CompileOptions& options) {
    return specialize(graph, std::make_shared<const FusedGraph>(fuse_graph(graph, target, options)), target,
                      declared_layouts(graph));
}

Program describe_program(const GraphSpec& graph, const Specialization& specialization,
                         std::span<const std::int64_t> values) {
    ShapedProgram shaped = program_at(specialization, values);
    const std::vector<KernelReport> reports =
        report_kernels(graph, *specialization.fused, specialization.bound);
    Program program{.workspace_bytes = shaped.workspace_bytes};
    for (std::size_t id = 0; id < shaped.kernels.size(); ++id) {
        ShapedKernel& kernel = shaped.kernels[id];
        const SharedLaunch& launch = specialization.launches[id];
        const auto own = std::span(reports).subspan(launch.first, launch.count);
        program.kernels.push_back(
            {*kernel.source, std::move(kernel.arguments), kernel.launch,
             own.size() == 1 ? own[0] : report_joint(own, std::ranges::max(launch.bodies) + 1),
             std::move(kernel.parts)});
    }
    return program;
}

}  // namespace

Program compile_graph(const GraphSpec& graph, const Target& target, const CompileOptions& options) {
    if (graph.override_shape_enabled) return ShapeCompiler(graph, target, options).declared();
    return describe_program(graph, specialize_declared(graph, target, options), {});
}

struct ShapeCompiler::State {
    using Shared = std::shared_ptr<const Specialization>;

    const GraphSpec& graph;
    Target target;
    CompileOptions options;
    ShapeMatcher matcher{graph};
    ShapeClassifier classifier{graph, matcher};
    std::optional<Specialization> roomiest;  // of a bounded graph

    ForkSafeMutex mutex;
    std::map<std::vector<SizeClass>, std::vector<Shared>> known;
    std::size_t kernels = 0;

    bool keeps_cuts(const ShapeClass& shapes) const {
        return roomiest && !shapes.has_empty_axis && all_hold(roomiest->guards, shapes.values);
    }

    bool has_safe_bounds(const Symbols& ranges) const {
        return roomiest || std::ranges::all_of(graph.tensors, [&](const TensorSpec& tensor) {
                   double elements = 1;
                   for (const Extent& length : shape_of(tensor))
                       elements *= static_cast<double>(ranges.most(length));
                   return elements <= most_bounded_elements;
               });
    }

    Specialization make(ShapeClass shapes) const {
        std::vector<Guard> fixed;
        Symbols ranges;
        for (std::size_t id = 0; id < graph.symbols.size(); ++id)
            ranges.add({0, shapes.sizes[id].least, shapes.sizes[id].most});
        const bool is_safe = has_safe_bounds(ranges);
        for (int id = 0; id < std::ssize(graph.symbols) && !is_safe; ++id) {
            shapes.sizes[id] = {shapes.values[id], shapes.values[id]};
            fixed.push_back({Extent::symbol(id) - shapes.values[id]});
        }
        const Layouts layouts = classifier.layouts_of(shapes);
        if (keeps_cuts(shapes)) {
            Specialization result = specialize(graph, roomiest->fused, target, layouts, &*roomiest);
            if (all_hold(result.guards, shapes.values)) return result;
        }
        // A bounded graph has no workspace for a split that its declared shapes did without.
        const GraphSpec own = narrowed(graph, layouts.symbols.all());
        auto fused =
            std::make_shared<const FusedGraph>(fuse_graph(own, target, options, {layouts, true, !roomiest}));
        Specialization result = specialize(own, std::move(fused), target, layouts);
        result.guards.insert(result.guards.end(), fixed.begin(), fixed.end());
        return result;
    }

    Shared find(const ShapeClass& shapes) {
        const bool has_own_cuts = !keeps_cuts(shapes);
        const auto serves = [&](const Shared& own) {
            return (has_own_cuts || own->fused == roomiest->fused) && all_hold(own->guards, shapes.values);
        };
        {
            const std::shared_lock lock(mutex);
            if (const auto entry = known.find(shapes.sizes); entry != known.end()) {
                if (const auto own = std::ranges::find_if(entry->second, serves); own != entry->second.end())
                    return *own;
            }
        }
        auto made = std::make_shared<const Specialization>(make(shapes));
        const std::scoped_lock lock(mutex);
        if (kernels > most_kernels_remembered) {
            known.clear();
            kernels = 0;
        }
        kernels += std::max<std::size_t>(made->bound.size(), 1);
        return known[shapes.sizes].emplace_back(std::move(made));
    }
};

ShapeCompiler::ShapeCompiler(const GraphSpec& graph, const Target& target, const CompileOptions& options)
    : state_(new State{graph, target, options}) {
    if (is_bounded(graph)) state_->roomiest = specialize_declared(graph, target, options);
}

ShapeCompiler::~ShapeCompiler() = default;

const ShapeMatcher& ShapeCompiler::matcher() const { return state_->matcher; }

Program ShapeCompiler::declared() const {
    const Shapes shapes = matcher().declared();
    if (state_->roomiest) return describe_program(state_->graph, *state_->roomiest, shapes.values);
    const ShapeClass own = state_->classifier.classify(shapes);
    return describe_program(state_->graph, *state_->find(own), own.values);
}

ShapedProgram ShapeCompiler::program_for(const Shapes& shapes) const {
    const ShapeClass own = state_->classifier.classify(shapes);
    return program_at(*state_->find(own), own.values);
}

std::vector<std::shared_ptr<const KernelSource>> ShapeCompiler::sources_for(
    std::span<const int> varying) const {
    std::vector<std::shared_ptr<const KernelSource>> sources;
    for (const Shapes& shapes : state_->classifier.members(varying)) {
        const State::Shared own = state_->find(state_->classifier.classify(shapes));
        for (const SharedLaunch& launch : own->launches) {
            if (std::ranges::count(sources, launch.source) == 0) sources.push_back(launch.source);
        }
    }
    return sources;
}

}  // namespace hipfuse
