#pragma once

#include <array>
#include <cstdint>
#include <hipfuse/ops.hpp>

// The kernels that inference engines write by hand. Each function describes one in an empty graph.
// An output named "new_x" is meant to get the pointer of the input "x".
namespace inference {

using namespace hipfuse::ops;
using hipfuse::DataType;
using hipfuse::Graph;
using hipfuse::OutOfRange;

inline constexpr DataType bf16 = DataType::BFLOAT16;
inline constexpr DataType fp8 = DataType::FP8_E4M3;

/// By default, those of a model with 8 billion parameters.
struct Sizes {
    std::int64_t tokens = 16384;
    std::int64_t hidden = 4096;
    std::int64_t ffn = 14336;
    std::int64_t heads = 32;
    std::int64_t kv_heads = 8;
    std::int64_t head = 128;
    std::int64_t vocabulary = 128256;
    std::int64_t positions = 8192;
    std::int64_t slots = 32768;  // of the paged cache: its pages times the tokens in one
};

inline Expr rms_norm(const Expr& x, const Expr& weight) {
    return x * rsqrt(mean(x * x, -1, keepdims) + 1e-5) * weight;
}

/// The cosines and sines of each token's position, as [tokens, 1, head / 2] each.
inline std::pair<Expr, Expr> rotation(Graph& graph, const Sizes& n) {
    const Expr table = input(graph, "cos_sin", bf16, {n.positions, 1, n.head});
    return halves(gather(table, input(graph, "positions", DataType::INT64, {n.tokens}), 0), -1);
}

inline Expr rotate_halves(const Expr& x, const Expr& cos, const Expr& sin) {
    const auto [a, b] = halves(x, -1);
    return concat({a * cos - b * sin, b * cos + a * sin}, -1);
}

inline void silu_mul(Graph& graph, const Sizes& n) {
    const auto [gate, up] = halves(input(graph, "x", bf16, {n.tokens, 2 * n.ffn}), -1);
    output(silu(gate) * up, "y");
}

/// With one scale for each group of 128.
inline void silu_mul_fp8(Graph& graph, const Sizes& n) {
    const auto [gate, up] = halves(input(graph, "x", bf16, {n.tokens, 2 * n.ffn}), -1);
    const Expr groups = reshape(silu(gate) * up, {n.tokens, -1, 128});
    const Expr scales = maximum(max(abs(groups), -1, keepdims), 1e-10) / 448;
    output(reshape(cast(groups / scales, fp8), {n.tokens, n.ffn}), "y");
    output(reshape(cast(scales, DataType::FLOAT), {n.tokens, -1}), "scales");
}

inline void add_rms_norm(Graph& graph, const Sizes& n) {
    const Expr residual = input(graph, "residual", bf16, {n.tokens, n.hidden});
    const Expr total = cast(residual + input(graph, "x", bf16, {n.tokens, n.hidden}), bf16);
    output(total, "new_residual");
    output(rms_norm(total, input(graph, "weight", bf16, {n.hidden})), "new_x");
}

/// The gradients replace the gate and the up projection.
inline void swiglu_backward(Graph& graph, const Sizes& n) {
    const Expr gate = input(graph, "gate", bf16, {n.tokens, n.ffn});
    const Expr up = input(graph, "up", bf16, {n.tokens, n.ffn});
    const Expr dy = input(graph, "dy", bf16, {n.tokens, n.ffn});
    output(pointwise(hipfuse::PointwiseMode::SWISH_BWD, {dy * up, gate}), "new_gate");
    output(dy * silu(gate), "new_up");
}

/// A token with a negative label has no loss and no gradient.
inline void cross_entropy(Graph& graph, const Sizes& n) {
    const Expr logits = input(graph, "logits", bf16, {n.tokens, n.vocabulary});
    const Expr labels = input(graph, "labels", DataType::INT64, {n.tokens, 1});
    const Expr peak = max(logits, -1, keepdims);
    const Expr weights = exp(logits - peak);
    const Expr total = sum(weights, -1, keepdims);
    const Expr loss = log(total) + peak - gather(logits, labels, -1, OutOfRange::SKIP);
    const Expr gradient = weights * (1 / total) - (indices(logits, -1) == cast(labels, DataType::INT32));
    output(cast(where(labels >= 0, loss, 0), DataType::FLOAT), "loss");
    output(where(labels >= 0, gradient, 0), "gradient");
}

inline void quantize_int8(Graph& graph, const Sizes& n) {
    const Expr x = input(graph, "x", bf16, {n.tokens, n.hidden});
    const Expr scales = maximum(max(abs(x), -1, keepdims), 1e-10) / 127;
    output(cast(round(x / scales), DataType::INT8), "y");
    output(cast(scales, DataType::FLOAT), "scales");
}

/// One matrix of the FFN. A byte's low half comes first, and 8 stands for zero.
inline void unpack_int4(Graph& graph, const Sizes& n) {
    const Expr bytes = input(graph, "packed", DataType::UINT8, {n.ffn, n.hidden / 2, 1});
    const Expr scales = input(graph, "scales", bf16, {n.ffn, n.hidden / 32, 1});
    const Expr groups = reshape(concat({bytes & 15, bytes >> 4}, -1), {n.ffn, -1, 32});
    output(reshape((cast(groups, DataType::INT32) - 8) * scales, {n.ffn, n.hidden}), "weights");
}

/// The heads of the queries and the keys lie side by side.
inline void rope_halves(Graph& graph, const Sizes& n) {
    const Expr qk = input(graph, "qk", bf16, {n.tokens, n.heads + n.kv_heads, n.head});
    const auto [cos, sin] = rotation(graph, n);
    output(rotate_halves(qk, cos, sin), "new_qk");
}

inline void rope_interleaved(Graph& graph, const Sizes& n) {
    const Expr qk = input(graph, "qk", bf16, {n.tokens, n.heads + n.kv_heads, n.head});
    const auto [cos, sin] = rotation(graph, n);
    const Expr a = slice(qk, -1, 0, {}, 2);
    const Expr b = slice(qk, -1, 1, {}, 2);
    const Shape pairs{n.tokens, -1, n.head / 2, 1};
    const Expr rotated = concat({reshape(a * cos - b * sin, pairs), reshape(b * cos + a * sin, pairs)}, -1);
    output(reshape(rotated, qk.shape()), "new_qk");
}

inline void head_norm_rope(Graph& graph, const Sizes& n) {
    const Expr q = input(graph, "q", bf16, {n.tokens, n.heads, n.head});
    const auto [cos, sin] = rotation(graph, n);
    output(rotate_halves(rms_norm(q, input(graph, "weight", bf16, {n.head})), cos, sin), "y");
}

/// A token whose slot is -1 is skipped, and no two have one slot.
inline void write_kv_cache(Graph& graph, const Sizes& n) {
    const Expr slots = input(graph, "slots", DataType::INT64, {n.tokens});
    const Shape tokens{n.tokens, n.kv_heads, n.head};
    const Shape cache{n.slots, n.kv_heads, n.head};
    const hipfuse::ScatterOptions options{OutOfRange::SKIP, /*unique=*/true};
    scatter(input(graph, "keys", bf16, tokens), slots, 0, "key_cache", cache, {}, options);
    scatter(input(graph, "values", bf16, tokens), slots, 0, "value_cache", cache, {}, options);
}

inline void cast_transpose_fp8(Graph& graph, const Sizes& n) {
    const Expr x = input(graph, "x", bf16, {n.tokens, n.hidden});
    const Expr y = cast(x * input(graph, "scale", DataType::FLOAT, {}), fp8);
    output(y, "y");
    output(permute(y, {1, 0}), "y_transposed");
    output(cast(max(abs(x)), DataType::FLOAT), "amax");
}

/// `rstd` is the forward pass's reciprocal of the root mean square.
inline void rms_norm_backward(Graph& graph, const Sizes& n) {
    const Expr dy = input(graph, "dy", bf16, {n.tokens, n.hidden});
    const Expr rstd = input(graph, "rstd", DataType::FLOAT, {n.tokens, 1});
    const Expr normed = input(graph, "x", bf16, {n.tokens, n.hidden}) * rstd;
    const Expr scaled = dy * input(graph, "weight", bf16, {n.hidden});
    output(cast((scaled - normed * mean(scaled * normed, -1, keepdims)) * rstd, bf16), "dx");
    output(cast(sum(dy * normed, 0), bf16), "dweight");
}

struct Kernel {
    const char* name;
    void (*describe)(Graph&, const Sizes&);
};

inline constexpr std::array kernels{
    Kernel{"silu_mul", silu_mul},
    Kernel{"silu_mul_fp8", silu_mul_fp8},
    Kernel{"add_rms_norm", add_rms_norm},
    Kernel{"swiglu_backward", swiglu_backward},
    Kernel{"cross_entropy", cross_entropy},
    Kernel{"quantize_int8", quantize_int8},
    Kernel{"unpack_int4", unpack_int4},
    Kernel{"rope_halves", rope_halves},
    Kernel{"rope_interleaved", rope_interleaved},
    Kernel{"head_norm_rope", head_norm_rope},
    Kernel{"write_kv_cache", write_kv_cache},
    Kernel{"cast_transpose_fp8", cast_transpose_fp8},
    Kernel{"rms_norm_backward", rms_norm_backward},
};

}  // namespace inference
