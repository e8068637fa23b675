#include "tests/amd/emulator/device.hpp"

#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "codegen/base/failure.hpp"
#include "src/backend/os/environment.hpp"
#include "src/backend/os/memory_file.hpp"
#include "src/backend/os/process.hpp"
#include "src/inspect/code_object.hpp"
#include "src/inspect/listing.hpp"

namespace hipfuse::testing {
namespace {

constexpr std::size_t memory_bytes = std::size_t{1} << 30;
constexpr std::uintptr_t memory_address = std::uintptr_t{1} << 45;  // free in both processes
constexpr int memory_descriptor = 3;                                // in the driver

void require(bool holds, std::string_view action) {
    if (!holds) fail(ErrorCode::HIPDNN_BACKEND_ERROR, "cannot {}", action);
}

/// driver.py, which answers each line of JSON with one.
class Driver {
public:
    Driver(const std::string& checkout, int memory) {
        const std::string chosen = environment("HIPFUSE_TEST_PYTHON");
        std::array words = {chosen.empty() ? find_program({"python3"}) : chosen,
                            std::string("-B"),
                            std::string("tests/amd/emulator/driver.py"),
                            checkout,
                            inspect::find_disassembler(),
                            std::to_string(memory_address)};
        std::vector<char*> arguments;
        for (std::string& word : words) arguments.push_back(word.data());
        arguments.push_back(nullptr);
        std::array<int, 2> ends{};
        require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0, "make a channel");
        posix_spawn_file_actions_t files;
        posix_spawn_file_actions_init(&files);
        posix_spawn_file_actions_adddup2(&files, ends[1], STDIN_FILENO);
        posix_spawn_file_actions_adddup2(&files, ends[1], STDOUT_FILENO);
        posix_spawn_file_actions_adddup2(&files, memory, memory_descriptor);
        const int error = posix_spawn(&child_, arguments[0], &files, nullptr, arguments.data(), environ);
        posix_spawn_file_actions_destroy(&files);
        close(ends[1]);
        channel_ = ends[0];
        require(error == 0, "start Python");
    }
    ~Driver() {
        close(channel_);
        waitpid(child_, nullptr, 0);
    }
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;

    nlohmann::json ask(const nlohmann::json& request) const {
        const std::string line = request.dump() + "\n";
        require(send(channel_, line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line),
                "reach the emulator");
        std::string text;
        while (!text.ends_with('\n')) {
            char letter = 0;
            require(read(channel_, &letter, 1) == 1, "hear from the emulator");
            text += letter;
        }
        nlohmann::json answer = nlohmann::json::parse(text);
        if (answer.contains("fault"))
            throw Failure(ErrorCode::HIPDNN_BACKEND_ERROR, answer["fault"].get<std::string>());
        return answer;
    }

private:
    pid_t child_ = 0;
    int channel_ = -1;
};

class Emulator final : public EmulatedDevice {
public:
    Emulator(const std::string& checkout, Target target, std::shared_ptr<const Compiler> compiler)
        : target_(std::move(target)), compiler_(std::move(compiler)) {
        require(ftruncate(file_.descriptor(), memory_bytes) == 0, "size the device's memory");
        // NOLINTNEXTLINE(performance-no-int-to-ptr): kernels' pointers must mean the same in the driver
        void* const wanted = reinterpret_cast<void*>(memory_address);
        require(mmap(wanted, memory_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED_NOREPLACE,
                     file_.descriptor(), 0) == wanted,
                "map the device's memory");
        memory_ = static_cast<std::byte*>(wanted);
        driver_.emplace(checkout, file_.descriptor());
    }
    ~Emulator() override { munmap(memory_, memory_bytes); }

    std::string name() const override { return "emulator"; }
    std::string model() const override { return "emulated " + target_.name; }
    const Target& target() const override { return target_; }
    const Compiler& compiler() const override { return *compiler_; }
    double issued() const override { return issued_; }

    std::unique_ptr<Function> load(const KernelSource& source, std::string_view binary) override {
        const inspect::CodeObject object = inspect::read_code_object(binary);
        const nlohmann::json answer =
            driver_->ask({{"binary", std::vector<unsigned char>(binary.begin(), binary.end())},
                          {"target", target_.name},
                          {"shared_bytes", object.shared_bytes},
                          {"arguments_register", object.arguments_register},
                          {"group_register", object.group_register}});
        return std::make_unique<Kernel>(*this, answer.at("kernel"), source.argument_bytes);
    }

    void* allocate(std::size_t bytes) override {
        constexpr std::size_t gap = 4096;
        const std::size_t end = buffers_.empty() ? 0 : buffers_.rbegin()->second - memory_address;
        const std::size_t start = (end / gap + 2) * gap;
        require(start + bytes <= memory_bytes, "allocate so much in the emulator");
        buffers_[memory_address + start] = memory_address + start + bytes;
        return memory_ + start;
    }
    void release(void* memory) noexcept override { buffers_.erase(reinterpret_cast<std::uintptr_t>(memory)); }
    void upload(void* to, const void* from, std::size_t bytes, void* stream) override {
        copy(to, from, bytes, stream);
    }
    void download(void* to, const void* from, std::size_t bytes, void* stream) override {
        copy(to, from, bytes, stream);
    }
    void copy(void* to, const void* from, std::size_t bytes, void* /*stream*/) override {
        std::memcpy(to, from, bytes);
    }
    void synchronize(void* /*stream*/) override {}

private:
    class Kernel final : public Function {
    public:
        Kernel(Emulator& device, int id, int argument_bytes)
            : device_(device), id_(id), argument_bytes_(argument_bytes) {}

        void launch(const LaunchShape& shape, const void* packed_arguments, void* /*stream*/) const override {
            const auto* const bytes = static_cast<const unsigned char*>(packed_arguments);
            const nlohmann::json answer =
                device_.driver_->ask({{"kernel", id_},
                                      {"groups", shape.groups},
                                      {"lanes", shape.lanes},
                                      {"arguments", std::vector(bytes, bytes + argument_bytes_)},
                                      {"buffers", device_.buffers_}});
            device_.issued_ += answer.at("issued").get<double>();
        }

    private:
        Emulator& device_;
        int id_;
        int argument_bytes_;
    };

    Target target_;
    std::shared_ptr<const Compiler> compiler_;
    MemoryFile file_;
    std::byte* memory_ = nullptr;
    std::optional<Driver> driver_;
    std::map<std::uintptr_t, std::uintptr_t> buffers_;  // from each one's start to its end
    double issued_ = 0;
};

}  // namespace

std::shared_ptr<EmulatedDevice> open_emulator(const std::string& checkout, Target target,
                                              std::shared_ptr<const Compiler> compiler) {
    return std::make_shared<Emulator>(checkout, std::move(target), std::move(compiler));
}

}  // namespace hipfuse::testing
