"""Fused calls inside the graphs of torch.compile, torch.export and other tracers of PyTorch."""
