// Building a graph, and executing it.
#include <algorithm>
#include <hipfuse/graph.hpp>

#include "src/api/graph_access.hpp"
#include "src/api/guarded.hpp"
#include "src/api/handle_access.hpp"
#include "src/runtime/uid_plan.hpp"

namespace hipfuse {

/// What the steps of a build have made so far.
struct detail::GraphBuild {
    GraphSpec spec;  // until the plan takes it
    std::unordered_map<std::int64_t, TensorPtr> tensors;
    std::shared_ptr<Device> device;
    std::weak_ptr<FaultWatch> faults;
    bool has_engine = false;
    std::optional<UidPlan> plan;
};

namespace {

using detail::GraphAccess;
using detail::GraphBuild;
using detail::HandleAccess;

std::int64_t uid_of(const TensorPtr& tensor, std::string_view given) {
    if (!tensor) fail(ErrorCode::INVALID_VALUE, "{} is given for a null tensor", given);
    if (!tensor->has_uid()) {
        fail(ErrorCode::INVALID_VALUE, "tensor \"{}\" has no uid, so it is not part of the built graph",
             tensor->get_name());
    }
    return tensor->get_uid();
}

/// The result lasts until this thread's next call, which uses its memory again.
ShapeOverrides overrides_of(const Graph::Layouts& layouts) {
    thread_local Dims uids;
    thread_local std::vector<Dims> dims;
    thread_local std::vector<Dims> strides;
    uids.clear();
    dims.resize(std::max(dims.size(), layouts.size()));
    strides.resize(dims.size());
    for (const auto& [tensor, layout] : layouts) {
        dims[uids.size()] = layout.dims;
        strides[uids.size()] = layout.strides;
        uids.push_back(uid_of(tensor, "a shape"));
    }
    return {uids, {dims.data(), uids.size()}, {strides.data(), uids.size()}, true};
}

class PointersByTensor final : public PointerSource {
public:
    PointersByTensor(const GraphBuild& build, const std::unordered_map<TensorPtr, void*>& pointers)
        : build_(build), pointers_(pointers) {
        for (const auto& [tensor, pointer] : pointers) uid_of(tensor, "a pointer");
    }

