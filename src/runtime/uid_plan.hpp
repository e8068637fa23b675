#pragma once

#include <unordered_map>

#include "codegen/base/fork_safe.hpp"
#include "src/runtime/plan.hpp"

// hipDNN's way to run a plan, which names tensors by uid.
namespace hipfuse {

/// The caller's pointers, in whatever container the caller keeps them.
class PointerSource {
public:
    virtual ~PointerSource() = default;
    /// Null if there is none.
    virtual void* find(std::int64_t uid) const = 0;
};

class PointerMap final : public PointerSource {
public:
    explicit PointerMap(const std::unordered_map<std::int64_t, void*>& pointers) : pointers_(pointers) {}
    void* find(std::int64_t uid) const override {
        const auto entry = pointers_.find(uid);
        return entry == pointers_.end() ? nullptr : entry->second;
    }

private:
    const std::unordered_map<std::int64_t, void*>& pointers_;
};

/// The caller's lists, one entry for each tensor whose shape is given.
struct ShapeOverrides {
    std::span<const std::int64_t> uids;
    std::span<const Dims> dims;
    std::span<const Dims> strides;
    bool infers_outputs = false;  // those that are not listed; else they keep their declared shapes
};

/// The position of an input or an output whose shape may be given.
int position_of(const Signature& signature, std::int64_t uid);

class UidPlan : public Plan {
public:
    using Plan::Plan;

    /// New shapes cost some allocation, and the first of a class may compile. Others cost neither, with up to
    /// 1,024 tensors.
    void execute(const PointerSource& pointers, void* workspace, Queue queue,
                 const ShapeOverrides& overrides = {}) const;
    Shapes shapes_for(const ShapeOverrides& overrides) const;

private:
    struct Seen {
        Dims key;
        Execution execution;
    };

    std::shared_ptr<const Seen> look_up(const ShapeOverrides& overrides) const;

    mutable ForkSafeMutex mutex_;
    mutable std::unordered_map<std::uint64_t, std::shared_ptr<const Seen>> seen_;  // by the hash of the key
};

}  // namespace hipfuse
