#include "tests/simulator/gpu/fiber.hpp"

#include <sys/mman.h>

#include <new>

#include "tests/simulator/gpu/sanitizer.hpp"

// swapcontext would make a system call at each switch, and a shuffle switches once for each lane.
extern "C" void hipfuse_switch_stack(void** from, void* to);
asm(R"(
    .pushsection .text
hipfuse_switch_stack:
    .irp name, rbp, rbx, r12, r13, r14, r15
    push %\name
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp name, r15, r14, r13, r12, rbx, rbp
    pop %\name
    .endr
    ret
    .popsection
)");

namespace hipfuse::simulator {

Fiber::Fiber()
    : stack_(mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
    if (stack_ == MAP_FAILED) throw std::bad_alloc();
    madvise(stack_, stack_bytes, MADV_NOHUGEPAGE);
}

Fiber::~Fiber() { munmap(stack_, stack_bytes); }

void Fiber::start(void (*body)()) {
    constexpr int saved_registers = 6;
    // Staggered, or the tops of all stacks would compete for the same few lines of the cache.
    const std::size_t stagger = reinterpret_cast<std::uintptr_t>(stack_) / stack_bytes % 251 * 64;
    auto** top = reinterpret_cast<void**>(static_cast<char*>(stack_) + stack_bytes - stagger);
    *--top = nullptr;  // in place of a return address, which keeps the body's frame aligned
    *--top = reinterpret_cast<void*>(body);
    own_ = static_cast<void*>(top - saved_registers);
}

void Fiber::resume() { hipfuse_switch_stack(&caller_, own_); }
void Fiber::yield() { hipfuse_switch_stack(&own_, caller_); }

void Fiber::abandon() {
    __asan_unpoison_memory_region(own_, static_cast<char*>(stack_) + stack_bytes - static_cast<char*>(own_));
}

}  // namespace hipfuse::simulator
