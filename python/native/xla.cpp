// The one handler through which XLA runs every fused function. It never needs the GIL.
#include <map>

#include "codegen/base/failure.hpp"
#include "codegen/base/fork_safe.hpp"
#include "python/native/interpreter.hpp"
#include "python/native/xla_calls.hpp"
#include "src/runtime/plan.hpp"

namespace hipfuse::python {
namespace {

/// A graph's plans, by device. XLA's programs name it by a hash, since they may come from a cache on disk.
struct Entry {
    GraphSpec graph;
    std::string back_end;
    std::int64_t workspace_bytes = 0;  // that XLA was told of
    std::map<int, std::unique_ptr<Plan>> plans;
};

/// Nothing is removed, since XLA does not say when a program has gone.
struct Registry {
    ForkSafeMutex mutex;
    std::map<std::string, Entry, std::less<>> entries;
};

Registry& registry() {
    static constinit Lasting<Registry> own;
    return own.get();
}

std::unique_ptr<Plan> make_plan(const GraphSpec& graph, std::string_view back_end, int ordinal) {
    auto plan = std::make_unique<Plan>(graph, open_device(fmt::format("{}:{}", back_end, ordinal)));
    plan->prepare(plan->faults());
    return plan;
}

std::int64_t add_plan(const std::string& key, const GraphSpec& graph, const std::string& back_end,
                      int ordinal) {
    const Unlocked unlocked;
    Registry& own = registry();
    {
        const std::shared_lock lock(own.mutex);
        if (const auto known = own.entries.find(key); known != own.entries.end())
            return known->second.workspace_bytes;
    }
    Entry entry{graph, back_end};
    entry.workspace_bytes = (entry.plans[ordinal] = make_plan(graph, back_end, ordinal))->workspace_bytes();
    const std::unique_lock lock(own.mutex);
    return own.entries.try_emplace(key, std::move(entry)).first->second.workspace_bytes;
}

Entry& entry_of(const xla::Attributes& attributes) {
    if (attributes.count != 1 || attributes.kinds[0] != xla::text_kind)
        fail(ErrorCode::INVALID_VALUE, "a call of hipfuse's has one attribute, the name of its plan");
    const auto& key = *static_cast<const xla::Text*>(attributes.values[0]);
    const std::shared_lock lock(registry().mutex);
    const auto found = registry().entries.find(std::string_view(key.data, key.length));
    if (found == registry().entries.end())
        fail(ErrorCode::INVALID_VALUE, "the program has a fused function that this process has not traced");
    return found->second;
}

const Plan& plan_on(Entry& entry, int ordinal) {
    {
        const std::shared_lock lock(registry().mutex);
        if (const auto known = entry.plans.find(ordinal); known != entry.plans.end()) return *known->second;
    }
    std::unique_ptr<Plan> plan = make_plan(entry.graph, entry.back_end, ordinal);
    if (plan->workspace_bytes() > entry.workspace_bytes)
        fail(ErrorCode::GRAPH_NOT_SUPPORTED, "device {} needs more workspace than the first of its kind",
             ordinal);
    const std::unique_lock lock(registry().mutex);
    return *entry.plans.try_emplace(ordinal, std::move(plan)).first->second;
}

/// The results are the graph's outputs, and then its workspace.
void* execute(const xla::Frame& frame) {
    Entry& entry = entry_of(frame.attributes);
    xla::Query<void*> stream{{sizeof stream}, frame.context};
    xla::Query<std::int32_t> device{{sizeof device}, frame.context};
    if (entry.back_end != "cpu") {
        if (void* error = frame.calls->get_stream(&stream)) return error;
        if (void* error = frame.calls->get_device(&device)) return error;
    }
    const Plan& plan = plan_on(entry, device.answer);
    std::vector<void*> pointers;
    for (const xla::Buffers* buffers : {&frame.arguments, &frame.results}) {
        for (const xla::Buffer* buffer : std::span(buffers->items, buffers->count))
            pointers.push_back(buffer->data);
    }
    if (pointers.size() != plan.signature().tensors.size() + 1)
        fail(ErrorCode::INVALID_VALUE, "the call has {} buffers, which its plan does not", pointers.size());
    plan.declared().run(std::span(pointers).first(pointers.size() - 1), pointers.back(), stream.answer);
    return nullptr;
}

/// A minor version only adds fields, so the handler serves whichever XLA has.
void describe_handler(const xla::Calls& calls, xla::Metadata& metadata) {
    metadata.version = {{sizeof metadata.version}, xla::major_version, calls.version.minor};
    metadata.traits = 0;
    if (metadata.bytes >= sizeof metadata) metadata.state_type = 0;
}

void* handle(xla::Frame* frame) noexcept {
    if (xla::Extension* extension = frame->head.extensions;
        extension != nullptr && extension->kind == xla::metadata_kind) {
        describe_handler(*frame->calls, *reinterpret_cast<xla::MetadataRequest*>(extension)->metadata);
        return nullptr;
    }
    try {
        return execute(*frame);
    } catch (const std::exception& failure) {
        xla::NewError error{{sizeof error}, failure.what(), xla::invalid_argument};
        return frame->calls->make_error(&error);
    }
}

}  // namespace

void bind_xla(nb::module_& module) {
    module.def("xla_handler",
               [] { return checked(PyCapsule_New(reinterpret_cast<void*>(handle), nullptr, nullptr)); });
    module.def("add_xla_plan", add_plan);
}

}  // namespace hipfuse::python
