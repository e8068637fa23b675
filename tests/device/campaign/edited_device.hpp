#pragma once

#include <memory>
#include <string>
#include <utility>

#include "src/backend/backend.hpp"

namespace hipfuse::testing {

/// Another device, with a fault planted in every kernel: each `right` in its text becomes `wrong`.
class EditedDevice final : public Device, public Compiler {
public:
    EditedDevice(std::shared_ptr<Device> real, std::string right, std::string wrong)
        : real_(std::move(real)),
          right_(std::move(right)),
          wrong_(std::move(wrong)),
          identity_(real_->compiler().identity() + " with " + wrong_ + " for " + right_) {}

    const std::string& identity() const override { return identity_; }
    std::string compile(const KernelSource& source) const override {
        KernelSource edited = source;
        std::string& text = edited.text;
        for (std::size_t at = text.find(right_); at != std::string::npos;
             at = text.find(right_, at + wrong_.size())) {
            text.replace(at, right_.size(), wrong_);
        }
        return real_->compiler().compile(edited);
    }

    std::string name() const override { return real_->name(); }
    std::string model() const override { return real_->model(); }
    const Target& target() const override { return real_->target(); }
    const Compiler& compiler() const override { return *this; }
    std::unique_ptr<Function> load(const KernelSource& source, std::string_view binary) override {
        return real_->load(source, binary);
    }
    void* allocate(std::size_t bytes) override { return real_->allocate(bytes); }
    void release(void* memory) noexcept override { real_->release(memory); }
    void upload(void* to, const void* from, std::size_t bytes, void* stream) override {
        real_->upload(to, from, bytes, stream);
    }
    void download(void* to, const void* from, std::size_t bytes, void* stream) override {
        real_->download(to, from, bytes, stream);
    }
    void copy(void* to, const void* from, std::size_t bytes, void* stream) override {
        real_->copy(to, from, bytes, stream);
    }
    void synchronize(void* stream) override { real_->synchronize(stream); }
    bool is_host() const override { return real_->is_host(); }
    SharedWord share_word() override { return real_->share_word(); }

private:
    std::shared_ptr<Device> real_;
    std::string right_;
    std::string wrong_;
    std::string identity_;
};

}  // namespace hipfuse::testing
