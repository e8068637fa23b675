#include "src/backend/os/library.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "src/backend/backend.hpp"
#include "src/backend/os/environment.hpp"
#include "tests/backend/support.hpp"

using namespace hipfuse;
namespace fs = std::filesystem;

namespace {

/// Empty files laid out as the vendors install theirs, and variables that point among them.
class Installation {
public:
    Installation() {
        for (const char* name : {"LD_LIBRARY_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "HOME"}) {
            saved_[name] = environment(name);
            unsetenv(name);
        }
    }
    ~Installation() {
        for (const auto& [name, value] : saved_) setenv(name.c_str(), value.c_str(), 1);
        fs::remove_all(root);
    }
    Installation(const Installation&) = delete;

protected:
    std::string add(const std::string& file) const {
        const fs::path path = root + file;
        fs::create_directories(path.parent_path());
        const std::ofstream empty(path);
        return path;
    }
    void point(const char* variable, const std::string& folder) const {
        setenv(variable, (root + folder).c_str(), 1);
    }

    // The brackets mean something in a shell pattern.
    const std::string root = fs::temp_directory_path() / fmt::format("hipfuse [{}]", getpid());

private:
    std::map<std::string, std::string> saved_;
};

}  // namespace

TEST_CASE_METHOD(Installation, "NVRTC is found in pip's packages, and never among CUDA's stubs") {
    const auto find = [] {
        return library_in(environment_folders("nvidia/{cu[0-9]*,cuda_nvrtc}/lib"), "libnvrtc");
    };
    add("/cuda/lib64/stubs/libnvrtc.so");
    point("LD_LIBRARY_PATH", "/cuda/lib64/stubs");
    const std::string users =
        add("/home/.local/lib/python3.9/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12");
    point("HOME", "/home");
    CHECK(find() == users);

    const std::string folder = "/venv/lib/python3.12/site-packages/nvidia/cu13/lib/";
    add(folder + "libnvrtc-builtins.so.13.0");
    add(folder + "libnvrtc.alt.so.13");
    point("VIRTUAL_ENV", "/venv");
    CHECK(find() == users);
    const std::string environments = add(folder + "libnvrtc.so.13");
    CHECK(find() == environments);
}

TEST_CASE_METHOD(Installation, "the newest library of an installation is found") {
    const auto find = [&] { return library_in(folders_under(root), "libhiprtc"); };
    add("/lib/libhiprtc-builtins.so.7");
    CHECK(find().empty());
    add("/core-9.1/lib/libhiprtc.so.7");
    const std::string newest = add("/core-10.0/lib/libhiprtc.so.8");
    CHECK(find() == newest);
    const std::string renamed = add("/lib/libhiprtc-1a2b3c4d.so");
    CHECK(find() == renamed);
}

TEST_CASE_METHOD(Installation, "NVRTC 12.0 is refused, and hipRTC may drop an option", "[.][rtc_versions]") {
    using testing::mentions;
    for (const char* name : {"libnvrtc.so.12", "libhiprtc.so.9.0.1", "libamd_comgr.so.4"}) {
        fs::copy_file(environment("RTC_STAND_IN"), add(fmt::format("/lib/{}", name)),
                      fs::copy_options::overwrite_existing);
    }
    point("CUDA_HOME", "");
    CHECK_THAT(testing::failure_of([] { open_compiler(gpu_target("sm_90")); }),
               mentions("NVRTC 12.0") && mentions("12.1 or later"));

    point("ROCM_PATH", "");
    setenv("AMD_COMGR_DRIVER_OPTIONS_APPEND", "-ffast-math", 1);
    const auto compiler = open_compiler(gpu_target("gfx942"));
    CHECK_THAT(compiler->identity(), mentions("-ffast-math"));
    CHECK(compiler->compile(testing::sample_kernel()) == "1");
    CHECK(compiler->compile(testing::sample_kernel()) == "2");
}
