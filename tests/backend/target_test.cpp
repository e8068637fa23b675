#include "codegen/base/target.hpp"

#include <filesystem>
#include <fstream>

#include "src/backend/backend.hpp"
#include "src/backend/cpu/machine.hpp"
#include "src/backend/cpu/thread_pool.hpp"
#include "src/backend/os/library.hpp"
#include "src/backend/os/process.hpp"
#include "tests/backend/support.hpp"

using namespace hipfuse;
using namespace hipfuse::testing;

namespace {

/// A folder of small files, removed afterwards.
struct Tree {
    std::string root = (std::filesystem::temp_directory_path() / "hipfuse [test] XXXXXX").string();

    Tree() { REQUIRE(mkdtemp(root.data()) != nullptr); }
    ~Tree() { std::filesystem::remove_all(root); }
    void write(const std::string& path, const std::string& text = "") const {
        std::filesystem::create_directories(folder_of(root + path));
        std::ofstream(root + path) << text;
    }
};

}  // namespace

TEST_CASE("the table has the vendors' figures") {
    const Target mi300 = gpu_target("gfx942");
    CHECK(mi300.wave_size == 64);
    CHECK(mi300.compute_units == 304);
    CHECK(mi300.registers_per_unit == 131072);
    CHECK(mi300.fp8 == Fp8Encoding::fnuz);
    CHECK(gpu_target("gfx950").shared_bytes == 163840);
    CHECK(gpu_target("gfx1201").wave_size == 32);
    CHECK(gpu_target("gfx1201").fp8 == Fp8Encoding::ocp);
    CHECK(gpu_target("gfx1200").fp8 == Fp8Encoding::ocp);
    CHECK(gpu_target("sm_90").max_cluster == 8);
    for (const auto& [name, units, kib] : {std::tuple("gfx1101", 30, 768),
                                           {"gfx1102", 16, 512},
                                           {"gfx1103", 6, 512},
                                           {"gfx1150", 8, 512},
                                           {"gfx1152", 4, 512},
                                           {"gfx1200", 16, 768}}) {
        CAPTURE(name);
        CHECK(gpu_target(name).wave_size == 32);
        CHECK(gpu_target(name).compute_units == units);
        CHECK(gpu_target(name).registers_per_unit == kib * 256);
    }
    CHECK_FALSE(gpu_target("sm_89").early_launch);
    for (const Target& target : gpu_targets()) {
        if (target.backend == Backend::hip) CHECK(target.max_groups * target.max_lanes < (1LL << 32));
    }
}

TEST_CASE("a target's name is checked before any compiler sees it") {
    CHECK(resolve_target("gfx90a:xnack-:sramecc+").name == "gfx90a:sramecc+:xnack-");
    CHECK(resolve_target("gfx942:xnack+").name == "gfx942:xnack+");
    for (const std::string name : {"", "gfx9999", "GFX942", "gfx11-generic", "gfx1100:xnack+",
                                   "gfx90a:", "gfx90a:xnack", "gfx90a:xnack+:xnack-", "gfx90a:xnack+:xnack+",
                                   "gfx90a:xnack+ -O0", "gfx90a:wave32+", "sm_90:xnack+", "cpu:0"}) {
        CHECK_THAT(failure_of([&] { resolve_target(name); }), mentions("'" + name + "'"));
    }
}

TEST_CASE("a device supplies its row only if the table has none") {
    CHECK(device_target(Backend::hip, {"gfx942", 64, 228, 2048, 65536}) == gpu_target("gfx942"));
    const Target newer = device_target(Backend::hip, {"gfx1300", 32, 77, 2048, 32768});
    CHECK(newer.name == "gfx1300");
    CHECK(newer.wave_size == 32);
    CHECK(newer.compute_units == 77);
    CHECK(newer.shared_bytes == 32768);
    CHECK(device_target(Backend::cuda, {"sm_75", 32, 40, 1024, 49152}).max_cluster == 1);
    CHECK_THAT(failure_of([] { device_target(Backend::hip, {"gfx1300", 0, 1, 2048, 65536}); }),
               mentions("waves of 0"));
}

TEST_CASE("a device's name is checked") {
    CHECK(open_device("cpu") == open_device("cpu:0"));
    CHECK_THAT(failure_of([] { open_device("cpu:1"); }), mentions("no device cpu:1"));
    for (const std::string name : {"gpu", "cpu:", "cpu:-1", "cpu:0x", "cpu:99999999999", ":0"}) {
        CHECK_THAT(failure_of([&] { open_device(name); }), mentions("unknown device '" + name + "'"));
    }
    setenv("HIPFUSE_DEVICE", "tpu", 1);
    CHECK_THAT(failure_of([] { open_device(); }), mentions("HIPFUSE_DEVICE=tpu"));
    setenv("HIPFUSE_DEVICE", "cpu", 1);
    CHECK(open_device()->name() == "cpu");
    unsetenv("HIPFUSE_DEVICE");
}

