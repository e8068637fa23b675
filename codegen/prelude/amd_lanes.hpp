// Exchanges between an AMD wave's lanes. DPP reads a lane of the same row of 16 as part of an ordinary
// instruction. What it cannot reach goes through the crossbar of LDS.
#pragma once

#include "core.hpp"

#ifdef HF_AMD
namespace hf {

template <int Pattern>
HF_FN u32 from_row(u32 bits) {
    return __builtin_amdgcn_update_dpp(0, bits, Pattern, 0xF, 0xF, true);
}

/// Callers unroll their loops, so `mask` is a constant and one line remains.
HF_FN u32 shuffle_xor(u32 bits, u32 mask) {
    if (mask == 1) return from_row<0xB1>(bits);   // quad_perm:[1,0,3,2]
    if (mask == 2) return from_row<0x4E>(bits);   // quad_perm:[2,3,0,1]
    if (mask == 8) return from_row<0x128>(bits);  // row_ror:8
#ifdef HF_TARGET_DPP_XOR
    if (mask == 4) return from_row<0x164>(bits);  // row_xmask:4
    // With bound_ctrl, hipRTC 5.2 also sets a bit of negation, which this instruction does not have.
    if (mask == 16) return __builtin_amdgcn_permlanex16(bits, bits, 0x76543210, 0xFEDCBA98, false, false);
#else
    if (mask == 4) return from_row<0x1B>(from_row<0x141>(bits));  // row_half_mirror, then quad_perm:[3,2,1,0]
    if (mask == 16) return __builtin_amdgcn_ds_swizzle(bits, 16 << 10 | 31);
#endif
    return __builtin_amdgcn_ds_bpermute(((__builtin_amdgcn_workitem_id_x() ^ mask) % HF_WAVE) * 4, bits);
}

}  // namespace hf
#endif
