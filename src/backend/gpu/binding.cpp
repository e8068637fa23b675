#include "src/backend/gpu/binding.hpp"

#include <pthread.h>

#include <atomic>
#include <memory>

#include "codegen/base/failure.hpp"

namespace hipfuse {
namespace {

std::atomic<int> running_compiles = 0;
std::atomic<bool> was_forked_in_compile = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { was_forked_in_compile = running_compiles > 0; });

}  // namespace

InVendorCompiler::InVendorCompiler() {
    if (was_forked_in_compile) {
        fail(ErrorCode::HIPDNN_BACKEND_ERROR,
             "this process was forked while a GPU kernel was being compiled, and cannot compile one itself: "
             "start "
             "workers with spawn or forkserver");
    }
    ++running_compiles;
}

InVendorCompiler::~InVendorCompiler() { --running_compiles; }

#define HIPFUSE_BIND_CALL(member, hip_name, cuda_name, signature) \
    library.bind(calls.member, backend == Backend::hip ? #hip_name : #cuda_name);

RtcCalls bind_rtc(const Library& library, Backend backend) {
    RtcCalls calls;
    HIPFUSE_RTC_CALLS(HIPFUSE_BIND_CALL)
    return calls;
}

DriverCalls bind_driver(const Library& library, Backend backend) {
    DriverCalls calls;
    HIPFUSE_DRIVER_CALLS(HIPFUSE_BIND_CALL)
    return calls;
}

std::string compile_with(const RtcCalls& rtc, const KernelSource& source,
                         const std::vector<std::string>& options) {
    void* program = nullptr;
    const auto check = [&](int status) {
        if (status == 0) return;
        std::string log;
        if (std::size_t size = 0; program != nullptr && rtc.log_size(program, &size) == 0 && size > 0) {
            log.resize(size);
            rtc.log(program, log.data());
        }
        constexpr std::size_t shown = 4000;
        fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cannot compile {} with {}: {}\n{}", source.entry,
             options.front(), rtc.error_name(status), log.substr(0, std::min(log.find('\0'), shown)));
    };
    check(rtc.create(&program, source.text.c_str(), "kernel.cu", 0, nullptr, nullptr));
    const std::unique_ptr<void*, Call<int(void**)>> owner(&program, rtc.destroy);

    std::vector<const char*> words;
    words.reserve(options.size());
    for (const std::string& option : options) words.push_back(option.c_str());
    check(rtc.compile(program, static_cast<int>(words.size()), words.data()));

    std::size_t size = 0;
    check(rtc.binary_size(program, &size));
    std::string binary(size, '\0');
    check(rtc.binary(program, binary.data()));
    return binary;
}

}  // namespace hipfuse
