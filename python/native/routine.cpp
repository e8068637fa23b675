// Calls of a graph whose caller answers for the layouts, as a program for torch.compile does. They read only
// each array's address.
#include <bit>
#include <map>
#include <memory_resource>
#include <utility>

#include "codegen/base/failure.hpp"
#include "codegen/graph/extents.hpp"
#include "codegen/graph/pruning.hpp"
#include "python/native/arrays.hpp"
#include "python/native/detour.hpp"
#include "python/native/interpreter.hpp"

namespace hipfuse::python {
namespace {

/// Where each call finds a tensor of the graph.
struct Place {
    int position = 0;   // the builder's tensor, until it is bound
    int argument = -1;  // for a new array, one that is no longer needed and has its layout; or none
    std::int64_t offset = 0;
    bool is_written = false;
    nb::object allocate;  // None, unless the call returns the array
    TensorLayout layout;
};

/// A plan at one set of shapes, and where its tensors are.
class Step {
public:
    Step(std::shared_ptr<const Plan> plan, std::optional<Execution> execution, Shapes shapes,
         std::vector<Place> places, nb::object reader, nb::object bytes_allocator, nb::object current_stream)
        : plan_(std::move(plan)),
          own_execution_(std::move(execution)),
          shapes_(std::move(shapes)),
          places_(std::move(places)),
          reader_(std::move(reader)),
          bytes_allocator_(std::move(bytes_allocator)),
          current_stream_(std::move(current_stream)) {
        if (const std::int64_t bytes = this->execution().workspace_bytes(); bytes > 0)
            workspace_ = call(bytes_allocator_, nb::int_(bytes));
        for (const Place& place : places_) {
            results_ += place.allocate.is_none() ? 0 : 1;
            arguments_ = std::max(arguments_, place.argument + 1);
        }
        choose_reuses();
    }

    nb::object run(const nb::args& arguments) {
        if (std::cmp_less(arguments.size(), arguments_)) throw nb::type_error("a step lacks an argument");
        ArrayReader& reader = *nb::inst_ptr<ArrayReader>(reader_);
        std::array<std::byte, 1024> arena;  // NOLINT(*-member-init)
        std::pmr::monotonic_buffer_resource memory(arena.data(), arena.size());
        std::pmr::vector<void*> pointers(shapes_.layouts.size(), &memory);
        nb::object results = checked(PyTuple_New(results_));
        Py_ssize_t count = 0;
        for (const Place& place : places_) {
            nb::object array = place.argument < 0
                                   ? call(place.allocate)
                                   : nb::borrow(PyTuple_GET_ITEM(arguments.ptr(), place.argument));
            pointers[place.position] = static_cast<char*>(reader.address(array)) + place.offset;
            if (!place.allocate.is_none()) PyTuple_SET_ITEM(results.ptr(), count++, array.release().ptr());
        }
        const nb::object held = workspace_.is_valid() ? call(workspace_) : nb::object();
        void* const workspace = held.is_valid() ? reader.address(held) : nullptr;
        const Queue queue(current_stream_.is_none()
                              ? nullptr
                              : std::bit_cast<void*>(nb::cast<std::uintptr_t>(call(current_stream_))));
        try {
            const Unlocked unlocked;
            execution().run(pointers, workspace, queue);
            return results;
        } catch (const Failure& failure) {
            if (failure.cause() != ErrorCause::OVERLAP) throw;
        }
        const std::shared_ptr<const Detour> around = detour();
        const nb::object scratch = call(call(bytes_allocator_, nb::int_(around->scratch_bytes())));
        auto* const address = static_cast<char*>(reader.address(scratch));
        {
            const Unlocked unlocked;
            around->run(execution(), pointers, workspace, address, queue);
        }
        return results;
    }

private:
    const Execution& execution() const { return own_execution_ ? *own_execution_ : plan_->declared(); }

