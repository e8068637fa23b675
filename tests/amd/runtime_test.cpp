#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <thread>

#include "codegen/base/types.hpp"
#include "src/backend/backend.hpp"
#include "src/backend/gpu/calls.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/library.hpp"
#include "src/backend/os/memory_file.hpp"
#include "src/formats/graph_file.hpp"
#include "src/reference/graph_builder.hpp"
#include "src/runtime/uid_plan.hpp"
#include "tests/amd/stand_in/state.hpp"
#include "tests/backend/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

/// Made before the runtime is loaded, and so destroyed after it has shut down.
std::unique_ptr<Function> outlives_the_runtime;

template <class Result, class... Arguments>
Result call(const char* name, Arguments... arguments) {
    static const Library library = open_or_skip([] { return Library(environment("HIP_STAND_IN")); });
    Call<Result(Arguments...)> function = nullptr;
    library.bind(function, name);
    return function(arguments...);
}

int current_device() {
    int device = -1;
    call<int>("hipGetDevice", &device);
    return device;
}

/// The stand-in, loaded as a framework loads its own HIP, with the real hipRTC of this machine.
class StandIn {
public:
    StandIn() {
        hip.cards = {{"gfx90a:sramecc+:xnack-", 64},
                     {"gfx1030", 32},
                     {"gfx1031", 32},
                     {"gfx9999", 64},
                     {"gfx908", 32},
                     {"unreadable", 64}};
        hip.launches.clear();
        open_or_skip([] { return open_compiler(gpu_target("gfx90a")); });
    }
    ~StandIn() {
        CHECK(hip.complaints == std::vector<std::string>{});
        CHECK(current_device() == 0);
        hip.complaints.clear();
        hip.streams.clear();
    }
    StandIn(const StandIn&) = delete;

protected:
    static const std::string& binary_for(const Device& device) {
        static std::map<std::string, std::string> binaries;
        std::string& binary = binaries[device.name()];
        if (binary.empty()) binary = device.compiler().compile(sample_kernel());
        return binary;
    }
    static std::unique_ptr<Function> load(Device& device) {
        return device.load(sample_kernel(), std::string(binary_for(device)));
    }

    /// Why the stand-in refused an action, which must have failed.
    template <class Action>
    std::string complaint_about(Action action) {
        CHECK_THAT(failure_of(action), mentions("hip:"));
        const std::vector<std::string> complaints = std::exchange(hip.complaints, {});
        return complaints.empty() ? "" : complaints[0];
    }

    stand_in::State& hip = *call<stand_in::State*>("stand_in_state");
    static constexpr LaunchShape shape = {.groups = 3, .lanes = sample_lanes};
    static constexpr SampleArguments no_arguments = {};
};

}  // namespace

TEST_CASE_METHOD(StandIn, "devices come from the runtime that is loaded", "[.][runtime]") {
    unsetenv("HIPFUSE_DEVICE");
    CHECK(open_device()->name() == "hip:0");
    CHECK(open_device("hip")->target() == gpu_target("gfx90a"));
    CHECK(open_device("hip:1")->model() == "Stand-in 1");
    call<int>("hipSetDevice", 1);
    CHECK(open_device("hip") == open_device("hip:1"));
    call<int>("hipSetDevice", 0);

    CHECK_THAT(failure_of([] { open_device("hip:4"); }), mentions("waves of 32"));
    CHECK_THAT(failure_of([] { open_device("hip:5"); }), mentions("layout"));
    CHECK_THAT(failure_of([] { open_device("hip:6"); }), mentions("the last is hip:5"));
    hip.next_status["hipInit"] = 100;
    CHECK_THAT(failure_of([] { open_device("hip"); }), mentions("/dev/kfd"));
}

