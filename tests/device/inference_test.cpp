#include "codegen/compile.hpp"
#include "tests/device/support.hpp"
#include "tests/inference/checks.hpp"

namespace hipfuse::testing {

TEST_CASE("the inference kernels agree with the reference and with their formulas", "[inference]") {
    for (const std::string& kernel : inference_kernel_names()) {
        CAPTURE(kernel);
        CHECK(inference_fault(kernel, device()) == "");
    }
}

TEST_CASE("each inference kernel is one launch, or two if it also reduces over tokens", "[inference]") {
    for (const std::string& kernel : inference_kernel_names()) {
        const std::size_t launches = kernel == "cast_transpose_fp8" || kernel == "rms_norm_backward" ? 2 : 1;
        for (const int tokens : {1, 16, 256, 16384}) {
            const GraphSpec graph = inference_graph(kernel, tokens);
            for (const char* target : {"sm_90", "gfx942"}) {
                CAPTURE(kernel, tokens, target);
                // With no clusters, a few rows of a vocabulary are split to fill the card.
                const Target card = gpu_target(target);
                const bool is_split = kernel == "cross_entropy" && tokens <= 16 && card.max_cluster == 1;
                CHECK(compile_graph(graph, card).kernels.size() <= (is_split ? 3 : launches));
            }
        }
    }
}

}  // namespace hipfuse::testing
