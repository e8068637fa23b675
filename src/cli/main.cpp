#include <fmt/core.h>

#include <cstdio>
#include <new>
#include <stdexcept>

#include "codegen/base/text.hpp"
#include "src/cli/commands.hpp"

int main(int argc, char** argv) try {
    using namespace hipfuse::cli;
    Command command("hipfuse", "Fuses graphs of elementwise and reduction operations, and runs them.",
                    HIPFUSE_VERSION);
    add_run(command);
    add_explain(command);
    add_compile(command);
    add_convert(command);
    add_cache(command);
    add_selftest(command);
    add_doctor(command);

    const int status = command.parse_and_run(argc, argv);
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
    return status;
} catch (const std::bad_alloc&) {
    fmt::print(stderr, "hipfuse: out of memory\n");
    return 1;
} catch (const std::exception& error) {
    fmt::print(stderr, "hipfuse: {}\n", hipfuse::printable(error.what(), "\n\t"));
    return 1;
}
