#include "src/runtime/pointer_rules.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"

namespace hipfuse {
namespace {

constexpr std::size_t outputs_at_once = 256;  // bounds the stack
constexpr int workspace_alignment = 16;

/// Whether two layouts agree once they are aligned at the right, apart from the strides of axes of length 1.
bool is_same_layout(const TensorLayout& a, const TensorLayout& b) {
    for (std::size_t back = 1; back <= std::max(a.dims.size(), b.dims.size()); ++back) {
        const auto axis = [&](const TensorLayout& layout) {
            const std::size_t id = layout.dims.size() - back;
            const bool is_unit = back > layout.dims.size() || layout.dims[id] == 1;
            return is_unit ? std::pair<std::int64_t, std::int64_t>(1, 0)
                           : std::pair(layout.dims[id], layout.strides[id]);
        };
        if (axis(a) != axis(b)) return false;
    }
    return true;
}

bool keeps_last_write(const NodeSpec& node) {
    const auto* op = std::get_if<ScatterOp>(&node.op);
    return op != nullptr && !op->unique && op->combine == ReductionMode::NOT_SET;
}

std::string_view reason_for(Overlap overlap) {
    return overlap == Overlap::yes ? "they share some of their bytes"
                                   : "their strides are too irregular to show that they share no bytes";
}

}  // namespace

void PointerRules::add_launch(std::span<const Argument> arguments, std::span<const TensorLayout> layouts) {
    const int parts = std::ranges::max_element(arguments, {}, &Argument::part)->part + 1;
    std::vector<const Argument*> in_order;
    for (const Argument& argument : arguments) {
        if (argument.tensor < 0) continue;
        parts == 1 ? add_use(argument, layouts) : in_order.push_back(&argument);
    }
    std::ranges::stable_sort(in_order, {}, &Argument::part);
    for (const Argument* argument : in_order) add_use(*argument, layouts);
    kernels_ += parts;
    ++launches_;
}

void PointerRules::add_use(const Argument& argument, std::span<const TensorLayout> layouts) {
    const int position = signature_.positions[argument.tensor];
    if (use_of_[position] < 0) {
        use_of_[position] = static_cast<int>(uses_.size());
        Use& use = uses_.emplace_back(Use{argument.tensor, position, size_of(signature_[position].type),
                                          argument.kind == Argument::Kind::runtime_scalar});
        if (!use.is_on_host) use.layout = layouts[position];
        use.footprint = footprint_of(use.layout, use.bytes);
    }
    Use& use = uses_[use_of_[position]];
    const int kernel = kernels_ + argument.part;
    if (use.launch == launches_ && use.last_kernel != kernel) use.is_in_several_parts = true;
    if (!use.is_written) {
        if (std::exchange(use.launch, launches_) != launches_) use.is_in_several_parts = false;
        use.last_kernel = kernel;
    }
    // An input that a later kernel reads cannot be replaced at all.
    if (!argument.is_written || use.last_kernel < kernel) return;
    use.read_elsewhere.insert(use.read_elsewhere.end(), argument.read_elsewhere.begin(),
                              argument.read_elsewhere.end());
    use.in_place = use.is_written ? std::min(use.in_place, argument.in_place) : argument.in_place;
    if (!std::exchange(use.is_written, true)) outputs_.push_back(use_of_[position]);
}

std::int64_t PointerRules::address_of(const Use& use, std::span<void* const> pointers) const {
    const TensorSpec& tensor = signature_[use.position];
    const auto address = std::bit_cast<std::int64_t>(pointers[use.position]);
    if (address == 0 && !tensor.constant)
        fail(ErrorCode::INVALID_VALUE, "no pointer was given for {}, or it is null", describe(tensor));
    if (!use.is_on_host && (address & (use.bytes - 1)) != 0) {
        fail(ErrorCode::INVALID_VALUE, "the pointer of {} is not aligned to its {}-byte elements",
             describe(tensor), use.bytes);
    }
    return address;
}

void PointerRules::check_workspace(const Use& use, std::int64_t address, std::int64_t workspace) const {
    const Overlap overlap = find_overlap(workspace_, use.footprint, address - workspace);
    if (overlap == Overlap::no) return;
    fail(ErrorCode::INVALID_VALUE, "the workspace overlaps {}: {}", describe(signature_[use.position]),
         reason_for(overlap));
}

void PointerRules::check_overlap(const Placed& output, const Use& other, std::int64_t address,
                                 Ordering& ordering) const {
    const Use& own = *output.use;
    const auto refuse = [&](std::string_view why) {
        throw Failure(ErrorCode::INVALID_VALUE,
                      fmt::format("output {} overlaps {}: {}", describe(signature_[own.position]),
                                  describe(signature_[other.position]), why),
                      ErrorCause::OVERLAP);
    };
    // The host reads a scalar as it launches each kernel that needs it.
    if (other.is_on_host && other.last_kernel <= own.last_kernel) return;
    if (address != output.address || other.is_on_host) {
        const Overlap overlap = find_overlap(own.footprint, other.footprint, address - output.address);
        if (overlap != Overlap::no) refuse(reason_for(overlap));
        return;
    }
    if (other.is_written) refuse("two outputs have one pointer");
    if (own.bytes != other.bytes || !is_same_layout(own.layout, other.layout))
        refuse("they have one pointer but different dims, strides or element sizes");
    if (other.launch == own.launch &&
        (other.last_kernel != own.last_kernel || other.is_in_several_parts || own.is_in_several_parts)) {
        ordering.first_by_parts = std::min(ordering.first_by_parts, own.launch);
        ordering.last_by_parts = std::max(ordering.last_by_parts, own.launch);
    }
    if (other.last_kernel < own.last_kernel) return;
    if (other.last_kernel > own.last_kernel || own.in_place == InPlace::never) {
        refuse(
            "this graph still reads that input after it writes the output, so give the output memory of its "
            "own");
    }
    if (std::ranges::count(own.read_elsewhere, other.tensor) > 0)
        refuse(
            "this graph moves elements of that input to other places, so give the output memory of its own");
    ordering.in_passes |= own.in_place == InPlace::in_passes;
}

Ordering PointerRules::check(std::span<void* const> pointers, const void* workspace) const {
    const auto workspace_address = std::bit_cast<std::int64_t>(workspace);
    if (!workspace_.is_empty() && workspace == nullptr) {
        fail(ErrorCode::INVALID_VALUE, "the workspace is null, but the graph needs {} bytes of it{}",
             workspace_.end,
             std::ranges::any_of(signature_.graph.nodes, keeps_last_write)
                 ? "; a scatter needs none if its indices are promised to be unique"
                 : "");
    }
    if (!workspace_.is_empty() && workspace_address % workspace_alignment != 0) {
        fail(ErrorCode::INVALID_VALUE, "the workspace is not aligned to {} bytes", workspace_alignment);
    }

    Ordering ordering;
    std::array<Placed, outputs_at_once> storage;  // NOLINT(*-member-init): filled before it is read
    for (std::size_t first = 0; first < outputs_.size(); first += outputs_at_once) {
        const std::span<Placed> sorted(storage.data(), std::min(outputs_at_once, outputs_.size() - first));
        for (std::size_t id = 0; id < sorted.size(); ++id) {
            const Use& use = uses_[outputs_[first + id]];
            sorted[id] = {&use, use.footprint.is_empty() ? 0 : address_of(use, pointers), 0};
        }
        const auto start = [](const Placed& placed) { return placed.address + placed.use->footprint.begin; };
        const auto end = [](const Placed& placed) { return placed.address + placed.use->footprint.end; };
        std::ranges::sort(sorted, {}, start);
        std::int64_t reach = INT64_MIN;
        for (Placed& placed : sorted) placed.reach = reach = std::max(reach, end(placed));

        for (const Use& use : uses_) {
            if (use.footprint.is_empty()) continue;
            const Placed own{&use, address_of(use, pointers), 0};
            if (!workspace_.is_empty()) check_workspace(use, own.address, workspace_address);
            for (auto output = std::ranges::upper_bound(sorted, start(own), {}, &Placed::reach);
                 output != sorted.end() && start(*output) < end(own); ++output) {
                if (output->use != &use && end(*output) > start(own))
                    check_overlap(*output, use, own.address, ordering);
            }
        }
    }
    return ordering;
}

}  // namespace hipfuse
