#include "codegen/base/gate.hpp"

#include <ctime>

namespace hipfuse {
namespace {

void pause_briefly() {
    constexpr timespec pause = {.tv_nsec = 50'000};
    nanosleep(&pause, nullptr);
}

}  // namespace

bool Gate::is_closed() const {
    const Clock::time_point until = closed_until_;
    return until != Clock::time_point() && Clock::now() < until;
}

void Gate::enter() {
    for (++inside_; is_closed(); ++inside_) {
        --inside_;
        while (is_closed()) pause_briefly();
    }
}

void Gate::close(Clock::duration patience) {
    closed_until_ = Clock::now() + patience;
    while (inside_ != 0 && is_closed()) pause_briefly();
}

void Gate::reset(bool is_caller_inside) {
    inside_ = is_caller_inside ? 1 : 0;
    open();
}

}  // namespace hipfuse
