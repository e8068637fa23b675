#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace hipfuse::bench {

struct Options {
    std::vector<std::string> graphs;
    std::string device;
    std::string filter;
    std::string target;
    std::string clang;
    std::string save;
    std::int64_t tokens = 0;  // of --kernels; 0 if not given
    bool kernels = false;
    bool json = false;
    bool quick = false;
    bool replay = false;
    bool override_shape = false;
    bool sums = false;
    bool sweep = false;
    int seed = 0;
    bool corners = false;
    bool growth = false;
};

/// Gives an exit status instead after --help, --version or a mistake of usage.
std::variant<Options, int> parse_options(int argc, const char* const* argv);

}  // namespace hipfuse::bench