    /// A new array keeps its argument only if the kernels can write over that at no cost. The rules are asked
    /// about made-up addresses, far apart.
    void choose_reuses() {
        const auto address = [](std::int64_t id, std::int64_t offset = 0) {
            return std::bit_cast<void*>(((id + 2) << 42) + offset);
        };
        std::vector<void*> pointers(shapes_.layouts.size());
        for (const Place& place : places_) {
            pointers[place.position] = place.is_written ? address(arguments_ + place.position)
                                                        : address(place.argument, place.offset);
        }
        for (Place& place : places_) {
            if (place.allocate.is_none() || place.argument < 0) continue;
            void* const apart = std::exchange(pointers[place.position], address(place.argument));
            if (execution().runs_once_on(pointers, address(-1))) continue;
            pointers[place.position] = apart;
            place.argument = -1;
        }
    }

    std::shared_ptr<const Detour> detour() {
        if (detour_) return detour_;
        std::vector<Detour::Tensor> written;
        for (const Place& place : places_) {
            if (place.is_written) written.push_back({place.position, true});
        }
        std::shared_ptr<const Detour> made;
        {
            const Unlocked unlocked;
            made = std::make_shared<const Detour>(*plan_, shapes_.layouts, std::move(written), false);
        }
        return detour_ = made;
    }

    std::shared_ptr<const Plan> plan_;
    std::optional<Execution> own_execution_;
    Shapes shapes_;
    std::vector<Place> places_;
    nb::object reader_;
    nb::object bytes_allocator_;  // takes a count, and gives a function that makes an array of so many bytes
    nb::object current_stream_;
    nb::object workspace_;
    int arguments_ = 0;
    Py_ssize_t results_ = 0;
    std::shared_ptr<const Detour> detour_;  // the GIL guards it
};

/// A builder's graph, compiled. Its symbols are those that `integer` made.
class Routine {
public:
    Routine(const Builder& builder, const std::string& device, bool varies) {
        GraphSpec graph = pruned(varies ? builder.finish(true) : at_hints(builder.finish()));
        const Unlocked unlocked;
        plan_ = std::make_shared<const Plan>(std::move(graph), open_device(device));
        plan_->prepare(plan_->faults());
        for (int position = 0; position < std::ssize(plan_->signature().tensors); ++position)
            positions_[plan_->signature()[position].uid] = position;
    }

    /// Gives nothing if the graph assumed something that these integers do not meet.
    std::shared_ptr<Step> bind(std::vector<Place> places, const Dims& integers, nb::object reader,
                               nb::object bytes_allocator, nb::object current_stream) const {
        std::vector<std::optional<GivenLayout>> layouts(positions_.size());
        for (Place& place : places) {
            place.position = positions_.at(place.position);
            if (!place.layout.dims.empty())
                layouts[place.position] = {place.layout.dims, place.layout.strides};
        }
        std::optional<Shapes> shapes;
        std::optional<Execution> execution;
        if (const GraphSpec& graph = plan_->graph(); graph.override_shape_enabled) {
            shapes = plan_->matcher().try_match(layouts, integers);
            if (!shapes) return nullptr;
            const Unlocked unlocked;  // a new class of shapes compiles
            execution.emplace(plan_->bind(*shapes));
        } else {
            shapes.emplace();
            for (const int id : plan_->signature().tensors)
                shapes->layouts.push_back({graph.tensors[id].dims, graph.tensors[id].strides});
        }
        return std::make_shared<Step>(plan_, std::move(execution), *std::move(shapes), std::move(places),
                                      std::move(reader), std::move(bytes_allocator),
                                      std::move(current_stream));
    }

private:
    std::shared_ptr<const Plan> plan_;
    std::map<std::int64_t, int> positions_;  // by the builder's tensor
};

}  // namespace

void bind_routine(nb::module_& module) {
    using nb::arg;
    nb::class_<Place>(module, "Place")
        .def(
            "__init__",
            [](Place* own, Builder::Value tensor, Dims dims, Dims strides, int argument, std::int64_t offset,
               bool is_written, nb::object allocate) {
                new (own) Place{tensor.tensor,
                                argument,
                                offset,
                                is_written,
                                std::move(allocate),
                                {std::move(dims), std::move(strides)}};
            },
            arg(), arg(), arg(), arg(), arg(), arg(), arg().none());
    nb::class_<Step>(module, "Step").def("__call__", &Step::run);
    nb::class_<Routine>(module, "Routine")
        .def(nb::init<const Builder&, const std::string&, bool>())
        .def("bind", &Routine::bind, arg(), arg(), arg(), arg(), arg().none());
}

}  // namespace hipfuse::python
