#pragma once

#include <atomic>
#include <chrono>

namespace hipfuse {

/// Lets one thread wait until no other is inside some stretch of code, and keep them out meanwhile. Nobody
/// waits for ever, since the host's own handlers may be waiting for whoever is inside or kept out.
class Gate {
public:
    using Clock = std::chrono::steady_clock;

    /// Waits while the gate is closed.
    void enter();
    void leave() { --inside_; }

    /// Waits for those inside. The gate opens by itself once `patience` has passed.
    void close(Clock::duration patience);
    void open() { closed_until_ = Clock::time_point(); }

    /// For a forked child, which has none of the threads that were inside but the caller.
    void reset(bool is_caller_inside);

private:
    bool is_closed() const;

    std::atomic<int> inside_ = 0;
    std::atomic<Clock::time_point> closed_until_;
};

}  // namespace hipfuse
