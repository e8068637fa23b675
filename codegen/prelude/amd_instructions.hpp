// Which of an AMD target's instructions this compiler can use. The emitter defines HF_TARGET_ macros for
// those that the target has. Only AMD targets get the headers whose names start with amd_.
#pragma once

#include "core.hpp"

#ifdef HF_AMD

#if defined(HF_TARGET_BFLOAT16) && __clang_major__ >= 20
#define HF_AMD_BFLOAT16
#endif
#if defined(HF_TARGET_NAN_MAXIMUM) && __has_builtin(__builtin_elementwise_maximum)
#define HF_AMD_NAN_MAXIMUM
#endif
#if defined(HF_TARGET_FP8_IS_FNUZ) && __has_builtin(__builtin_amdgcn_cvt_pk_fp8_f32)
#define HF_AMD_FP8
#endif

#undef HF_UNUSUAL_VALUES
// Priority 0 is a wave's own. The instruction keeps the compiler from running a path for all values, and
// shows the count of instructions what to leave out.
#define HF_UNUSUAL_VALUES __builtin_amdgcn_s_setprio(0)

#endif
