#include "src/runtime/uid_plan.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <shared_mutex>

#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

constexpr std::size_t most_launches_remembered = 16384;
constexpr std::size_t pointers_on_stack = 1024;

/// Visits the numbers that tell one set of overrides from another.
template <class Visit>
void for_each_number(const ShapeOverrides& overrides, Visit visit) {
    visit(overrides.infers_outputs ? 1 : 0);
    for (std::size_t id = 0; id < overrides.uids.size(); ++id) {
        visit(overrides.uids[id]);
        for (const Dims* list : {&overrides.dims[id], &overrides.strides[id]}) {
            visit(std::ssize(*list));
            for (const std::int64_t number : *list) visit(number);
        }
    }
}

bool has_key(const ShapeOverrides& overrides, const Dims& key) {
    std::size_t place = 0;
    bool is_equal = true;
    for_each_number(overrides, [&](std::int64_t number) {
        is_equal = is_equal && place < key.size() && key[place++] == number;
    });
    return is_equal && place == key.size();
}

void check_lists(const ShapeOverrides& overrides) {
    if (overrides.dims.size() == overrides.uids.size() && overrides.strides.size() == overrides.uids.size())
        return;
    fail(ErrorCode::INVALID_VALUE,
         "the shape override has {} uids, {} lists of dims and {} of strides; the three must be equal",
         overrides.uids.size(), overrides.dims.size(), overrides.strides.size());
}

/// None for a constant, whose one shape hipDNN lets a caller repeat.
std::optional<int> find_position(const Signature& signature, std::int64_t uid) {
    for (int position = 0; position < std::ssize(signature.tensors); ++position) {
        if (signature[position].uid == uid) return position;
    }
    const auto tensor = std::ranges::find(signature.graph.tensors, uid, &TensorSpec::uid);
    if (tensor == signature.graph.tensors.end())
        fail(ErrorCode::INVALID_VALUE, "a shape is given for uid {}, which no tensor has", uid);
    if (!tensor->is_virtual) return std::nullopt;
    fail(ErrorCode::INVALID_VALUE, "{} is virtual, so its shape follows from those of the inputs and outputs",
         describe(*tensor));
}

}  // namespace

int position_of(const Signature& signature, std::int64_t uid) {
    if (const std::optional<int> position = find_position(signature, uid)) return *position;
    fail(ErrorCode::INVALID_VALUE, "the tensor with uid {} is a constant, so its shape cannot vary", uid);
}

Shapes UidPlan::shapes_for(const ShapeOverrides& overrides) const {
    const ShapeMatcher& rules = matcher();
    check_lists(overrides);
    std::vector<std::optional<GivenLayout>> given(signature().tensors.size());
    for (std::size_t id = 0; id < overrides.uids.size(); ++id) {
        if (std::ranges::count(overrides.dims[id], 1) == std::ssize(overrides.dims[id]) &&
            !find_position(signature(), overrides.uids[id]))
            continue;
        const int position = position_of(signature(), overrides.uids[id]);
        if (given[position])
            fail(ErrorCode::INVALID_VALUE, "the shape of {} is given twice", describe(signature()[position]));
        given[position] = {overrides.dims[id], overrides.strides[id]};
    }
    for (std::size_t position = 0; position < given.size(); ++position) {
        if (!given[position] && !(overrides.infers_outputs && rules.is_output(position)))
            given[position] = {signature()[position].dims, signature()[position].strides};
    }
    return rules.match(given);
}

std::shared_ptr<const UidPlan::Seen> UidPlan::look_up(const ShapeOverrides& overrides) const {
    check_lists(overrides);
    std::uint64_t hash = 0;
    std::size_t numbers = 0;
    for_each_number(overrides, [&](std::int64_t number) {
        hash = (hash + static_cast<std::uint64_t>(number) + 1) * 0x9E3779B97F4A7C15;
        ++numbers;
    });
    {
        const std::shared_lock lock(mutex_);
        const auto known = seen_.find(hash);
        if (known != seen_.end() && has_key(overrides, known->second->key)) return known->second;
    }
    auto entry = std::make_shared<Seen>(Seen{{}, bind(shapes_for(overrides))});
    if (entry->execution.workspace_bytes() > workspace_bytes()) {
        fail(ErrorCode::GRAPH_NOT_SUPPORTED,
             "at these shapes, graph \"{}\" needs more workspace than at its declared ones", graph().name);
    }
    entry->key.reserve(numbers);
    for_each_number(overrides, [&](std::int64_t number) { entry->key.push_back(number); });
    const std::scoped_lock lock(mutex_);
    if (seen_.size() * std::max<std::size_t>(program().kernels.size(), 1) >= most_launches_remembered)
        seen_.erase(seen_.begin());
    return seen_[hash] = entry;
}

void UidPlan::execute(const PointerSource& pointers, void* workspace, Queue queue,
                      const ShapeOverrides& overrides) const {
    const Signature& own = signature();
    std::array<void*, pointers_on_stack> stack;  // NOLINT(*-member-init): filled before it is read
    std::vector<void*> heap(own.tensors.size() > stack.size() ? own.tensors.size() : 0);
    const std::span<void*> ordered(heap.empty() ? stack.data() : heap.data(), own.tensors.size());
    for (std::size_t position = 0; position < ordered.size(); ++position)
        ordered[position] = pointers.find(own[position].uid);
    if (overrides.uids.empty() && overrides.dims.empty() && overrides.strides.empty())
        return declared().run(ordered, workspace, queue);
    look_up(overrides)->execution.run(ordered, workspace, queue);
}

}  // namespace hipfuse
