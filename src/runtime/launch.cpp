#include "src/runtime/launch.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "src/runtime/index_faults.hpp"

namespace hipfuse {
namespace {

static_assert(std::endian::native == std::endian::little, "arguments take the first bytes of a 64-bit value");

void put(std::byte* packed, const ParameterSlot& slot, std::uint64_t value) {
    std::memcpy(packed + slot.offset, &value, slot.size);
}

}  // namespace

Launch::Launch(std::shared_ptr<const Function> function, const std::vector<ParameterSlot>& slots,
               const std::vector<Argument>& arguments, const LaunchShape& shape, std::span<const Part> parts,
               const Signature& signature, const Target& target)
    : function_(std::move(function)),
      shape_(shape),
      max_groups_(target.max_groups / shape.cluster * shape.cluster),
      packed_(slots.back().offset + slots.back().size),
      parts_(parts.begin(), parts.end()) {
    patches_.reserve(slots.size());
    for (std::size_t id = 0; id < slots.size(); ++id) {
        const Argument& argument = arguments[id];
        const int position = argument.tensor < 0 ? -1 : signature.positions[argument.tensor];
        switch (argument.kind) {
            case Argument::Kind::tensor:
            case Argument::Kind::workspace:
                patches_.push_back({slots[id].offset, position, 0, argument.value});
                break;
            case Argument::Kind::runtime_scalar: {
                const TensorSpec& scalar = signature[position];
                patches_.push_back({slots[id].offset, position, size_of(scalar.type)});
                if (scalar.constant)
                    put(packed_.data(), slots[id], converted(*scalar.constant, scalar.type).bits);
                break;
            }
            case Argument::Kind::status: status_.push_back(slots[id]); break;
            case Argument::Kind::fault_code:
                put(packed_.data(), slots[id],
                    fault_code(signature.graph, static_cast<int>(argument.value) - 1));
                break;
            case Argument::Kind::first_group: first_group_ = slots[id]; break;
            case Argument::Kind::weave:
                weaves_.push_back(slots[id]);
                put(packed_.data(), slots[id], argument.value);
                break;
            case Argument::Kind::store_mask:
                store_masks_.push_back(slots[id]);
                passes_ = std::popcount(argument.value);
                [[fallthrough]];
            case Argument::Kind::constant: put(packed_.data(), slots[id], argument.value); break;
        }
        if (argument.copies >= 0) copies_.emplace_back(signature.positions[argument.copies], position);
    }
    if (needs_status() || std::ranges::count(arguments, true, &Argument::is_written) != std::ssize(copies_))
        copies_.clear();
}

void Launch::run_groups(const LaunchShape& shape, std::byte* packed, void* stream) const {
    if (shape.groups <= max_groups_) return function_->launch(shape, packed, stream);
    LaunchShape some = shape;
    for (std::int64_t first = 0; first < shape.groups; first += max_groups_) {
        some.groups = std::min(max_groups_, shape.groups - first);
        put(packed, first_group_, first);
        function_->launch(some, packed, stream);
    }
}

void Launch::run_passes(const LaunchShape& shape, std::byte* packed, void* stream, bool in_passes) const {
    if (!in_passes || passes_ == 0) return run_groups(shape, packed, stream);
    for (int pass = 0; pass < passes_; ++pass) {
        for (const ParameterSlot& slot : store_masks_) put(packed, slot, std::uint64_t{1} << pass);
        run_groups(shape, packed, stream);
    }
}

void Launch::run(std::span<void* const> pointers, void* workspace, void* status, void* stream, bool in_passes,
                 bool by_parts) const {
    const auto is_in_place = [&](const auto& copy) { return pointers[copy.first] == pointers[copy.second]; };
    if (!copies_.empty() && std::ranges::all_of(copies_, is_in_place)) return;

    alignas(16) std::array<std::byte, max_argument_bytes>
        packed;  // NOLINT(*-member-init): only its start is used
    std::ranges::copy(packed_, packed.begin());
    for (const Patch& patch : patches_) {
        const void* pointer = patch.position >= 0 ? pointers[patch.position] : workspace;
        if (patch.scalar_bytes > 0) {
            if (pointer != nullptr) std::memcpy(&packed[patch.offset], pointer, patch.scalar_bytes);
        } else {
            put(packed.data(), {patch.offset, 8},
                std::bit_cast<std::uintptr_t>(pointer) + patch.displacement);
        }
    }
    for (const ParameterSlot& slot : status_) put(packed.data(), slot, std::bit_cast<std::uintptr_t>(status));
    if (!by_parts || parts_.empty()) return run_passes(shape_, packed.data(), stream, in_passes);
    for (const Part& part : parts_) {
        for (int body = 0; body < std::ssize(weaves_); ++body)
            put(packed.data(), weaves_[body], body == part.body ? whole_weave : 0);
        put(packed.data(), first_group_, part.first_group);
        LaunchShape alone = shape_;
        alone.groups = part.groups;
        run_passes(alone, packed.data(), stream, in_passes);
    }
}

}  // namespace hipfuse
