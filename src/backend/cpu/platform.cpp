#include "src/backend/cpu/platform.hpp"

#include <fmt/ranges.h>
#include <gnu/libc-version.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>
#include <sstream>
#include <vector>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace hipfuse::cpu {
namespace {

struct Platform {
    std::string glibc;
    std::string architecture;
    std::vector<std::uint64_t> extensions;  // a bit for each
};

#if defined(__x86_64__)
struct Leaf {
    unsigned a = 0, b = 0, c = 0, d = 0;
    Leaf(unsigned leaf, unsigned subleaf) { __get_cpuid_count(leaf, subleaf, &a, &b, &c, &d); }
};

template <int... Positions>
constexpr std::uint64_t bits = ((std::uint64_t{1} << Positions) | ...);

/// The register files that the kernel saves, without which their instructions fault.
std::uint64_t enabled_registers() {
    if ((Leaf(1, 0).c & bit_OSXSAVE) == 0) return 0;
    unsigned low = 0;
    asm("xgetbv" : "=a"(low) : "c"(0) : "edx");
    return low;
}

/// Only extensions that a compiler uses unasked. The other bits differ between machines of one model.
Platform own_platform() {
    const Leaf basic(1, 0);
    const Leaf extended(7, 0);
    const Leaf recent(7, 1);
    return {gnu_get_libc_version(),
            "x86-64",
            {
                basic.c & bits<0, 1, 9, 12, 13, 19, 20, 22, 23, 28, 29>,     // SSE3 to AVX, FMA, F16C
                extended.b & bits<3, 5, 8, 16, 17, 19, 21, 27, 28, 30, 31>,  // BMI, AVX2, AVX-512
                extended.c & bits<1, 6, 8, 10, 11, 12, 14>,                  // VBMI, GFNI, VNNI
                extended.d & bits<8, 23>,                                    // VP2INTERSECT, FP16
                recent.a & bits<4, 5, 23>,                                   // AVX-VNNI, BF16, AVX-IFMA
                recent.d & bits<4, 5, 10, 19, 21>,                           // AVX-NE-CONVERT, AVX10, APX
                Leaf(0x80000001, 0).c & bits<0, 5, 6, 8, 11, 16, 21>,        // LZCNT, SSE4A, XOP, FMA4
                enabled_registers() & bits<1, 2, 5, 6, 7, 19>,
            }};
}
#else
Platform own_platform() {
    const auto* const name = reinterpret_cast<const char*>(getauxval(AT_PLATFORM));
    return {gnu_get_libc_version(),
            name == nullptr ? "unknown" : name,
            {getauxval(AT_HWCAP), getauxval(AT_HWCAP2)}};
}
#endif

std::optional<Platform> parse_platform(std::string_view text) {
    constexpr std::string_view start = "glibc ";
    const std::size_t at = text.rfind(start);
    if (at == std::string_view::npos) return std::nullopt;
    std::istringstream words{std::string(text.substr(at + start.size()))};
    Platform platform;
    words >> platform.glibc >> platform.architecture;
    do {
        words >> std::hex >> platform.extensions.emplace_back();
    } while (words.good() && words.peek() == ':' && words.ignore());
    return words.fail() ? std::nullopt : std::optional(platform);
}

}  // namespace

std::string describe_platform() {
    const Platform own = own_platform();
    return fmt::format("glibc {} {} {:x}", own.glibc, own.architecture, fmt::join(own.extensions, ":"));
}

bool platform_covers(std::string_view own, std::string_view text) {
    const std::optional<Platform> offered = parse_platform(own);
    const std::optional<Platform> needed = parse_platform(text);
    return offered && needed && offered->architecture == needed->architecture &&
           strverscmp(offered->glibc.c_str(), needed->glibc.c_str()) >= 0 &&
           std::ranges::equal(offered->extensions, needed->extensions,
                              [](std::uint64_t has, std::uint64_t needs) { return (needs & ~has) == 0; });
}

}  // namespace hipfuse::cpu
