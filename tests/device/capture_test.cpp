#include "src/backend/os/library.hpp"
#include "src/reference/random_inputs.hpp"
#include "tests/device/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

/// Calls into the driver that the device has loaded, as a user's own code would.
class Driver {
public:
    explicit Driver(const Device& gpu)
        : is_hip_(gpu.target().backend == Backend::hip),
          library_(loaded_library(is_hip_ ? "libamdhip64" : "libcuda")) {
        const int index = std::stoi(gpu.name().substr(gpu.name().find(':') + 1));
        if (is_hip_) {
            call("hipSetDevice", nullptr, index);
            return;
        }
        int handle = 0;
        void* context = nullptr;
        call(nullptr, "cuDeviceGet", &handle, index);
        call(nullptr, "cuDevicePrimaryCtxRetain", &context, handle);
        call(nullptr, "cuCtxSetCurrent", context);
    }

    template <class... Arguments>
    void call(const char* hip_name, const char* cuda_name, Arguments... arguments) const {
        const char* const name = is_hip_ ? hip_name : cuda_name;
        int (*function)(Arguments...) = nullptr;
        library_.bind(function, name);
        CAPTURE(name);
        REQUIRE(function(arguments...) == 0);
    }

private:
    bool is_hip_;
    Library library_;
};

}  // namespace

TEST_CASE("the first execution can be captured and replayed", "[capture]") {
    if (device()->target().backend == Backend::cpu) {
        WARN("skipped: only a GPU has streams to capture");
        return;
    }
    GraphBuilder builder;
    const int x = builder.input(FLOAT, {3'000'017});
    const int largest = builder.output(builder.reduce(R::AMAX, x, {1}));
    builder.output(builder.apply(M::DIV, {x, largest}, HALF));
    // A check of indices, and a table of the last writes, which starts with whatever the workspace holds.
    builder.output(builder.address(
        ScatterOp{0}, {builder.input(FLOAT, {900, 8}), builder.input(INT32, {900, 1})}, {50, 8}));
    const UidPlan plan(builder.graph(), device());
    REQUIRE(plan.workspace_bytes() > 0);
    HostTensors tensors = random_inputs(plan.graph(), 0);
    const DeviceRun run(plan, tensors);

    constexpr int strictest_mode = 0;
    const Driver driver(*device());
    void* stream = nullptr;
    void* graph = nullptr;
    void* executable = nullptr;
    driver.call("hipStreamCreateWithFlags", "cuStreamCreate", &stream, 0U);
    driver.call("hipStreamBeginCapture", "cuStreamBeginCapture_v2", stream, strictest_mode);
    run.execute(stream);
    driver.call("hipStreamEndCapture", "cuStreamEndCapture", stream, &graph);
    driver.call("hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    for (int replay = 0; replay < 3; ++replay) {
        run.poison();
        driver.call("hipGraphLaunch", "cuGraphLaunch", executable, stream);
        run.collect(stream);
        const Verdict verdict = check_outputs(plan.graph(), tensors);
        INFO(verdict.summary());
        CHECK(verdict.passed(0));
    }
    driver.call("hipGraphExecDestroy", "cuGraphExecDestroy", executable);
    driver.call("hipGraphDestroy", "cuGraphDestroy", graph);
    driver.call("hipStreamDestroy", "cuStreamDestroy_v2", stream);
}

TEST_CASE("groups that wait for one another finish on a busy GPU, in replayed captures", "[capture][busy]") {
    if (device()->target().backend == Backend::cpu) {
        WARN("skipped: only a GPU has streams to capture");
        return;
    }
    // A chain, clusters and a lagging sweep, each with several times the groups that fit the device.
    GraphBuilder builder;
    builder.output(builder.scan(R::MAX, builder.input(FLOAT, {1 << 24}), 0));
    for (const Dims& dims : {Dims{256, 65'536}, Dims{32, 1 << 20}}) {
        const int rows = builder.input(BFLOAT16, dims);
        builder.output(builder.apply(M::SUB, {rows, builder.reduce(R::MAX, rows, {dims[0], 1})}, BFLOAT16));
    }
    const UidPlan plan(builder.graph(), device());
    const auto lags = [](const ProgramKernel& kernel) {
        return kernel.report.schedule.find("lags") != std::string::npos;
    };
    CHECK(std::ranges::any_of(plan.program().kernels, lags) == (device()->target().max_cluster > 1));

    struct Rival {
        HostTensors tensors;
        std::unique_ptr<DeviceRun> run;
        void* stream = nullptr;
        void* graph = nullptr;
        void* executable = nullptr;
    };
    constexpr unsigned not_blocking = 1;
    const Driver driver(*device());
    std::array<Rival, 4> rivals;
    for (Rival& own : rivals) {
        own.tensors = random_inputs(plan.graph(), &own - rivals.data());
        own.run = std::make_unique<DeviceRun>(plan, own.tensors);
        driver.call("hipStreamCreateWithFlags", "cuStreamCreate", &own.stream, not_blocking);
        driver.call("hipStreamBeginCapture", "cuStreamBeginCapture_v2", own.stream, 0);
        own.run->execute(own.stream);
        driver.call("hipStreamEndCapture", "cuStreamEndCapture", own.stream, &own.graph);
        driver.call("hipGraphInstantiateWithFlags", "cuGraphInstantiateWithFlags", &own.executable, own.graph,
                    0ULL);
    }
    device()->synchronize(nullptr);
    for (int replay = 0; replay < 200; ++replay) {
        for (const Rival& own : rivals)
            driver.call("hipGraphLaunch", "cuGraphLaunch", own.executable, own.stream);
    }
    for (const Rival& own : rivals) {
        own.run->collect(own.stream);
        const Verdict verdict = check_outputs(plan.graph(), own.tensors, Coverage::sample);
        INFO(verdict.summary());
        CHECK(verdict.passed(0));
        driver.call("hipGraphExecDestroy", "cuGraphExecDestroy", own.executable);
        driver.call("hipGraphDestroy", "cuGraphDestroy", own.graph);
        driver.call("hipStreamDestroy", "cuStreamDestroy_v2", own.stream);
    }
}
