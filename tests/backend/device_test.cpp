#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cfenv>
#include <csignal>
#include <future>

#include "src/backend/backend.hpp"
#include "src/backend/cuda/cuda.hpp"
#include "src/backend/gpu/binding.hpp"
#include "src/backend/hip/hip.hpp"
#include "tests/backend/support.hpp"

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

std::unique_ptr<Function> build(Device& device, const std::string& expression) {
    const KernelSource source = sample_kernel(expression);
    return device.load(source, device.compiler().compile(source));
}

/// Device memory that starts as many copies of one value.
class Floats {
public:
    static constexpr std::size_t count = sample_lanes * 4099;
    static constexpr LaunchShape shape = {
        .groups = count / sample_lanes, .lanes = sample_lanes, .work = count};

    Floats(Device& device, float value)
        : device_(device), data_(static_cast<float*>(device.allocate(count * 4))) {
        device.upload(data_, std::vector(count, value).data(), count * 4, nullptr);
    }
    ~Floats() { device_.release(data_); }
    Floats(const Floats&) = delete;

    float* data() const { return data_; }
    bool are_all(float expected) const {
        std::vector<float> values(count);
        device_.download(values.data(), data_, count * 4, nullptr);
        return std::ranges::count(values, expected) == count;
    }

private:
    Device& device_;
    float* data_;
};

bool computes(Device& device, const Function& function, float x, float a, float b, float expected) {
    const Floats in(device, x);
    const Floats out(device, -1);
    const SampleArguments arguments{out.data(), a, in.data(), b};
    function.launch(Floats::shape, &arguments, nullptr);
    return out.are_all(expected);
}

void check_compiler(const Compiler& compiler) {
    const KernelSource source = sample_kernel();
    const auto compile = [&] { return compiler.compile(source); };
    std::array others = {std::async(std::launch::async, compile), std::async(std::launch::async, compile)};
    const std::string binary = compile();
    CHECK(binary.starts_with("\177ELF"));
    for (auto& other : others) CHECK((other.get() == binary));
    CHECK_THAT(failure_of([&] { compiler.compile(sample_kernel("undeclared_name")); }),
               mentions("undeclared_name"));
    CHECK_THAT(compiler.identity(), !mentions("/"));
}

void check_device(Device& device) {
    auto multiply_add = build(device, "x * a + b");
    CHECK(computes(device, *multiply_add, 3, 5, 7, 22));
    CHECK(computes(device, *multiply_add, 0x1.001p0F, 0x1.001p0F, -1,
                   0x1p-11F));  // fused, it gives 0x1.0008p-11
    CHECK(computes(device, *multiply_add, 0x1p-140F, 0.5F, 0, 0x1p-141F));
    CHECK(std::async(std::launch::async, [&] { return computes(device, *multiply_add, 1, 2, 3, 5); }).get());
    CHECK(computes(device, *build(device, "x / a"), 1, 3, 0, 0x1.555556p-2F));

    // Launches keep their order when they may start early, and may be in flight when their kernel goes.
    const Floats total(device, 0);
    const Floats copy(device, 0);
    const SampleArguments arguments{total.data(), 1, total.data(), 1};
    LaunchShape shape = Floats::shape;
    shape.early = device.target().early_launch;
    for (int i = 0; i < 200; ++i) multiply_add->launch(shape, &arguments, nullptr);
    multiply_add.reset();
    device.copy(copy.data(), total.data(), Floats::count * 4, nullptr);
    CHECK(copy.are_all(200));

    CHECK_THAT(failure_of([&] { device.allocate(std::size_t{1} << 62); }), mentions("cannot allocate"));
    KernelSource misnamed = sample_kernel();
    const std::string binary = device.compiler().compile(misnamed);
    misnamed.entry = "absent";
    CHECK_THAT(failure_of([&] { device.load(misnamed, binary); }), mentions("absent"));
}

/// The first launch is captured, and its kernel destroyed during the capture.
void check_capture(Device& device, const Library& library, const std::string& prefix,
                   const char* instantiate_name) {
    const auto call = [&]<class... Arguments>(const std::string& name, Arguments... arguments) {
        Call<int(Arguments...)> function = nullptr;
        library.bind(function, (prefix + name).c_str());
        REQUIRE(function(arguments...) == 0);
    };
    const bool is_cuda = prefix == "cu";
    void* context = nullptr;
    void* stream = nullptr;
    void* graph = nullptr;
    void* replay = nullptr;
    const Floats total(device, 0);
    if (is_cuda) {
        call("CtxGetCurrent", &context);
        CHECK(context == nullptr);
        call("DevicePrimaryCtxRetain", &context, 0);
        call("CtxSetCurrent", context);
    }
    call(is_cuda ? "StreamCreate" : "StreamCreateWithFlags", &stream, 1U);
    auto bystander = build(device, "x");
    call(is_cuda ? "StreamBeginCapture_v2" : "StreamBeginCapture", stream, 0);
    auto function = build(device, "x * a + b");
    const SampleArguments arguments{total.data(), 2, total.data(), 1};
    LaunchShape shape = Floats::shape;
    shape.early = device.target().early_launch;
    function->launch(shape, &arguments, stream);
    function->launch(shape, &arguments, stream);
    function.reset();
    std::thread([&] { bystander.reset(); }).join();
    call("StreamEndCapture", stream, &graph);
    call(instantiate_name, &replay, graph, 0ULL);
    for (int i = 0; i < 3; ++i) call("GraphLaunch", replay, stream);
    device.synchronize(stream);
    CHECK(total.are_all(63));
}

}  // namespace