TEST_CASE_METHOD(StandIn, "a card that is not in the table works if hipRTC knows it", "[.][runtime]") {
    Device& newer = *open_device("hip:2");
    CHECK(newer.target().name == "gfx1031");
    CHECK(newer.target().compute_units == 20);
    load(newer)->launch(shape, &no_arguments, nullptr);
    CHECK(hip.launches.size() == 1);
    CHECK_THAT(failure_of([] { load(*open_device("hip:3")); }), mentions("cannot compile for gfx9999"));
}

TEST_CASE_METHOD(StandIn, "a launch carries its shape, arguments and stream to its own device",
                 "[.][runtime]") {
    const int index = GENERATE(0, 1);
    Device& device = *open_device(fmt::format("hip:{}", index));
    const int modules = hip.modules;
    const int allocations = hip.allocations;
    stand_in::Stream stream{.device = index};
    auto* const memory = static_cast<float*>(device.allocate(8));
    const SampleArguments arguments{memory, 2.5F, memory + 1, -7.0F};
    load(device)->launch(shape, &arguments, &stream);

    REQUIRE(hip.launches.size() == 1);
    const stand_in::Launch& launch = hip.launches[0];
    CHECK(std::tuple(launch.device, launch.groups, launch.lanes) == std::tuple(index, 3U, 64U));
    CHECK(launch.stream == &stream);
    SampleArguments seen;
    REQUIRE(launch.arguments.size() == 28);
    std::memcpy(static_cast<void*>(&seen), launch.arguments.data(), 28);
    CHECK(std::tuple(seen.out, seen.a, seen.in, seen.b) == std::tuple(memory, 2.5F, memory + 1, -7.0F));

    const float sent = 42;
    float received = 0;
    device.upload(memory, &sent, 4, &stream);
    device.copy(memory + 1, memory, 4, &stream);
    device.download(&received, memory + 1, 4, &stream);
    CHECK(received == sent);
    device.release(memory);
    CHECK(hip.modules == modules);
    CHECK(hip.allocations == allocations);
}

TEST_CASE_METHOD(StandIn, "plans launch as their code objects expect", "[.][runtime]") {
    const std::string name = GENERATE("pw_adamw", "ly_nchw_to_nhwc", "rd_fp8_quantize_amax", "nm_layernorm");
    const int index = GENERATE(0, 1);
    CAPTURE(name, index);
    const auto device = open_device(fmt::format("hip:{}", index));
    const int modules = hip.modules;
    std::vector<void*> memory;
    {
        const UidPlan plan(read_graph_file("bench/workloads/" + name + ".json"), device);
        std::uint64_t scalar = 0;
        std::unordered_map<std::int64_t, void*> pointers;
        for (const TensorSpec& tensor : plan.graph().tensors) {
            if (tensor.is_runtime_scalar) pointers[tensor.uid] = &scalar;
            if (tensor.is_runtime_scalar || tensor.is_virtual || tensor.constant) continue;
            pointers[tensor.uid] =
                memory.emplace_back(device->allocate(volume(tensor.dims) * size_of(tensor.type)));
        }
        stand_in::Stream stream{.device = index};
        plan.execute(PointerMap(pointers), memory.emplace_back(device->allocate(plan.workspace_bytes())),
                     &stream);

        REQUIRE(hip.launches.size() == plan.program().kernels.size());
        for (std::size_t i = 0; i < hip.launches.size(); ++i) {
            const ProgramKernel& kernel = plan.program().kernels[i];
            CHECK(hip.launches[i].stream == &stream);
            CHECK(hip.launches[i].groups == kernel.launch.groups);
            CHECK(std::ssize(hip.launches[i].arguments) ==
                  kernel.source.parameters.back().offset + kernel.source.parameters.back().size);
        }
    }
    CHECK(hip.modules == modules);
    for (void* block : memory) device->release(block);
}

