import runpy
from pathlib import Path

import pytest
from support import kernels_obtained
from torch_support import DEVICE, torch

transformers = pytest.importorskip("transformers")
example = runpy.run_path(str(Path(__file__).parents[2] / "examples/llama.py"))


@torch.no_grad()
def test_logits_match_the_unchanged_model_for_a_prompt_and_for_decoding():
    def logits():
        cache = transformers.DynamicCache(config=model.config)
        return torch.cat(
            [example["logits_after"](model, part, cache) for part in tokens.split([7, 1, 1], 1)], 1
        )

    torch.manual_seed(0)
    with torch.device(DEVICE):
        model, tokens = example["random_model"](layers=2, width=256), torch.randint(100, (2, 9))
    expected, before = logits(), kernels_obtained()
    with example["fused_llama"]():
        torch.testing.assert_close(logits(), expected, rtol=1e-4, atol=1e-5)
    assert kernels_obtained() - before >= 6, "three functions at two shapes"
