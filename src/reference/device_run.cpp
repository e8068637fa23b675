#include "src/reference/device_run.hpp"

#include <algorithm>
#include <cstring>

#include "codegen/base/failure.hpp"
#include "src/reference/addressing.hpp"
#include "src/reference/offset_walker.hpp"

namespace hipfuse::reference {
namespace {

constexpr std::byte poison_byte{0xFF};
constexpr std::size_t block_bytes = 1 << 24;

bool is_poison(std::span<const std::byte> bytes) {
    return std::ranges::all_of(bytes, [](std::byte byte) { return byte == poison_byte; });
}

/// `before` is what the memory held, unless that was poison.
bool is_padding_intact(HostTensor output, const HostTensor* before) {
    OffsetWalker walker(output.dims(), output.strides());
    const std::int64_t count = volume(output.dims());
    for (std::int64_t index = 0; index < count; ++index) {
        const std::int64_t offset = walker(index);
        output.set_bits_at(offset, before != nullptr ? before->bits_at(offset) : ~0ULL);
    }
    return before != nullptr ? std::ranges::equal(output.bytes(), before->bytes())
                             : is_poison(output.bytes());
}

bool have_one_layout(const HostTensor& a, const HostTensor& b) {
    return a.dims() == b.dims() && a.strides() == b.strides() && size_of(a.type()) == size_of(b.type());
}

}  // namespace

GuardedBuffer::GuardedBuffer(Device& device, std::size_t bytes, std::size_t guard_bytes, std::size_t shift)
    : before_(guard_bytes + shift), bytes_(bytes), after_(guard_bytes), memory_(nullptr, Release{&device}) {
    const std::size_t total = before_ + bytes_ + after_;
    if (total != 0) memory_.reset(static_cast<std::byte*>(device.allocate(total)));
    poison();
}

void GuardedBuffer::poison() const {
    const std::size_t total = before_ + bytes_ + after_;
    const std::vector block(std::min(total, block_bytes), poison_byte);
    Device& device = *memory_.get_deleter().device;
    for (std::size_t at = 0; at < total; at += block.size()) {
        device.upload(memory_.get() + at, block.data(), std::min(block.size(), total - at), nullptr);
    }
}

void GuardedBuffer::fill(std::span<const std::byte> bytes) const {
    memory_.get_deleter().device->upload(data(), bytes.data(), bytes.size(), nullptr);
}

bool GuardedBuffer::guards_intact() const {
    std::vector<std::byte> guards(before_ + after_);
    Device& device = *memory_.get_deleter().device;
    if (before_ != 0) device.download(guards.data(), memory_.get(), before_, nullptr);
    if (after_ != 0) device.download(guards.data() + before_, data() + bytes_, after_, nullptr);
    return is_poison(guards);
}

bool GuardedBuffer::holds(std::span<const std::byte> bytes) const {
    std::vector<std::byte> block(std::min(bytes.size(), block_bytes));
    for (std::size_t at = 0; at < bytes.size(); at += block.size()) {
        const std::size_t size = std::min(block.size(), bytes.size() - at);
        memory_.get_deleter().device->download(block.data(), data() + at, size, nullptr);
        if (std::memcmp(block.data(), bytes.data() + at, size) != 0) return false;
    }
    return true;
}

DeviceRun::DeviceRun(const UidPlan& plan, HostTensors& tensors, const RunOptions& options)
    : plan_(plan),
      tensors_(tensors),
      workspace_(plan.device(), plan.workspace_bytes(), options.guard_bytes,
                 options.misaligned != 0 ? 16 : 0) {
    const std::vector<TensorSpec>& specs = plan.graph().tensors;
    const std::vector<TensorRole> roles = tensor_roles(plan.graph());
    const std::vector<bool> targets = scatter_targets(plan.graph());
    for (const TensorRole role : {TensorRole::runtime_scalar, TensorRole::input, TensorRole::output}) {
        for (int i = 0; i < std::ssize(roles); ++i) {
            if (roles[i] != role) continue;
            HostTensor& tensor = tensors[i];
            if (targets[i]) tensor.keep_initial();
            if (tensor.dims() != specs[i].dims || tensor.strides() != specs[i].strides) {
                changed_uids_.push_back(specs[i].uid);
                changed_dims_.push_back(tensor.dims());
                changed_strides_.push_back(tensor.strides());
            }
            if (role == TensorRole::runtime_scalar || tensor.bytes().empty()) {
                pointers_[specs[i].uid] = tensor.data();
                continue;
            }
            const auto free_input = std::ranges::find_if(holdings_, [&](const Holding& other) {
                return options.in_place && role == TensorRole::output && !targets[i] && other.output < 0 &&
                       have_one_layout(tensors[other.input], tensor);
            });
            Holding& holding = free_input != holdings_.end() ? *free_input : hold(i, options);
            pointers_[specs[i].uid] = holding.buffer.data() + tensor.origin();
            (role == TensorRole::output ? holding.output : holding.input) = i;
            holding.is_target = targets[i];
            if (role == TensorRole::input) holding.buffer.fill(tensor.bytes());
            if (targets[i]) holding.buffer.fill(tensor.initial().bytes());
        }
    }
}

DeviceRun::Holding& DeviceRun::hold(int tensor, const RunOptions& options) {
    const bool is_moved = (options.misaligned >> tensor % 64 & 1) != 0;
    holdings_.push_back({GuardedBuffer(plan_.device(), tensors_[tensor].bytes().size(), options.guard_bytes,
                                       is_moved ? size_of(tensors_[tensor].type()) : 0)});
    return holdings_.back();
}

void DeviceRun::execute(void* stream) const {
    plan_.execute(PointerMap(pointers_), workspace(), stream,
                  {changed_uids_, changed_dims_, changed_strides_});
}

bool DeviceRun::is_in_place() const {
    return std::ranges::any_of(holdings_,
                               [](const Holding& held) { return held.input >= 0 && held.output >= 0; });
}

void DeviceRun::poison() const {
    workspace_.poison();
    for (const Holding& holding : holdings_) {
        if (holding.is_target) {
            holding.buffer.fill(tensors_[holding.output].initial().bytes());
        } else if (holding.input < 0) {
            holding.buffer.poison();
        }
    }
}

void DeviceRun::collect(void* stream) const {
    constexpr ErrorCode code = ErrorCode::GRAPH_EXECUTION_FAILED;
    plan_.device().synchronize(stream);
    plan_.faults().collect();
    if (!workspace_.guards_intact()) fail(code, "bytes beside the workspace were written");
    for (const auto& [buffer, input, output, is_target] : holdings_) {
        const int index = output >= 0 ? output : input;
        HostTensor& tensor = tensors_[index];
        const TensorSpec& spec = plan_.graph().tensors[index];
        if (!buffer.guards_intact()) fail(code, "bytes beside {} were written", describe(spec));
        if (output < 0) {
            if (!buffer.holds(tensor.bytes())) fail(code, "the input {} was written", describe(spec));
            continue;
        }
        plan_.device().download(tensor.bytes().data(), buffer.data(), tensor.bytes().size(), stream);
        const bool is_padded = std::ssize(tensor.bytes()) > volume(tensor.dims()) * size_of(spec.type);
        const HostTensor* const before = is_target    ? &tensor.initial()
                                         : input >= 0 ? &tensors_[input]
                                                      : nullptr;
        if (is_padded && !is_padding_intact(tensor, before)) {
            fail(code, "the padding of {} was written", describe(spec));
        }
    }
}

void run_plan(const UidPlan& plan, HostTensors& tensors, const RunOptions& options) {
    const DeviceRun run(plan, tensors, options);
    run.execute();
    run.collect();
}

}  // namespace hipfuse::reference