TEST_CASE_METHOD(StandIn, "launches stay within HIP's limits, from many threads", "[.][runtime]") {
    const auto function = load(*open_device("hip:1"));
    const auto launch = [&](std::int64_t groups) {
        function->launch({groups, sample_lanes}, &no_arguments, nullptr);
    };
    launch(0);
    CHECK_THAT(failure_of([&] { launch(1 << 26); }), mentions("too many"));
    CHECK_THAT(failure_of([&] { launch((1LL << 32) + 1); }), mentions("too many"));
    CHECK(hip.launches.empty());
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) thread = std::jthread(launch, (1 << 26) - 1);
    threads.clear();
    CHECK(hip.launches.size() == 4);
}

TEST_CASE_METHOD(StandIn, "nothing spoils a capture, and a captured kernel stays loaded", "[.][runtime]") {
    Device& device = *open_device("hip:0");
    const int modules = hip.modules;
    auto running = load(device);
    running->launch(shape, &no_arguments, nullptr);
    stand_in::Stream stream{.is_capturing = true};
    hip.streams = {&stream};
    load(device)->launch(shape, &no_arguments, &stream);
    std::thread([&] { running.reset(); }).join();
    device.release(device.allocate(16));
    CHECK_FALSE(stream.is_capture_spoiled);
    CHECK(hip.modules == modules + 1);

    // The thread's own mode is back, in which the runtime refuses.
    void* memory = nullptr;
    CHECK(call<int>("hipMalloc", &memory, std::size_t{1}) == 900);
    hip.complaints.clear();
}

TEST_CASE_METHOD(StandIn, "an error from any call is reported, and leaves nothing behind", "[.][runtime]") {
    const std::string name = GENERATE("hipGetDevice", "hipSetDevice", "hipMalloc", "hipModuleLoadData",
                                      "hipModuleGetFunction", "hipModuleLaunchKernel", "hipMemcpyHtoDAsync",
                                      "hipMemcpyDtoDAsync", "hipMemcpyDtoHAsync", "hipStreamSynchronize");
    CAPTURE(name);
    Device& device = *open_device("hip:1");
    const int modules = hip.modules;
    void* memory = device.allocate(4);
    hip.next_status[name] = 2;
    const std::string failure = failure_of([&] {
        float value = 0;
        device.release(device.allocate(4));
        device.upload(memory, &value, 4, nullptr);
        load(device)->launch(shape, &no_arguments, nullptr);
        device.copy(memory, static_cast<char*>(memory) + 2, 2, nullptr);
        device.download(&value, memory, 4, nullptr);
    });
    CHECK_THAT(failure, mentions("hip:1: cannot") && mentions("hipErrorOutOfMemory"));
    CHECK(call<int>("hipGetLastError") == 0);
    CHECK(hip.modules == modules);
    device.release(memory);
}

TEST_CASE_METHOD(StandIn, "an error that is not reported is cleared, and the host's own is kept",
                 "[.][runtime]") {
    Device& device = *open_device("hip:0");
    stand_in::Stream stream;
    const auto use = [&] { load(device)->launch(shape, &no_arguments, &stream); };
    for (const char* name : {"hipMalloc", "hipFree", "hipModuleUnload", "hipStreamIsCapturing",
                             "hipThreadExchangeStreamCaptureMode", "hipDeviceGetName"}) {
        CAPTURE(name);
        hip.next_status[name] = 2;
        use();
        device.model();
        CHECK(hip.next_status.empty());
        CHECK(call<int>("hipGetLastError") == 0);
    }
    for (const char* name : {"hipGetDevice", "hipFree"}) {
        CAPTURE(name);
        void* memory = device.allocate(4);
        hip.next_status[name] = 2;
        device.release(memory);
        CHECK(call<int>("hipGetLastError") == 0);
    }
    hip.next_status["hipSetDevice"] = 101;
    call<int>("hipSetDevice", 0);
    use();
    CHECK(call<int>("hipGetLastError") == 101);
}

