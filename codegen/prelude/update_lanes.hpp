// A GPU lane's stores that combine with what memory holds, atomically.
#pragma once

#include "combiner.hpp"
#include "memory.hpp"

namespace hf {

#ifdef HF_AMD
constexpr int device_scope = 4;
#endif

/// Gives what memory held, which it replaces only if that was `expected`.
template <class T>
HF_FN T exchange_if(T* pointer, T expected, T desired) {
#if defined(HF_NVIDIA)
    return atomicCAS(pointer, expected, desired);
#elif defined(HF_AMD)
    __hip_atomic_compare_exchange_strong(pointer, &expected, desired, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                         device_scope);
    return expected;
#else
    const T held = *pointer;  // a simulator runs one lane at a time
    if (held == expected) *pointer = desired;
    return held;
#endif
}

template <Combiner How, class T, class V>
HF_FN void update_one(T* pointer, V value, bool is_live) {
    if (!is_live) return;
    [[maybe_unused]] V* const typed = reinterpret_cast<V*>(pointer);
    [[maybe_unused]] constexpr bool orders_integers =
        !math::is_floating<V> && (How == Combiner::min || How == Combiner::max);
#if defined(HF_NVIDIA)
    if constexpr (How == Combiner::add && math::is_floating<V>) {
        atomicAdd(typed, value);
    } else if constexpr (How == Combiner::add) {
        atomicAdd(pointer, static_cast<T>(value));
    } else if constexpr (orders_integers) {
        How == Combiner::min ? atomicMin(typed, value) : atomicMax(typed, value);
    } else
#elif defined(HF_AMD)
    if constexpr (How == Combiner::add) {
        __hip_atomic_fetch_add(typed, value, __ATOMIC_RELAXED, device_scope);
    } else if constexpr (orders_integers && How == Combiner::min) {
        __hip_atomic_fetch_min(typed, value, __ATOMIC_RELAXED, device_scope);
    } else if constexpr (orders_integers) {
        __hip_atomic_fetch_max(typed, value, __ATOMIC_RELAXED, device_scope);
    } else
#endif
    {
        // A stale first value is harmless: a minimum only falls, and a product is checked as it is stored.
        for (T held = *static_cast<volatile T*>(pointer);;) {
            const T desired = bit_cast<T>(combined<How>(bit_cast<V>(held), value));
            if (How != Combiner::mul && How != Combiner::add && desired == held) return;
            const T found = exchange_if(pointer, held, desired);
            if (found == held) return;
            held = found;
        }
    }
}

}  // namespace hf