TEST_CASE("the CPU's compiler is repeatable, and reports a fault") {
    check_compiler(open_device("cpu")->compiler());
}

TEST_CASE("NVRTC is repeatable, and reports a fault", "[.][nvrtc]") {
    const auto compiler = open_or_skip([] { return open_compiler(gpu_target("sm_90")); });
    check_compiler(*compiler);
    CHECK(compiler->identity() != open_compiler(gpu_target("sm_80"))->identity());
    CHECK(cuda::compiles_for(compiler->identity(), gpu_target("sm_90"), 99));
    Target future = gpu_target("sm_90");
    future.name = "sm_990";
    CHECK_THAT(failure_of([&] { open_compiler(future)->compile(sample_kernel()); }),
               mentions("cannot compile for sm_990") && mentions("sm_90"));
}

TEST_CASE("hipRTC is repeatable, and reports a fault", "[.][hiprtc]") {
    const auto compiler = open_or_skip([] { return open_compiler(gpu_target("gfx90a")); });
    check_compiler(*compiler);
    CHECK(hip::compiles_for(compiler->identity(), gpu_target("gfx90a")));
    const auto with_features = open_compiler(gpu_target("gfx90a:xnack-:sramecc+"));
    CHECK(compiler->identity() != with_features->identity());
    CHECK_THAT(with_features->compile(sample_kernel()), mentions("gfx90a:sramecc+:xnack-"));

    for (const Target& target : gpu_targets()) {
        if (target.backend != Backend::hip) continue;
        const std::string failure = failure_of([&] { open_compiler(target)->compile(sample_kernel()); });
        if (!failure.empty())
            CHECK_THAT(failure, mentions("cannot compile for " + target.name + ": install a newer"));
    }
}

TEST_CASE("the CPU runs a kernel") { check_device(*open_device("cpu")); }

TEST_CASE("an NVIDIA GPU runs and captures a kernel", "[.][cuda_device]") {
    const auto device = open_or_skip([] { return open_device("cuda:0"); });
    check_device(*device);
    check_capture(*device, Library(loaded_library("libcuda")), "cu", "GraphInstantiateWithFlags");
}

TEST_CASE("an AMD GPU runs and captures a kernel", "[.][hip_device]") {
    const auto device = open_or_skip([] { return open_device("hip:0"); });
    check_device(*device);
    check_capture(*device, Library(loaded_library("libamdhip64")), "hip", "GraphInstantiateWithFlags");
}

TEST_CASE("CPU kernels of one name stay apart, and hold no descriptor") {
    Device& device = *open_device("cpu");
    const KernelSource source = sample_kernel("__builtin_powf(x, a)");
    const std::string binary = device.compiler().compile(source);
    const auto adds = build(device, "x + a");
    std::vector<std::unique_ptr<Function>> copies(1100);
    for (auto& copy : copies) copy = device.load(source, binary);
    CHECK(computes(device, *copies.back(), 3, 2, 0, 9));
    CHECK(computes(device, *adds, 3, 2, 0, 5));
    CHECK_THAT(failure_of([&] { device.load(source, "not a library"); }), mentions("cannot load sample"));
}

TEST_CASE("CPU results ignore the caller's floating-point mode") {
    Device& device = *open_device("cpu");
    const auto divide = build(device, "x / a");
    std::fesetround(FE_DOWNWARD);
    CHECK(computes(device, *divide, 1, 3, 0, 0x1.555556p-2F));
    CHECK(std::fegetround() == FE_DOWNWARD);
    std::fesetenv(FE_DFL_ENV);
#if defined(__x86_64__)
    const Floats values(device, 0x1p-140F);
    const SampleArguments arguments{values.data(), 2, values.data(), 0};
    constexpr unsigned flush_to_zero = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_to_zero);
    divide->launch(Floats::shape, &arguments, nullptr);
    CHECK((_mm_getcsr() & flush_to_zero) == flush_to_zero);
    std::fesetenv(FE_DFL_ENV);
    CHECK(values.are_all(0x1p-141F));
#endif
}

TEST_CASE("a forked child that ignores SIGCHLD compiles and runs", "[fork]") {
    Device& device = *open_device("cpu");
    const auto inherited = build(device, "x + a");
    REQUIRE(computes(device, *inherited, 1, 2, 0, 3));
    const pid_t child = fork();
    if (child == 0) {
        alarm(120);
        std::signal(SIGCHLD, SIG_IGN);
        const bool is_right = computes(device, *inherited, 2, 2, 0, 4) &&
                              computes(device, *build(device, "x - a"), 7, 2, 0, 5) &&
                              !failure_of([&] { build(device, "undeclared_name"); }).empty();
        std::_Exit(is_right ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    CHECK(status == 0);
}
