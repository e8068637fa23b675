#pragma once

// The enumerations of a graph, with the names and numbers of hipDNN's frontend.
namespace hipfuse {

enum class DataType {
    NOT_SET = 0,
    FLOAT = 1,
    HALF = 2,
    BFLOAT16 = 3,
    DOUBLE = 4,
    UINT8 = 5,
    INT32 = 6,
    INT8 = 7,
    FP8_E4M3 = 8,
    FP8_E5M2 = 9,
    FP8_E8M0 = 10,
    FP4_E2M1 = 11,
    INT4 = 12,
    FP6_E2M3 = 13,
    FP6_E3M2 = 14,
    INT64 = 15,
    BOOLEAN = 16,
    FP8_E4M3_FNUZ = 17,
    FP8_E5M2_FNUZ = 18,
    // hipfuse's own types, which leave hipDNN room to grow.
    INT16 = 100,
    UINT16 = 101,
    UINT32 = 102,
    UINT64 = 103,
};

enum class PointwiseMode {
    NOT_SET = 0,
    ABS = 1,
    ADD = 2,
    ADD_SQUARE = 3,
    BINARY_SELECT = 4,
    CEIL = 5,
    CMP_EQ = 6,
    CMP_GE = 7,
    CMP_GT = 8,
    CMP_LE = 9,
    CMP_LT = 10,
    CMP_NEQ = 11,
    DIV = 12,
    ELU_BWD = 13,
    ELU_FWD = 14,
    ERF = 15,
    EXP = 16,
    FLOOR = 17,
    GELU_APPROX_TANH_BWD = 18,
    GELU_APPROX_TANH_FWD = 19,
    GELU_BWD = 20,
    GELU_FWD = 21,
    GEN_INDEX = 22,
    IDENTITY = 23,
    LOG = 24,
    LOGICAL_AND = 25,
    LOGICAL_NOT = 26,
    LOGICAL_OR = 27,
    MAX = 28,
    MIN = 29,
    MUL = 30,
    NEG = 31,
    RECIPROCAL = 32,
    RELU_BWD = 33,
    RELU_FWD = 34,
    RSQRT = 35,
    SIGMOID_BWD = 36,
    SIGMOID_FWD = 37,
    SIN = 38,
    SOFTPLUS_BWD = 39,
    SOFTPLUS_FWD = 40,
    SQRT = 41,
    SUB = 42,
    SWISH_BWD = 43,
    SWISH_FWD = 44,
    TAN = 45,
    TANH_BWD = 46,
    TANH_FWD = 47,
    MOD = 48,
    POW = 49,
    COS = 50,
    COUNT = 51,  // ends hipDNN's modes, and names none
    // hipfuse's own modes, which leave hipDNN room to grow.
    ROUND = 100,
    LOG1P = 101,
    EXPM1 = 102,
    BITWISE_AND = 103,
    BITWISE_OR = 104,
    BITWISE_XOR = 105,
    BITWISE_NOT = 106,
    SHIFT_LEFT = 107,
    SHIFT_RIGHT = 108,
    BITCAST = 109,
    SHIFT_RIGHT_LOGICAL = 110,
    LOG2 = 111,
    LOG10 = 112,
    WRAP = 113,
    EXP2 = 114,
    ERFC = 115,
    CBRT = 116,
    ASIN = 117,
    ACOS = 118,
    ATAN2 = 119,
    SINH = 120,
    COSH = 121,
    ASINH = 122,
    ACOSH = 123,
    ATANH = 124,
    HYPOT = 125,
    COPYSIGN = 126,
    PHILOX = 127,
};

enum class ReductionMode {
    NOT_SET = 0,
    ADD = 1,
    MUL = 2,
    MIN = 3,
    MAX = 4,
    AMAX = 5,
    AVG = 6,
    NORM1 = 7,
    NORM2 = 8,
    MUL_NO_ZEROS = 9,

    // Not in hipDNN.
    ARGMAX = 100,
    ARGMIN = 101,
    VAR = 102,
    LOGSUMEXP = 103,
};

/// What a gather or a scatter makes of an index that is not on its axis. Neither touches memory there.
enum class OutOfRange {
    ERROR = 0,  // the call fails or, on a GPU, the next one on its handle
    SKIP = 1,   // it gathers zero and scatters nothing
};

/// What lies beyond the ends of a padded axis that holds `a b c`.
enum class PadMode {
    NOT_SET = 0,
    CONSTANT = 1,   // 0 0 | a b c | 0 0, or another fill
    EDGE = 2,       // a a | a b c | c c
    REFLECT = 3,    // c b | a b c | b a
    SYMMETRIC = 4,  // b a | a b c | c b
    WRAP = 5,       // b c | a b c | a b
};

enum class ErrorCode {
    OK = 0,
    INVALID_VALUE = 1,
    HIPDNN_BACKEND_ERROR = 2,
    ATTRIBUTE_NOT_SET = 3,
    GRAPH_NOT_SUPPORTED = 4,
    SHAPE_DEDUCTION_FAILED = 5,
    INVALID_TENSOR_NAME = 6,
    INVALID_VARIANT_PACK = 7,
    GRAPH_EXECUTION_PLAN_CREATION_FAILED = 8,
    GRAPH_EXECUTION_FAILED = 9,
    HEURISTIC_QUERY_FAILED = 10,
    UNSUPPORTED_GRAPH_FORMAT = 11,
    CUDA_API_FAILED = 12,
    CUDNN_BACKEND_API_FAILED = 13,
    INVALID_CUDA_DEVICE = 14,
    HANDLE_ERROR = 15,
    NVRTC_COMPILATION_FAILED = 16,
};

}  // namespace hipfuse
