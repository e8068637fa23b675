// Reductions across the groups of a cluster. Each group sends its totals into the shared memory of all, and
// waits at a mailbox that counts the bytes as they arrive. That needs no fence, which would wait for global
// memory.
#pragma once

#include "combine_lanes.hpp"

namespace hf {

#ifdef HF_NVIDIA

HF_FN u32 peer_address(const void* pointer, u32 rank) {
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
    return address;
}

/// Two mailboxes take turns. None may be sent to before a `cluster_wait`.
HF_FN void open_mailboxes(u64* mailboxes) {
    if (lane_id() == 0) {
        asm volatile(
            "mbarrier.init.shared.b64 [%0], 1; mbarrier.init.shared.b64 [%0 + 8], 1; "
            "fence.mbarrier_init.release.cluster;"
            :
            : "r"(shared_address(mailboxes))
            : "memory");
    }
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
}

HF_FN void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

template <class T>
HF_FN void send(T value, u32 rank, T* slot, u64* mailbox) {
    if constexpr (sizeof(T) == 4) {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];"
                     :
                     : "r"(peer_address(slot, rank)), "r"(bit_cast<u32>(value)),
                       "r"(peer_address(mailbox, rank))
                     : "memory");
    } else {
        asm volatile("st.async.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];"
                     :
                     : "r"(peer_address(slot, rank)), "l"(bit_cast<u64>(value)),
                       "r"(peer_address(mailbox, rank))
                     : "memory");
    }
}

HF_FN void receive(u32 bytes, u64* mailbox, u32 parity) {
    const u32 address = shared_address(mailbox);
    if (lane_id() == 0)
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
                     :
                     : "r"(address), "r"(bytes)
                     : "memory");
    asm volatile(
        "{.reg .pred done; AGAIN: mbarrier.try_wait.parity.shared.b64 done, [%0], %1; @!done bra AGAIN;}"
        :
        : "r"(address), "r"(parity)
        : "memory");
}

#else  // a simulator, with plain barriers

HF_FN void open_mailboxes(u64*) { cluster_arrive(); }

template <class T>
HF_FN void send(T value, u32 rank, T* slot, u64*) {
    *cluster_peer(slot, rank) = value;
}

HF_FN void receive(u32, u64*, u32) {
    cluster_arrive();
    cluster_wait();
}

#endif

template <Combiner How, u32 Stride, u32 Count, u32 Lanes, u32 Groups, u32 Turn, class T, int N>
HF_FN void combine_groups(T (&values)[N], T* shared, u64* mailboxes, u32 rank) {
    constexpr u32 rows = Lanes / Count;
    if constexpr (Turn == 0) cluster_wait();
    shared += lane_id() / (Stride * Count) * Stride + lane_id() % Stride;
    HF_LOOP
    for (u32 peer = lane_id() / Stride % Count; peer < Groups; peer += Count) {
        HF_UNROLL
        for (int i = 0; i < N; ++i)
            send(values[i], peer, shared + (i * Groups + rank) * rows, mailboxes + Turn % 2);
    }
    receive(N * Groups * rows * sizeof(T), mailboxes + Turn % 2, Turn / 2 % 2);
    HF_UNROLL
    for (int i = 0; i < N; ++i) values[i] = combine_slots<How, Groups, rows>(shared + i * Groups * rows);
}

}  // namespace hf
