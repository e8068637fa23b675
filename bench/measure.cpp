#include "bench/measure.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <future>
#include <thread>

#include "bench/gpu_driver.hpp"
#include "bench/leading_dim.hpp"
#include "bench/statistics.hpp"
#include "bench/timing.hpp"
#include "codegen/base/failure.hpp"
#include "src/model/resolve.hpp"
#include "src/reference/checker.hpp"
#include "src/reference/device_run.hpp"
#include "src/reference/random_inputs.hpp"
#include "src/runtime/kernel_store.hpp"

namespace hipfuse::bench {
namespace {

/// One workload on its way through the three steps. Only `time` needs the machine to itself, so a quick
/// run leaves its transfers to the other two.
class Trial {
public:
    Trial(const Workload& workload, std::shared_ptr<Device> device, const Method& method)
        : workload_(workload), device_(std::move(device)), method_(method) {
        result_.problem = workload.refusal;
    }

    void prepare() {
        attempt([&] {
            if (method_.overrides_shape) leading_.emplace(workload_.graph);
            tensors_ = reference::random_inputs(workload_.graph, 1);
            if (workload_.adjust_inputs != nullptr) workload_.adjust_inputs(tensors_);
            if (!method_.is_quick) return;
            plan_ = build();
            upload();
        });
    }

    void time() {
        attempt([&] {
            if (!method_.is_quick) {
                time_builds();
                upload();
            }
            result_.kernels = plan_->program().kernels.size();
            if (workload_.is_in_place) return time_in_place();
            if (!method_.is_quick) time_unfused(*run_);
            if (leading_) time_shapes();
            if (!method_.is_quick || leading_) run_->poison();  // of what those have written
            result_.us = time_calls([&](void* stream) { run_->execute(stream); });
            if (!method_.is_quick) download();
        });
        if (!method_.is_quick) run_.reset();
    }

    void verify() {
        attempt([&] {
            if (run_) download();
            const reference::Verdict verdict =
                reference::check_outputs(workload_.graph, tensors_, reference::Coverage::sample);
            result_.outcome = verdict.wrong != 0 ? Outcome::wrong : Outcome::undecided;
            if (verdict.passed()) result_.outcome = Outcome::verified;
            if (!verdict.passed()) result_.problem = verdict.summary();
        });
        run_.reset();
        tensors_.clear();
    }

    const Workload& workload() const { return workload_; }
    const Measurement& result() const { return result_; }

private:
    void attempt(const Action& step) {
        if (!result_.problem.empty()) return;
        try {
            step();
        } catch (const std::bad_alloc&) {
            result_.problem = "out of memory";
        } catch (const std::exception& error) {
            result_.problem = error.what();
        }
    }

    void upload() {
        if (leading_) plan_->prepare_shapes(std::array{leading_->varying()});
        run_ = std::make_unique<reference::DeviceRun>(
            *plan_, tensors_, reference::RunOptions{.in_place = workload_.is_in_place});
    }

    void download() {
        result_.outcome = Outcome::wrong;  // if it has written outside its outputs
        run_->collect();
        result_.outcome = Outcome::refused;
    }

    /// Only the first call has the inputs that the reference knows, and an unfused plan needs outputs apart.
    void time_in_place() {
        run_->execute();
        download();
        result_.us = time_calls([&](void* stream) { run_->execute(stream); });
        run_.reset();
        if (!method_.is_quick) time_unfused(reference::DeviceRun(*plan_, tensors_));
    }

    std::unique_ptr<UidPlan> build() const {
        return std::make_unique<UidPlan>(resolve_graph(leading_ ? leading_->declared() : workload_.graph),
                                         device_);
    }

    void time_builds() {
        ScratchCache cache;
        const auto milliseconds_to_build = [&] {
            plan_.reset();
            cache.forget();
            return 1e3 * seconds_for([&] { plan_ = build(); });
        };
        result_.cold_ms = milliseconds_to_build();
        result_.warm_ms = median({milliseconds_to_build(), milliseconds_to_build(), milliseconds_to_build()});
    }

