#pragma once

#include <fstream>
#include <string>

#include "src/backend/backend.hpp"

namespace hipfuse::cli {

/// A file for its owner to share. It grows a piece at a time, so a crash leaves what was found before it.
class DeviceReport {
public:
    explicit DeviceReport(std::string path);

    /// Leaves out the folders of every path, which can name a person or a project.
    void add(const std::string& text);
    /// Fails if anything was not written.
    void close();

private:
    void require_written() const;

    std::string path_;
    std::ofstream file_;
};

/// Those of the system, and of the device's runtime and compiler.
std::string describe_versions(const Device& device);

struct Timings {
    std::string text;
    bool is_success = false;
};

/// Runs the bench_fusion that lies beside this program, on the workloads with `filter` in their names.
Timings time_workloads(const Device& device, const std::string& filter);

}  // namespace hipfuse::cli
