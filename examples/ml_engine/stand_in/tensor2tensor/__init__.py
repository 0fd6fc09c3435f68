"""A stand-in with the module names and flags of Tensor2Tensor, and none of its code."""
