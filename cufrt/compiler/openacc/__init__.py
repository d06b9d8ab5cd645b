"""OpenACC, lowered to calls of the core and to kernels. `lowering.py` runs the parts."""