TEST_CASE("libraries are found in each of the vendors' layouts") {
    const Tree tree;
    for (const char* path :
         {"/core-7.9/lib/libhiprtc.so.7", "/core-10.1/lib/libhiprtc.so.7", "/core-10.1/lib/libhiprtc.so.10",
          "/lib/libhiprtc-builtins.so.7", "/lib/x86_64-linux-gnu/libamdhip64.so.5",
          "/lib64/libnvrtc-672ee683.so.11.2", "/lib/libnvrtc.alt.so.13",
          "/lib/python3.12/site-packages/_rocm_sdk_core/lib/libx.so"}) {
        tree.write(path);
    }
    const auto folders = folders_under(tree.root);
    CHECK(library_in(folders, "libhiprtc") == tree.root + "/core-10.1/lib/libhiprtc.so.10");
    CHECK(library_in(folders, "libamdhip64") == tree.root + "/lib/x86_64-linux-gnu/libamdhip64.so.5");
    CHECK(library_in(folders, "libnvrtc") == tree.root + "/lib64/libnvrtc-672ee683.so.11.2");
    CHECK(library_in(folders, "libx").empty());
    setenv("VIRTUAL_ENV", tree.root.c_str(), 1);
    CHECK_THAT(library_in(environment_folders("_rocm_sdk_core/lib"), "libx"), mentions("site-packages"));
    unsetenv("VIRTUAL_ENV");

    CHECK_THAT(loaded_library("libc"), mentions("/libc.so.6"));
    CHECK_THAT(failure_of([&] { Library(library_in(folders, "libhiprtc")); }), mentions("cannot load"));
}

TEST_CASE("the thread count follows the variable and the tightest quota") {
    const Tree tree;
    tree.write("/cpu.max", "max 100000\n");
    tree.write("/a/cpu.max", "250000 100000\n");
    tree.write("/a/b/cpu.max", "800000 100000\n");
    tree.write("/old/cpu.cfs_quota_us", "50000\n");
    tree.write("/old/cpu.cfs_period_us", "100000\n");
    CHECK(cpu::quota_cpus(tree.root, "/a/b/missing") == 3);
    CHECK(cpu::quota_cpus(tree.root, "/old") == 1);
    CHECK_FALSE(cpu::quota_cpus(tree.root, "/").has_value());

    unsetenv("HIPFUSE_NUM_THREADS");
    unsetenv("OMP_NUM_THREADS");
    const int usable = cpu::thread_count();
    setenv("OMP_NUM_THREADS", "many", 1);
    CHECK(cpu::thread_count() == usable);
    setenv("OMP_NUM_THREADS", "7,2", 1);
    CHECK(cpu::thread_count() == 7);
    setenv("HIPFUSE_NUM_THREADS", "5", 1);
    CHECK(cpu::thread_count() == 5);
    for (const char* bad : {"0", "-2", "4x", "many", "99999999999"}) {
        setenv("HIPFUSE_NUM_THREADS", bad, 1);
        CHECK_THAT(failure_of(cpu::thread_count), mentions("HIPFUSE_NUM_THREADS"));
    }
    unsetenv("HIPFUSE_NUM_THREADS");
    unsetenv("OMP_NUM_THREADS");
}

TEST_CASE("helpers run on the process's CPUs after OpenMP has pinned its first thread", "[.][openmp]") {
    const auto count_cpus = [](pid_t thread) {
        cpu_set_t mask{};
        sched_getaffinity(thread, sizeof mask, &mask);
        return CPU_COUNT(&mask);
    };
    const std::set<int> given = cpu::process_cpus();
    setenv("OMP_PROC_BIND", "true", 1);
    setenv("OMP_PLACES", "threads", 1);
    if (given.size() < 2 || system_library("libgomp", {1}).empty()) skip("it needs two CPUs and libgomp");
    REQUIRE(count_cpus(0) == 1);
    CHECK(cpu::process_cpus() == given);

    const cpu::ThreadPool pool(2, cpu::process_cpus());
    const auto has_free_helper = [&] {
        return std::ranges::any_of(
            std::filesystem::directory_iterator("/proc/self/task"), [&](const auto& task) {
                return count_cpus(std::stoi(task.path().filename())) == std::ssize(given);
            });
    };
    for (int tries = 0; tries < 1000 && !has_free_helper(); ++tries) usleep(10'000);
    CHECK(has_free_helper());
}

TEST_CASE("a program gets its words and input unchanged") {
    CHECK(run_program({find_program({"no-such-program", "echo"}), "$HOME;", "*"}) == "$HOME; *\n");
    const std::string large(1 << 20, 'x');
    CHECK((run_program({find_program({"cat"})}, large) == large));
    CHECK_THAT(failure_of([] { run_program({find_program({"false"})}); }), mentions("failed"));
    CHECK_THAT(failure_of([] { run_program({"/no/such/program"}); }), mentions("cannot run"));
}
