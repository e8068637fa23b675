#pragma once

#include <optional>
#include <set>
#include <string>

namespace hipfuse::cpu {

/// The CPUs that the process was given, although the calling thread may have been pinned since.
std::set<int> process_cpus();

/// Sets the calling thread's affinity.
void run_on(const std::set<int>& cpus);

/// HIPFUSE_NUM_THREADS, else OMP_NUM_THREADS, else as many as the process's CPUs and quota allow.
int thread_count();

/// The tightest CPU quota of a control group and its parents, rounded up. `mount` is like "/sys/fs/cgroup".
std::optional<int> quota_cpus(const std::string& mount, std::string group);

/// Whether this process came from a fork, and has run no new program since.
bool is_forked();

std::string processor_name();

}  // namespace hipfuse::cpu
