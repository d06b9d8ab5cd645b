"""One small model of MLIR, read from and written as its generic form."""