TEST_CASE_METHOD(StandIn, "the stand-in catches planted faults", "[.][runtime]") {
    Device& device = *open_device("hip:1");
    KernelSource moved = sample_kernel();
    moved.parameters[2].offset = 12;
    CHECK_THAT(complaint_about(
                   [&] { device.load(moved, binary_for(device))->launch(shape, &no_arguments, nullptr); }),
               mentions("wrong offset"));

    Target wide = device.target();
    wide.wave_size = 64;
    CHECK_THAT(
        complaint_about([&] { device.load(sample_kernel(), open_compiler(wide)->compile(sample_kernel())); }),
        mentions("wrong wave size"));

    CHECK_THAT(complaint_about([&] { device.load(sample_kernel(), binary_for(*open_device("hip:0"))); }),
               mentions("another architecture"));
    CHECK_THAT(complaint_about([&] { load(device)->launch({1, 128}, &no_arguments, nullptr); }),
               mentions("bounds"));
    float host = 0;
    const SampleArguments on_host{&host};
    CHECK_THAT(complaint_about([&] { load(device)->launch(shape, &on_host, nullptr); }),
               mentions("not device memory"));
}

TEST_CASE_METHOD(StandIn, "the runtime is left alone in a forked child and at exit", "[.][runtime]") {
    outlives_the_runtime = load(*open_device("hip:0"));
    const int modules = hip.modules;
    const pid_t child = fork();
    if (child == 0) {
        const std::string refusal =
            failure_of([] { outlives_the_runtime->launch(shape, &no_arguments, nullptr); });
        outlives_the_runtime.reset();
        std::_Exit(hip.modules == modules && refusal.find("spawn") != std::string::npos ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
}

TEST_CASE_METHOD(StandIn, "an index out of range reaches the next call on its own watch, or stderr",
                 "[.][runtime]") {
    reference::GraphBuilder builder("lookup");
    const std::vector inputs{builder.input(DataType::FLOAT, {9}), builder.input(DataType::INT32, {4})};
    builder.output(builder.address(GatherOp{0}, inputs, {4}));
    const std::shared_ptr<Device> device = open_device("hip:0");
    const UidPlan plan(builder.graph(), device);
    std::unordered_map<std::int64_t, void*> pointers;
    for (const TensorSpec& tensor : plan.graph().tensors) pointers[tensor.uid] = device->allocate(64);
    stand_in::Stream stream{.is_capturing = true};
    hip.streams = {&stream};
    auto watch = std::make_unique<FaultWatch>(device);
    const auto execute = [&] { plan.execute(PointerMap(pointers), nullptr, {&stream, watch.get()}); };
    execute();
    CHECK_FALSE(stream.is_capture_spoiled);

    // The stand-in runs no kernel, so this stores what a replay of it would.
    const ProgramKernel& kernel = plan.program().kernels.at(0);
    const auto argument = [&](Argument::Kind kind) {
        const auto place =
            std::ranges::find(kernel.arguments, kind, &Argument::kind) - kernel.arguments.begin();
        return hip.launches.at(0).arguments.data() + kernel.source.parameters.at(place).offset;
    };
    const auto meet_bad_index = [&] {
        void* status = nullptr;
        std::memcpy(static_cast<void*>(&status), argument(Argument::Kind::status), sizeof status);
        std::memcpy(status, argument(Argument::Kind::fault_code), sizeof(std::uint32_t));
    };
    meet_bad_index();
    plan.execute(PointerMap(pointers), nullptr, &stream);
    CHECK_THAT(failure_of(execute), mentions(R"(earlier call, node "n0" (gather) of graph "lookup")"));
    CHECK(hip.launches.size() == 2);
    execute();

    meet_bad_index();
    const MemoryFile printed("");
    const int usual = dup(STDERR_FILENO);
    dup2(printed.descriptor(), STDERR_FILENO);
    watch.reset();
    dup2(usual, STDERR_FILENO);
    close(usual);
    std::string text(400, ' ');
    CHECK(pread(printed.descriptor(), text.data(), text.size(), 0) > 0);
    CHECK_THAT(text, mentions("hipfuse: in an earlier call, node"));
    for (const auto& [uid, memory] : pointers) device->release(memory);
}
