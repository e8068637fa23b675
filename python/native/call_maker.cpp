// Makes a Call from the parts of a trace.
#include "codegen/base/fork_safe.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/pruning.hpp"
#include "python/native/call.hpp"
#include "python/native/interpreter.hpp"

namespace hipfuse::python {
namespace {

using Value = Builder::Value;

/// All fused functions on a device share one, so the next call of any of them reports a fault. Needs the GIL.
FaultWatch& faults_of(const std::shared_ptr<Device>& device) {
    static constinit Lasting<std::map<const Device*, FaultWatch>> watches;
    return watches.get().try_emplace(device.get(), device).first->second;
}

/// Until `finish`, each position is a tensor of the builder.
class CallMaker {
public:
    CallMaker(const Builder& builder, const Script& script, nb::object reader) : builder_(builder) {
        call_->script = script;
        call_->reader = std::move(reader);
    }

    void add_input(int place, Value tensor, nb::handle example, std::int64_t first_write,
                   std::int64_t last_use) {
        add({.place = place, .position = tensor.tensor, .first_write = first_write, .last_use = last_use},
            example);
    }

    void add_target(int place, Value tensor, nb::handle example,
                    const std::vector<std::pair<Extent, std::int64_t>>& cuts) {
        Call::Given target{
            .place = place, .position = tensor.tensor, .is_written = true, .starts = next_extent()};
        for (const auto& [start, step] : cuts) {
            call_->script.extents.push_back(start);
            target.steps.push_back(step);
        }
        add(std::move(target), example);
    }

    void add_new_array(int place, Value tensor, nb::object dtype, const Extents& shape,
                       const Extents& strides) {
        call_->new_arrays.push_back(
            {place, tensor.tensor, std::move(dtype), static_cast<int>(shape.size()), next_extent()});
        for (const Extents* list : {&shape, &strides})
            std::ranges::copy(*list, std::back_inserter(call_->script.extents));
    }

    void add_scalar(int place, Value tensor) { call_->scalars.push_back({place, tensor.tensor}); }
    void add_integer(int place) { call_->integers.push_back(place); }

    void set_library(nb::object allocator, nb::object byte_type, nb::object current_stream,
                     bool synchronizes) {
        call_->allocator = std::move(allocator);
        call_->byte_type = std::move(byte_type);
        call_->current_stream = std::move(current_stream);
        call_->synchronizes = synchronizes;
    }

    std::shared_ptr<Call> finish(const std::string& device, bool strides_vary, int result) {
        GraphSpec graph = pruned(builder_.finish(true, call_->script.extents));
        if (graph.symbols.empty() && graph.integers.empty() && !strides_vary)
            graph = at_hints(std::move(graph));
        {
            const Unlocked unlocked;
            call_->plan = std::make_unique<Plan>(std::move(graph), open_device(device));
        }
        const Signature& signature = call_->plan->signature();
        std::map<std::int64_t, int> positions;
        for (int position = 0; position < std::ssize(signature.tensors); ++position)
            positions[signature[position].uid] = position;
        const auto place = [&](auto& list) {
            for (auto& each : list) each.position = positions.at(each.position);
        };
        place(call_->given);
        place(call_->new_arrays);
        place(call_->scalars);
        call_->faults = &faults_of(call_->plan->faults().device());
        call_->plan->prepare(*call_->faults);
        call_->result = result;
        return std::move(call_);
    }

private:
    int next_extent() const { return static_cast<int>(call_->script.extents.size()); }

    void add(Call::Given given, nb::handle example) {
        ArrayView view;
        if (!nb::inst_ptr<ArrayReader>(call_->reader)->read(example, view))
            throw nb::type_error("an array changed while the function was traced");
        view.append_to(call_->traced_key);
        given.pattern = pattern_of(view);
        call_->given.push_back(std::move(given));
    }

    const Builder& builder_;
    std::shared_ptr<Call> call_ = std::make_shared<Call>();
};

}  // namespace

void bind_call_maker(nb::module_& module) {
    using nb::arg;
    nb::class_<CallMaker>(module, "CallMaker")
        .def(nb::init<const Builder&, const Script&, nb::object>(), nb::keep_alive<1, 2>())
        .def("add_input", &CallMaker::add_input)
        .def("add_target", &CallMaker::add_target)
        .def("add_new_array", &CallMaker::add_new_array)
        .def("add_scalar", &CallMaker::add_scalar)
        .def("add_integer", &CallMaker::add_integer)
        .def("set_library", &CallMaker::set_library, arg(), arg(), arg().none(), arg())
        .def("finish", [](CallMaker& own, const std::string& device, bool strides_vary, int result) {
            return NewCall{own.finish(device, strides_vary, result)};
        });
}

}  // namespace hipfuse::python
