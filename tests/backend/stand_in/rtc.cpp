// NVRTC 12.0, and a hipRTC that has dropped an option. A binary tells how many compiles came before it.
#include <algorithm>
#include <string>
#include <string_view>

namespace {

std::string output;
int compiles = 0;

int compile(int count, const char** options) {
    constexpr std::string_view dropped = "--hiprtc-no-builtin-header";
    const bool is_rejected = std::find(options, options + count, dropped) != options + count;
    output =
        is_rejected ? "error: unknown argument: '" + std::string(dropped) + "'" : std::to_string(compiles);
    ++compiles;
    return is_rejected ? 6 : 0;
}

int give_size(std::size_t* size) {
    *size = output.size();
    return 0;
}

int give_bytes(char* bytes) {
    output.copy(bytes, output.size());
    return 0;
}

}  // namespace

#define RTC_CALLS(prefix, binary)                                                                          \
    int prefix##CreateProgram(void** program, const char*, const char*, int, const char**, const char**) { \
        *program = &output;                                                                                \
        return 0;                                                                                          \
    }                                                                                                      \
    int prefix##CompileProgram(void*, int count, const char** options) { return compile(count, options); } \
    int prefix##GetProgramLogSize(void*, std::size_t* size) { return give_size(size); }                    \
    int prefix##GetProgramLog(void*, char* bytes) { return give_bytes(bytes); }                            \
    int prefix##Get##binary##Size(void*, std::size_t* size) { return give_size(size); }                    \
    int prefix##Get##binary(void*, char* bytes) { return give_bytes(bytes); }                              \
    int prefix##DestroyProgram(void**) { return 0; }                                                       \
    const char* prefix##GetErrorString(int) { return "compilation"; }

#pragma GCC visibility push(default)
extern "C" {

RTC_CALLS(hiprtc, Code)
RTC_CALLS(nvrtc, CUBIN)

int nvrtcVersion(int* major, int* minor) {
    *major = 12;
    *minor = 0;
    return 0;
}

int amd_comgr_get_isa_count(std::size_t* count) {
    *count = 1;
    return 0;
}

int amd_comgr_get_isa_name(std::size_t /*index*/, const char** name) {
    *name = "amdgcn-amd-amdhsa--gfx942";
    return 0;
}
}
#pragma GCC visibility pop
