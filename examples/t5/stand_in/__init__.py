"""A stand-in for T5X: its command line and gin files, on PyTorch and transformers."""
