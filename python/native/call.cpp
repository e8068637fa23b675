#include "python/native/call.hpp"

#include <algorithm>
#include <bit>
#include <memory_resource>
#include <numeric>

#include "codegen/base/failure.hpp"
#include "codegen/base/types.hpp"
#include "codegen/graph/constants.hpp"
#include "codegen/graph/tensor_rules.hpp"
#include "python/native/interpreter.hpp"

namespace hipfuse::python {
namespace {

constexpr std::size_t most_launches_remembered = 4096;

nb::tuple tuple_at(std::span<const Extent> extents, const Dims& values) {
    nb::tuple tuple = nb::borrow<nb::tuple>(checked(PyTuple_New(std::ssize(extents))));
    for (Py_ssize_t id = 0; id < std::ssize(extents); ++id)
        PyTuple_SET_ITEM(tuple.ptr(), id, nb::int_(extents[id].at(values)).release().ptr());
    return tuple;
}

std::uint64_t bits_of(PyObject* number, DataType type) {
    std::uint64_t bits = 0;
    if (is_floating(type)) {
        const double value = PyFloat_AsDouble(number);
        bits = type == DataType::FLOAT ? std::bit_cast<std::uint32_t>(static_cast<float>(value))
                                       : std::bit_cast<std::uint64_t>(value);
    } else {
        const nb::object integer = checked(PyNumber_Index(number));
        bits = type == DataType::UINT64 ? PyLong_AsUnsignedLongLong(integer.ptr())
                                        : PyLong_AsLongLong(integer.ptr());
    }
    if (PyErr_Occurred() != nullptr) nb::raise_python_error();
    return bits;
}

}  // namespace

Dims pattern_of(const ArrayView& view) {
    Dims pattern;
    view.append_to(pattern);
    pattern.resize(1);
    std::array<std::size_t, max_rank> order{};
    const std::span axes(order.data(), view.rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, {},
                      [&](std::size_t axis) { return std::pair(std::abs(view.strides[axis]), axis); });
    std::int64_t span = 1;
    for (const std::size_t axis : axes) {
        const std::int64_t stride = view.strides[axis];
        if (stride == 0) continue;
        pattern.push_back(static_cast<std::int64_t>(4 * axis) + (stride < 0 ? 2 : 0) +
                          (std::abs(stride) == span ? 1 : 0));
        span = std::abs(stride) * view.dims[axis];
    }
    return pattern;
}

/// The state of one run. A small one takes no memory from the heap but for its key.
struct Call::Frame {  // NOLINT(*-member-init): the arena needs no contents
    alignas(16) std::array<std::byte, 6144> arena;
    std::pmr::monotonic_buffer_resource memory{arena.data(), arena.size()};
    std::pmr::vector<nb::object> registers{&memory};
    std::pmr::vector<ArrayView> views{&memory};
    std::pmr::vector<void*> pointers{&memory};
    Dims key;
};

bool Call::read_arrays(Frame& frame) const {
    ArrayReader& own = *nb::inst_ptr<ArrayReader>(reader);
    frame.views.reserve(given.size());
    frame.key.reserve(traced_key.size());
    for (const Given& each : given) {
        ArrayView& view = frame.views.emplace_back();
        if (!own.read(script.value(frame.registers, each.place), view)) return false;
        view.append_to(frame.key);
    }
    return std::ranges::all_of(integers, [&](int place) {
        return nb::try_cast(nb::handle(script.value(frame.registers, place)), frame.key.emplace_back());
    });
}

std::optional<Shapes> Call::match(const Frame& frame) const {
    const Signature& signature = plan->signature();
    if (!plan->graph().override_shape_enabled) {
        if (!std::ranges::equal(traced_key, std::span(frame.key).first(frame.key.size() - integers.size())))
            return std::nullopt;
        Shapes shapes;
        for (const int id : signature.tensors)
            shapes.layouts.push_back({plan->graph().tensors[id].dims, plan->graph().tensors[id].strides});
        return shapes;
    }
    std::vector<std::optional<GivenLayout>> layouts(signature.tensors.size());
    for (std::size_t id = 0; id < given.size(); ++id) {
        const ArrayView& view = frame.views[id];
        if (pattern_of(view) != given[id].pattern) return std::nullopt;
        if (given[id].steps.empty() && view.rank > 0)
            layouts[given[id].position] = {{view.dims.data(), view.rank}, {view.strides.data(), view.rank}};
    }
    std::optional<Shapes> shapes =
        plan->matcher().try_match(layouts, std::span(frame.key).last(integers.size()));
    if (!shapes) return shapes;
    for (std::size_t id = 0; id < given.size(); ++id) {
        const auto& [place, position, is_written, steps, starts, pattern, first_write, last_use] = given[id];
        TensorLayout& layout = shapes->layouts[position];
        for (std::size_t axis = 0; axis < steps.size(); ++axis)
            layout.strides[axis] = frame.views[id].strides[axis] * steps[axis];
        if (!steps.empty()) check_layout(signature[position], layout, true);
    }
    for (const NewArray& array : new_arrays) {
        Dims& strides = shapes->layouts[array.position].strides;
        const int parts = array.rank > 0 && std::ssize(strides) > array.rank ? 2 : 1;
        for (int axis = 0; axis < array.rank; ++axis)
            strides[axis] = parts * script.extents[array.dims + array.rank + axis].at(shapes->values);
    }
    return shapes;
}

nb::object Call::bytes_allocator(std::int64_t bytes) const {
    return call(allocator, nb::make_tuple(bytes), nb::make_tuple(1), byte_type);
}

std::shared_ptr<Call::Setting> Call::settle(const Frame& frame) {
    std::optional<Shapes> shapes = match(frame);
    if (!shapes) return nullptr;
    auto setting = std::make_shared<Setting>(Setting{frame.key, *std::move(shapes)});
    const Dims& values = setting->shapes.values;
    if (plan->graph().override_shape_enabled) {
        const Unlocked unlocked;  // a new class of shapes compiles
        setting->own_execution.emplace(plan->bind(setting->shapes));
    }
    for (const NewArray& array : new_arrays) {
        const auto extents = std::span(script.extents).subspan(array.dims);
        setting->allocators.push_back(call(allocator, tuple_at(extents.first(array.rank), values),
                                           tuple_at(extents.subspan(array.rank, array.rank), values),
                                           array.dtype));
    }
    const std::int64_t workspace =
        setting->own_execution ? setting->own_execution->workspace_bytes() : plan->workspace_bytes();
    if (workspace > 0) setting->allocators.push_back(bytes_allocator(workspace));

    const bool writes = std::ranges::any_of(given, &Given::is_written);
    for (std::size_t id = 0; id < given.size(); ++id) {
        const ArrayView& view = frame.views[id];
        std::int64_t offset = 0;
        for (int axis = 0; axis < std::ssize(given[id].steps); ++axis)
            offset += script.extents[given[id].starts + axis].at(values) * view.strides[axis];
        setting->offsets.push_back(offset * size_of(view.type));
        if (writes) setting->footprints.push_back(footprint_of(view.layout(), size_of(view.type)));
    }
    if (settings_.size() * std::max<std::size_t>(plan->program().kernels.size(), 1) >=
        most_launches_remembered)
        std::exchange(settings_, {});  // freeing them may run Python
    return settings_[frame.key] = setting;
}

/// The graph reads all inputs before it writes, as the function does only if these checks pass. False if two
/// inputs are one array, which another trace can follow.
bool Call::keeps_order_of_uses(const Frame& frame, const Setting& setting) const {
    struct Span {
        std::int64_t begin;
        std::int64_t end;
        std::size_t id;
    };
    std::array<std::byte, 512> arena;  // NOLINT(*-member-init)
    std::pmr::monotonic_buffer_resource memory(arena.data(), arena.size());
    std::pmr::vector<Span> spans(&memory);
    spans.reserve(given.size());
    const auto address = [&](std::size_t id) { return std::bit_cast<std::int64_t>(frame.views[id].data); };
    for (std::size_t id = 0; id < setting.footprints.size(); ++id) {
        if (!given[id].is_written)
            spans.push_back(
                {address(id) + setting.footprints[id].begin, address(id) + setting.footprints[id].end, id});
    }
    std::ranges::sort(spans, {}, &Span::begin);
    for (auto first = spans.begin(); first != spans.end(); ++first) {
        for (auto second = first + 1; second != spans.end() && second->begin < first->end; ++second) {
            const Given& a = given[first->id];
            const Given& b = given[second->id];
            const std::int64_t distance = address(second->id) - address(first->id);
            if ((a.last_use < b.first_write && b.last_use < a.first_write) ||
                find_overlap(setting.footprints[first->id], setting.footprints[second->id], distance) ==
                    Overlap::no)
                continue;
            if (distance == 0 && a.pattern == b.pattern &&
                frame.views[first->id].layout() == frame.views[second->id].layout())
                return false;
            fail(ErrorCode::INVALID_VALUE,
                 "{} and {} overlap, and the function uses one after it writes the other; pass a copy of one",
                 plan->signature()[a.position].name, plan->signature()[b.position].name);
        }
    }
    return true;
}

std::shared_ptr<const Detour> Call::detour_for(const Frame& frame, Setting& setting,
                                               bool is_misaligned) const {
    if (!is_misaligned && setting.detour) return setting.detour;
    std::vector<Detour::Tensor> tensors;
    for (std::size_t id = 0; id < given.size(); ++id) {
        const bool is_odd =
            std::bit_cast<std::int64_t>(frame.views[id].data) % size_of(frame.views[id].type) != 0;
        if (given[id].is_written || is_odd) tensors.push_back({given[id].position, given[id].is_written});
    }
    std::shared_ptr<const Detour> detour;
    {
        const Unlocked unlocked;
        detour =
            std::make_shared<const Detour>(*plan, setting.shapes.layouts, std::move(tensors), is_misaligned);
    }
    return is_misaligned ? detour : setting.detour = detour;
}

void Call::launch(Frame& frame, Setting& setting) const {
    ArrayReader& own = *nb::inst_ptr<ArrayReader>(reader);
    frame.pointers.resize(plan->signature().tensors.size());
    bool is_misaligned = false;
    for (std::size_t id = 0; id < given.size(); ++id) {
        const ArrayView& view = frame.views[id];
        frame.pointers[given[id].position] = view.data + setting.offsets[id];
        is_misaligned |= (std::bit_cast<std::int64_t>(view.data) & (size_of(view.type) - 1)) != 0;
    }
    std::pmr::vector<std::uint64_t> numbers(scalars.size(), &frame.memory);
    for (std::size_t id = 0; id < scalars.size(); ++id) {
        numbers[id] = bits_of(script.value(frame.registers, scalars[id].place),
                              plan->signature()[scalars[id].position].type);
        frame.pointers[scalars[id].position] = &numbers[id];
    }
    for (std::size_t id = 0; id < new_arrays.size(); ++id) {
        const nb::object& array = frame.registers[new_arrays[id].place] = call(setting.allocators[id]);
        frame.pointers[new_arrays[id].position] = own.address(array);
    }
    const nb::object held =
        setting.allocators.size() > new_arrays.size() ? call(setting.allocators.back()) : nb::object();
    void* const workspace = held.is_valid() ? own.address(held) : nullptr;
    const Queue queue(current_stream.is_none()
                          ? nullptr
                          : std::bit_cast<void*>(nb::cast<std::uintptr_t>(call(current_stream))),
                      faults);
    const Execution& execution = setting.own_execution ? *setting.own_execution : plan->declared();
    const auto unlocked = [&](const auto& action) {
        const Unlocked released;
        action();
        if (!synchronizes) return;
        plan->device().synchronize(queue.stream);
        faults->collect();
    };

    is_misaligned &= plan->device().is_host();
    try {
        if (!is_misaligned) return unlocked([&] { execution.run(frame.pointers, workspace, queue); });
    } catch (const Failure& failure) {
        if (failure.cause() != ErrorCause::OVERLAP) throw;
    }
    const std::shared_ptr<const Detour> detour = detour_for(frame, setting, is_misaligned);
    const nb::object scratch = call(bytes_allocator(detour->scratch_bytes()));
    auto* const address = static_cast<char*>(own.address(scratch));
    unlocked([&] { detour->run(execution, frame.pointers, workspace, address, queue); });
}

std::variant<nb::object, Call::Miss> Call::run(nb::handle args, nb::handle kwargs, nb::handle out,
                                               bool takes_new_layouts) {
    Frame frame;
    frame.registers.resize(script.registers);
    frame.registers[0] = nb::borrow(args);
    frame.registers[1] = nb::borrow(kwargs);
    frame.registers[2] = nb::borrow(out);
    if (!script.run(Script::read, frame.registers, {}) || !read_arrays(frame)) return Miss::other_arguments;

    std::shared_ptr<Setting> setting = last_;
    if (!setting || setting->key != frame.key) {
        const auto known = settings_.find(frame.key);
        const bool varies = plan->graph().override_shape_enabled;
        if (known == settings_.end() && !takes_new_layouts)
            return varies ? Miss::new_layouts : Miss::other_arguments;
        setting = known != settings_.end() ? known->second : settle(frame);
        if (!setting) return Miss::other_arguments;
        last_ = setting;
    }
    const Dims& values = setting->shapes.values;
    if (!script.run(Script::sized, frame.registers, values) ||
        (!setting->footprints.empty() && !keeps_order_of_uses(frame, *setting)))
        return Miss::other_arguments;
    script.run(Script::accepted, frame.registers, values);
    launch(frame, *setting);
    script.run(Script::finished, frame.registers, values);
    return nb::borrow(script.value(frame.registers, result));
}

int Call::traverse(visitproc visit, void* arg) const {
    for (const nb::object& constant : script.constants) Py_VISIT(constant.ptr());
    return 0;
}

}  // namespace hipfuse::python
