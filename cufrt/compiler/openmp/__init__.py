"""OpenMP's target constructs, which run on LLVM's own offload runtime."""
