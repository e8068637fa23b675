"""The benchmark's models, with random weights, at their full size or shrunk for a CPU."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch


class Case(NamedTuple):
    model: Any
    inputs: dict[str, Any]
    labels: Any = None  # of a classifier, whose loss is computed outside the model


def _tokens(config: Any, batch: int, length: int, trains: bool) -> dict[str, Any]:
    tokens = torch.randint(config.vocab_size, (batch, length))
    return {"input_ids": tokens, "labels": tokens} if trains else {"input_ids": tokens}


def _llama(is_small: bool, trains: bool) -> Case:
    import transformers

    layers, width, heads, words = (2, 64, 4, 512) if is_small else (8, 2048, 32, 128256)
    config = transformers.LlamaConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        intermediate_size=4 * width,
        num_attention_heads=heads,
        num_key_value_heads=heads // 4,
        vocab_size=words,
        use_cache=False,
    )
    shape = (1, 16) if not trains else (2, 24) if is_small else (4, 2048)
    return Case(transformers.LlamaForCausalLM(config), _tokens(config, *shape, trains))


def _gpt2(is_small: bool, trains: bool) -> Case:
    import transformers

    small = dict(n_layer=2, n_embd=64, n_head=4, vocab_size=509, bos_token_id=0, eos_token_id=0)
    config = transformers.GPT2Config(use_cache=False, **small if is_small else {})
    shape = (2, 24) if is_small else (16, 1024)
    return Case(transformers.GPT2LMHeadModel(config), _tokens(config, *shape, trains))


def _bert(is_small: bool, trains: bool) -> Case:
    import transformers

    small = dict(num_hidden_layers=2, hidden_size=64, num_attention_heads=4, intermediate_size=256)
    config = transformers.BertConfig(**small | {"vocab_size": 510} if is_small else {})
    return Case(transformers.BertForMaskedLM(config), _tokens(config, 1, 128, trains))


def _classifier(name: str, batch: int, side: int, **options: Any) -> Case:
    import timm

    model = timm.create_model(name, **options).to(memory_format=torch.channels_last)
    images = torch.randn(batch, 3, side, side).contiguous(memory_format=torch.channels_last)
    return Case(model, {"x": images}, torch.randint(1000, (batch,)))


def _vit(is_small: bool, _trains: bool) -> Case:
    if is_small:
        return _classifier("vit_base_patch16_224", 2, 32, img_size=32, depth=2, embed_dim=48, num_heads=3)
    return _classifier("vit_base_patch16_224", 64, 224)


def _resnet(is_small: bool, _trains: bool) -> Case:
    if is_small:
        return _classifier("resnet50", 4, 64, layers=(2, 1, 1, 1), channels=(8, 8, 8, 8))
    return _classifier("resnet50", 128, 224)


# How each is made, and whether it trains.
MODELS: dict[str, tuple[Callable[[bool, bool], Case], bool]] = {
    "llama": (_llama, True),
    "gpt2": (_gpt2, True),
    "vit": (_vit, True),
    "resnet": (_resnet, True),
    "llama_inference": (_llama, False),
    "bert_inference": (_bert, False),
}


def make(name: str, device: str, is_small: bool) -> Case:
    """The same weights and inputs in every process."""
    build, trains = MODELS[name]
    torch.manual_seed(0)
    with torch.device(device):
        case = build(is_small, trains)
    case.model.train(trains).to(torch.float32 if trains else torch.bfloat16)
    return case


def step(case: Case, forward: Callable[..., Any], device: str, casts: bool = True) -> Any:
    """Gives the loss and leaves the gradients, or in inference gives the logits."""
    if not case.model.training:
        with torch.no_grad():
            return forward(**case.inputs).logits
    case.model.zero_grad()
    with torch.autocast(device, torch.bfloat16, casts):
        result = forward(**case.inputs)
        loss = result.loss if case.labels is None else torch.nn.functional.cross_entropy(result, case.labels)
    del result
    loss.backward()
    return loss.detach()
