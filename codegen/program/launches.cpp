#include "codegen/program/launches.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

using Source = std::shared_ptr<const KernelSource>;

// One compiler prints the bodies in turn, where several would have shared them out.
constexpr std::size_t most_bodies = 16;
constexpr int most_instructions = 2048;
// What a compute unit moves in about the time of a launch.
constexpr double launch_bytes_per_unit = 64e3;

/// Large graphs repeat themselves, so equal sources are one object.
class Sources {
public:
    Source of(KernelSource source) {
        auto own = std::make_shared<const KernelSource>(std::move(source));
        return by_text_.try_emplace(own->text, own).first->second;
    }

    Source of(const Kernel& kernel, const Variant& variant) {
        std::vector<Printed>& similar = printed_[{kernel.body.size(), variant.runs[0].extent.constant,
                                                  variant.runs.back().extent.constant}];
        for (const Printed& other : similar) {
            if (*other.variant == variant && have_one_body(*other.kernel, kernel)) return other.source;
        }
        return similar.emplace_back(Printed{&kernel, &variant, of(emit_kernel(kernel, variant))}).source;
    }

private:
    struct Printed {
        const Kernel* kernel;
        const Variant* variant;
        Source source;
    };
    std::map<std::tuple<std::size_t, std::int64_t, std::int64_t>, std::vector<Printed>> printed_;
    std::map<std::string_view, Source> by_text_;
};

bool can_share(const Kernel& kernel, const Variant& variant) {
    // The runtime leaves out a launch that would only copy a tensor onto itself.
    return variant.backend != Backend::cpu && variant.cluster == 1 && !variant.takes_ticket() &&
           !variant.has_first_group &&
           std::ranges::all_of(kernel.operands, [](const Kernel::Operand& own) { return own.copies < 0; });
}

/// Such a kernel often updates a counter in place, which must wait for all that read it.
bool stores_only_numbers(const Kernel& kernel) { return ir::varying_axes(kernel.domain) == 0; }

bool lanes_meet(const Variant& variant) { return variant.combines_lanes || variant.shared_bytes() > 0; }

/// Takes kernels into one launch for as long as they fit it, and gain by it.
class Joiner {
public:
    Joiner(const std::vector<Kernel>& kernels, const std::vector<BoundKernel>& bound, const Target& target,
           std::size_t first)
        : kernels_(kernels), bound_(bound), target_(target), first_(first) {}

    bool take(std::size_t id, const Source& source) {
        const Variant& variant = bound_[id].instance.variant;
        const auto known = std::ranges::find(sources_, source);
        const auto body = static_cast<std::size_t>(known - sources_.begin());
        const bool is_new = known == sources_.end();
        groups_ += static_cast<double>(bound_[id].instance.most_groups);
        if (id > first_ && (groups_ > std::min<double>(static_cast<double>(target_.max_groups), INT32_MAX) ||
                            ((is_new || sources_.size() > 1) && !gains_by_mixing(id, body))))
            return false;

        Joint joint = joint_;
        if (is_new) {
            const std::vector<Parameter>& parameters = bound_[id].parameters;
            joint.bodies.push_back(
                {&kernels_[id], &variant, parameters, std::vector<bool>(parameters.size())});
        } else {
            note_differences(joint.bodies[body], id);
        }
        joint.bodies[body].parts.push_back(static_cast<int>(id - first_));
        joint.lanes = std::max(joint.lanes, variant.lanes);
        if (id > first_ && joint.argument_bytes() > max_argument_bytes) return false;

        joint_ = std::move(joint);
        if (is_new) sources_.push_back(source);
        bodies_.push_back(static_cast<int>(body));
        bytes_.resize(sources_.size());
        bytes_[body] += total_bytes(bound_[id].geometry);
        for (const Kernel::Store& store : kernels_[id].stores)
            written_.insert(kernels_[id].operands[store.operand].buffer);
        return true;
    }

    SharedLaunch finish(Sources& sources) && {
        if (bodies_.size() == 1) return {first_, 1, sources_[0]};
        return {first_,  bodies_.size(),  sources.of(emit_joint(joint_)),
                bodies_, joint_.fields(), joint_.lanes};
    }

private:
    static int instructions_of(const Kernel& kernel, const Variant& variant) {
        int count = traits_of(kernel).cost + static_cast<int>(kernel.operands.size());
        for (const Variant::Run& run : variant.runs) count *= run.factors.per_lane();
        return count;
    }

