"""Fused calls as nodes of PyTorch's autograd."""
