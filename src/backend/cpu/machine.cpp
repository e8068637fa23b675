#include "src/backend/cpu/machine.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <fstream>
#include <sstream>
#include <vector>

#include "codegen/base/failure.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/library.hpp"

namespace hipfuse::cpu {
namespace {

constexpr int max_threads = 4096;

using CpuMask = std::array<cpu_set_t, 8>;

std::set<int> affinity_of(pid_t thread) {
    CpuMask mask{};
    sched_getaffinity(thread, sizeof mask, mask.data());
    std::set<int> cpus;
    for (int cpu = 0; cpu < CPU_SETSIZE * std::ssize(mask); ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.insert(cpu);
    }
    return cpus;
}

/// The sets of CPUs that OpenMP binds threads to. It cuts them from what the process was given.
std::vector<std::set<int>> openmp_places() {
    std::vector<std::set<int>> places;
    for (const char* stem : {"libgomp", "libomp", "libiomp5"}) {
        const std::string path = loaded_library(stem);
        if (path.empty()) continue;
        const Library openmp(path);
        if (!openmp.has("omp_get_num_places")) continue;
        int (*count_places)() = nullptr;
        int (*count_cpus)(int place) = nullptr;
        void (*list_cpus)(int place, int* cpus) = nullptr;
        openmp.bind(count_places, "omp_get_num_places");
        openmp.bind(count_cpus, "omp_get_place_num_procs");
        openmp.bind(list_cpus, "omp_get_place_proc_ids");
        for (int place = 0; place < count_places(); ++place) {
            std::vector<int> cpus(count_cpus(place));
            list_cpus(place, cpus.data());
            places.emplace_back(cpus.begin(), cpus.end());
        }
    }
    return places;
}

/// 0 unless the text is a number from 1 to the limit.
int parse_count(std::string_view text) {
    int count = 0;
    const char* const end = text.data() + text.size();
    return std::from_chars(text.data(), end, count).ptr == end && count > 0 && count <= max_threads ? count
                                                                                                    : 0;
}

int usable_cpus() {
    auto cpus = static_cast<int>(process_cpus().size());
    std::ifstream groups("/proc/self/cgroup");
    for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                             std::getline(groups, controllers, ':') &&
                                             std::getline(groups, group);) {
        // Version 2 has one tree and lists no controllers; version 1 has a tree for each.
        cpus = std::min(cpus, quota_cpus("/sys/fs/cgroup/" + controllers, group).value_or(cpus));
    }
    return std::clamp(cpus, 1, max_threads);
}

}  // namespace

std::optional<int> quota_cpus(const std::string& mount, std::string group) {
    std::optional<int> tightest;
    while (true) {
        const std::string folder = mount + group;
        double quota = 0;
        double period = 0;
        if (!(std::ifstream(folder + "/cpu.max") >> quota >> period)) {
            std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
            std::ifstream(folder + "/cpu.cfs_period_us") >> period;
        }
        if (quota > 0 && period > 0) {
            tightest =
                static_cast<int>(std::min<double>(std::ceil(quota / period), tightest.value_or(max_threads)));
        }
        const auto slash = group.rfind('/');
        if (slash == std::string::npos) return tightest;
        group.resize(slash);
    }
}

std::set<int> process_cpus() {
    std::set<int> cpus = affinity_of(getpid());
    const std::vector<std::set<int>> places = openmp_places();
    // Any other affinity is the user's own choice.
    if (std::ranges::count(places, cpus) > 0) {
        for (const std::set<int>& place : places) cpus.insert(place.begin(), place.end());
    }
    cpus.merge(affinity_of(0));
    return cpus;
}

void run_on(const std::set<int>& cpus) {
    CpuMask mask{};
    for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
    sched_setaffinity(0, sizeof mask, mask.data());  // a refusal costs speed, not the result
}

int thread_count() {
    if (const std::string text = environment("HIPFUSE_NUM_THREADS"); !text.empty()) {
        if (const int count = parse_count(text)) return count;
        fail(ErrorCode::INVALID_VALUE, "HIPFUSE_NUM_THREADS={} is not a number from 1 to {}", text,
             max_threads);
    }
    // This one lists a count for each level of nesting, and a bad value is OpenMP's to complain of.
    const std::string levels = environment("OMP_NUM_THREADS");
    const int outermost = parse_count(levels.substr(0, levels.find(',')));
    return outermost > 0 ? outermost : usable_cpus();
}

bool is_forked() {
    constexpr unsigned long forked_without_exec = 0x40;
    constexpr int fields_before_flags = 6;  // after the name, which may have spaces
    std::string line;
    std::getline(std::ifstream("/proc/self/stat"), line);
    std::istringstream fields(line.substr(line.rfind(')') + 1));
    std::string skipped;
    for (int field = 0; field < fields_before_flags; ++field) fields >> skipped;
    unsigned long flags = 0;
    return !(fields >> flags) || (flags & forked_without_exec) != 0;
}

std::string processor_name() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        const auto colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
    }
    return "CPU";
}

}  // namespace hipfuse::cpu