    /// Small kernels save a launch. The pieces of one result also share its lines, and often their inputs'.
    bool gains_by_mixing(std::size_t id, std::size_t own_body) const {
        const Kernel& kernel = kernels_[id];
        const Variant& variant = bound_[id].instance.variant;
        const int lanes = std::max(joint_.lanes, variant.lanes);
        const double small = launch_bytes_per_unit * target_.compute_units;
        const bool is_piece = std::ranges::any_of(kernel.stores, [&](const Kernel::Store& store) {
            const Kernel::Operand& operand = kernel.operands[store.operand];
            return !operand.is_status && written_.contains(operand.buffer);
        });
        const auto suits = [&](const Variant& own, double bytes) {
            if (own.passes != variant.passes || (own.lanes < lanes && lanes_meet(own))) return false;
            return bytes <= small || (is_piece && 4 * own.lanes >= 3 * lanes);
        };
        if (own_body < bytes_.size())
            return suits(variant, bytes_[own_body] + total_bytes(bound_[id].geometry));
        int instructions = instructions_of(kernel, variant);
        for (std::size_t body = 0; body < joint_.bodies.size(); ++body) {
            if (!suits(*joint_.bodies[body].variant, bytes_[body])) return false;
            instructions += instructions_of(*joint_.bodies[body].kernel, *joint_.bodies[body].variant);
        }
        return joint_.bodies.size() < most_bodies && instructions <= most_instructions &&
               suits(variant, total_bytes(bound_[id].geometry));
    }

    void note_differences(Joint::Body& body, std::size_t id) const {
        const std::size_t first = first_ + body.parts[0];
        for (std::size_t slot = 0; slot < body.parameters.size(); ++slot) {
            const Parameter& parameter = body.parameters[slot];
            const auto scalar = [&](std::size_t of) { return kernels_[of].scalars[parameter.index]; };
            const auto number = [&](std::size_t of) {
                return bound_[of].instance.numbers[parameter.index].size;
            };
            if (parameter.kind == Parameter::Kind::operand ||
                (parameter.kind == Parameter::Kind::scalar && scalar(first) != scalar(id)) ||
                (parameter.kind == Parameter::Kind::number && number(first) != number(id)))
                body.is_in_row[slot] = true;
        }
    }

    const std::vector<Kernel>& kernels_;
    const std::vector<BoundKernel>& bound_;
    const Target& target_;
    std::size_t first_;
    Joint joint_;
    std::vector<Source> sources_;  // by body
    std::vector<double> bytes_;    // by body
    std::vector<int> bodies_;      // by part
    std::set<int> written_;
    double groups_ = 0;
};

}  // namespace

std::vector<SharedLaunch> form_launches(const GraphSpec& graph, const std::vector<Kernel>& kernels,
                                        const std::vector<BoundKernel>& bound, const Target& target,
                                        std::span<const SharedLaunch> roomier) {
    Sources sources;
    const auto source_of = [&](std::size_t id) {
        Source source = sources.of(kernels[id], bound[id].instance.variant);
        if (source->argument_bytes <= max_argument_bytes) return source;
        fail(ErrorCode::GRAPH_NOT_SUPPORTED,
             "too many dims and strides of graph \"{}\" differ from the declared ones to pass to a kernel",
             graph.name);
    };
    std::vector<std::size_t> roomier_first(kernels.size());
    for (const SharedLaunch& launch : roomier)
        std::ranges::fill(std::span(roomier_first).subspan(launch.first, launch.count), launch.first);
    const auto uses_workspace = [&](const Kernel::Operand& operand) {
        return operand.buffer >= std::ssize(graph.tensors) && !operand.is_status;
    };
    const auto may_follow = [&](std::size_t first, std::size_t id) {
        if (stores_only_numbers(kernels[id]) && !stores_only_numbers(kernels[first])) return false;
        return !bound[id].waits && can_share(kernels[first], bound[first].instance.variant) &&
               can_share(kernels[id], bound[id].instance.variant) &&
               (roomier_first[id] <= first || std::ranges::none_of(kernels[id].operands, uses_workspace));
    };

    std::vector<SharedLaunch> launches;
    for (std::size_t id = 0; id < kernels.size();) {
        const std::size_t first = id++;
        Joiner joiner(kernels, bound, target, first);
        joiner.take(first, source_of(first));
        while (id < kernels.size() && may_follow(first, id) && joiner.take(id, source_of(id))) ++id;
        launches.push_back(std::move(joiner).finish(sources));
    }
    return launches;
}

}  // namespace hipfuse