    void* find(std::int64_t uid) const override {
        auto entry = pointers_.find(build_.tensors.at(uid));
        // The key may be another object with the same uid, as after `deserialize`.
        if (entry == pointers_.end()) {
            entry = std::ranges::find(pointers_, uid, [](const auto& each) { return each.first->get_uid(); });
        }
        return entry == pointers_.end() ? nullptr : entry->second;
    }

private:
    const GraphBuild& build_;
    const std::unordered_map<TensorPtr, void*>& pointers_;
};

const UidPlan& plan_of(const GraphBuild* build) {
    if (build == nullptr || !build->plan)
        fail(ErrorCode::INVALID_VALUE, "the graph has no plan; call build() first");
    return *build->plan;
}

const UidPlan& plan_on(HandleRef handle, const GraphBuild* build) {
    const UidPlan& plan = plan_of(build);
    if (const Device& device = HandleAccess::device(handle); &device != build->device.get()) {
        fail(ErrorCode::HANDLE_ERROR, "the graph was built for {}, but the handle is on {}",
             build->device->name(), device.name());
    }
    return plan;
}

}  // namespace

Error Graph::build(HandleRef handle, const std::vector<HeuristicMode>& modes, BuildPlanPolicy /*policy*/,
                   bool /*multithreaded*/) {
    HIPFUSE_CHECK_ERROR(build_operation_graph(handle));
    HIPFUSE_CHECK_ERROR(create_execution_plans(modes));
    return build_plans();
}

Error Graph::build_operation_graph(HandleRef handle) {
    build_.reset();
    return guarded([&] {
        Lowering lowering = GraphAccess::complete(*this);
        auto started = std::make_shared<GraphBuild>();
        started->device = HandleAccess::shared_device(handle);
        started->faults = HandleAccess::shared_faults(handle);
        started->spec = std::move(lowering.spec);
        for (const TensorPtr& each : lowering.tensors) started->tensors.emplace(each->get_uid(), each);
        build_ = std::move(started);
    });
}

Error Graph::create_execution_plans(const std::vector<HeuristicMode>& /*modes*/) {
    if (!build_)
        return {ErrorCode::INVALID_VALUE, "call build_operation_graph() before create_execution_plans()"};
    build_->has_engine = true;
    return {};
}

Error Graph::check_support() {
    if (build_ && build_->has_engine) return {};
    return {ErrorCode::INVALID_VALUE,
            "call create_execution_plans() before check_support() and build_plans()"};
}

Error Graph::build_plans() {
    HIPFUSE_CHECK_ERROR(check_support());
    return guarded([&] {
        if (build_->plan) return;
        // A copy, so that a failed step can be tried again.
        build_->plan.emplace(build_->spec, build_->device);
        build_->spec = {};
        if (const auto faults = build_->faults.lock()) build_->plan->prepare(*faults);
    });
}

Error Graph::is_supported_ext(HandleRef handle, const std::vector<HeuristicMode>& /*modes*/) {
    HIPFUSE_CHECK_ERROR(validate());
    return guarded([&] { HandleAccess::device(handle); });
}

Error Graph::get_workspace_size(std::int64_t& bytes) const {
    return guarded([&] { bytes = plan_of(build_.get()).workspace_bytes(); });
}

Error Graph::execute(HandleRef handle, const Pointers& pointers, void* workspace) const {
    return guarded([&] {
        const UidPlan& plan = plan_on(handle, build_.get());
        plan.execute(PointerMap(pointers), workspace, HandleAccess::queue(handle));
    });
}

Error Graph::execute(HandleRef handle, const std::unordered_map<TensorPtr, void*>& pointers,
                     void* workspace) const {
    return guarded([&] {
        const UidPlan& plan = plan_on(handle, build_.get());
        plan.execute(PointersByTensor(*build_, pointers), workspace, HandleAccess::queue(handle));
    });
}

Error Graph::execute(HandleRef handle, const Pointers& pointers, void* workspace,
                     const std::vector<std::int64_t>& uids, const Shapes& dims, const Shapes& strides) const {
    return guarded([&] {
        const UidPlan& plan = plan_on(handle, build_.get());
        plan.execute(PointerMap(pointers), workspace, HandleAccess::queue(handle), {uids, dims, strides});
    });
}

Error Graph::execute(HandleRef handle, const std::unordered_map<TensorPtr, void*>& pointers, void* workspace,
                     const Layouts& layouts) const {
    return guarded([&] {
        const UidPlan& plan = plan_on(handle, build_.get());
        plan.execute(PointersByTensor(*build_, pointers), workspace, HandleAccess::queue(handle),
                     overrides_of(layouts));
    });
}

Error Graph::infer_layouts(Layouts& layouts) const {
    return guarded([&] {
        const UidPlan& plan = plan_of(build_.get());
        hipfuse::Shapes shapes = plan.shapes_for(overrides_of(layouts));
        for (std::size_t position = 0; position < shapes.layouts.size(); ++position) {
            const std::int64_t uid = plan.signature()[position].uid;
            const auto given =
                std::ranges::find(layouts, uid, [](const auto& each) { return each.first->get_uid(); });
            auto& [dims, strides] = shapes.layouts[position];
            (given != layouts.end() ? given->second : layouts[build_->tensors.at(uid)]) =
                Layout(std::move(dims), std::move(strides));
        }
    });
}

Error Graph::prepare_shapes(const std::vector<VaryingDim>& dims) const {
    return guarded([&] {
        const UidPlan& plan = plan_of(build_.get());
        std::vector<hipfuse::VaryingDim> varying;
        varying.reserve(dims.size());
        for (const auto& [uid, axis] : dims) varying.push_back({position_of(plan.signature(), uid), axis});
        plan.prepare_shapes(varying);
    });
}

}  // namespace hipfuse
