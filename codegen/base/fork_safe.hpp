#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <shared_mutex>

// A forked child has only the thread that forked, so a lock that another thread held stays locked for ever.
// That includes the hidden lock of a static that is being initialised. These take the place of both.
namespace hipfuse {

/// While one lives, a fork on another thread waits. Keep it short: never across a compile.
class ForkHold {
public:
    ForkHold() { begin(); }
    ~ForkHold() { end(); }
    ForkHold(const ForkHold&) = delete;
    ForkHold& operator=(const ForkHold&) = delete;

    static void begin();
    static void end();
};

/// A std::shared_mutex that a fork waits for, so a child finds it free and what it guards whole.
class ForkSafeMutex {
public:
    void lock() {
        ForkHold::begin();
        mutex_.lock();
    }
    void unlock() {
        mutex_.unlock();
        ForkHold::end();
    }
    void lock_shared() {
        ForkHold::begin();
        mutex_.lock_shared();
    }
    void unlock_shared() {
        mutex_.unlock_shared();
        ForkHold::end();
    }

private:
    std::shared_mutex mutex_;
};

/// A static object that is made at its first use and never destroyed, since threads may outlive `main`.
/// Threads that arrive together each make one, and all get the first. A failure is not remembered.
template <class T>
class Lasting {
public:
    template <class Make>
    T& get(const Make& make) {
        T* current = object_.load(std::memory_order_acquire);
        if (current != nullptr) return *current;
        std::unique_ptr<T> fresh(new T(make()));
        return object_.compare_exchange_strong(current, fresh.get()) ? *fresh.release() : *current;
    }
    T& get() {
        return get([] { return T(); });
    }

    /// For a forked child that cannot use its parent's object.
    void abandon() { object_ = nullptr; }

private:
    std::atomic<T*> object_ = nullptr;
};

}  // namespace hipfuse
