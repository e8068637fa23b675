"""Fixtures for the torch.compile back end. They import it late, since the other tests run without PyTorch."""

import pytest


@pytest.fixture
def plans():
    from backend_support import planning, torch

    torch.manual_seed(0)
    with planning() as made:
        yield made


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    from hipfuse._backend import hardware

    monkeypatch.setattr(hardware, "is_gpu", lambda device: True)
    monkeypatch.setattr(hardware, "is_recent_nvidia", lambda device: True)