    template <class Call>
    double time_calls(const Call& call) const {
        if (method_.is_replayed && device_->target().backend != Backend::cpu)
            return time_replayed(*device_, call);
        return microseconds_per_call(
            workload_.floor_bytes < small_graph_bytes ? calls_for_small_graphs : calls_for_large_graphs,
            [&] { call(nullptr); }, [&] { device_->synchronize(nullptr); });
    }

    /// Another plan of the workload's graph, with fixed shapes, on the same tensors.
    double time_beside(const reference::DeviceRun& run, const CompileOptions& options) const {
        const UidPlan plan(workload_.graph, device_, options);
        const auto release = [&](void* memory) { device_->release(memory); };
        const std::unique_ptr<void, decltype(release)> workspace(device_->allocate(plan.workspace_bytes()),
                                                                 release);
        const PointerMap pointers(run.pointers());
        return time_calls([&](void* stream) { plan.execute(pointers, workspace.get(), stream); });
    }

    /// Its intermediate tensors may not fit where the fused graph does, which is no fault of the graph.
    void time_unfused(const reference::DeviceRun& run) {
        try {
            result_.unfused_us = time_beside(run, {.fuse = false});
        } catch (const Failure& failure) {
            fmt::print(stderr, "no unfused time: {}\n", failure.what());
        }
    }

    void time_shapes() {
        result_.fixed_us = time_beside(*run_, {});
        const PointerMap pointers(run_->pointers());
        std::vector<double> microseconds;
        for (std::int64_t length = 1; length < std::min<std::int64_t>(leading_->length(), 33); ++length) {
            const LeadingDim::Lists lists = leading_->at(length);
            microseconds.push_back(1e6 * seconds_for([&] {
                                       plan_->execute(pointers, run_->workspace(), nullptr,
                                                      lists.overrides());
                                   }));
        }
        result_.new_shape_us = median(microseconds);
    }

    const Workload& workload_;
    std::shared_ptr<Device> device_;
    Method method_;
    reference::HostTensors tensors_;
    std::optional<LeadingDim> leading_;
    std::unique_ptr<UidPlan> plan_;
    std::unique_ptr<reference::DeviceRun> run_;
    Measurement result_;
};

void run_together(std::vector<Trial>& trials, void (Trial::*step)()) {
    std::vector<std::future<void>> threads;
    threads.reserve(trials.size());
    for (Trial& trial : trials) threads.push_back(std::async(std::launch::async, step, &trial));
    for (std::future<void>& thread : threads) thread.get();
}

/// One workload a core, as long as their tensors are a small part of the memory. In a quick run they are on
/// the device together too.
std::size_t batch_size(std::span<const Workload> workloads, const Method& method) {
    constexpr std::size_t largest_batch = 16;
    const std::size_t most =
        std::min<std::size_t>({workloads.size(), std::thread::hardware_concurrency(), largest_batch});
    std::int64_t room = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / 8;
    if (method.is_quick) room = std::min<std::int64_t>(room, 4'000'000'000);
    std::size_t size = 0;
    for (; size < most && workloads[size].floor_bytes <= room; ++size) room -= workloads[size].floor_bytes;
    return std::max<std::size_t>(size, 1);
}

}  // namespace

void measure_all(std::span<const Workload> workloads, const std::shared_ptr<Device>& device,
                 const Method& method,
                 const std::function<void(const Workload&, const Measurement&)>& report) {
    while (!workloads.empty()) {
        std::vector<Trial> trials;
        for (const Workload& workload : workloads.first(batch_size(workloads, method)))
            trials.emplace_back(workload, device, method);
        run_together(trials, &Trial::prepare);
        for (Trial& trial : trials) trial.time();
        run_together(trials, &Trial::verify);
        for (const Trial& trial : trials) report(trial.workload(), trial.result());
        workloads = workloads.subspan(trials.size());
    }
}

}  // namespace hipfuse::bench
