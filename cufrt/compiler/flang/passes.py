"""flang's own pass pipeline, in the parts between which cufrt edits the IR."""

_CANONICALIZE = "--canonicalize=region-simplify=disabled"
_CLEANUP = [_CANONICALIZE, "--simplify-region-lite"]

CREATE_DEVICE_GLOBALS = "--cuf-device-global"
CREATE_DEVICE_FUNCTIONS = "--cuf-transform-device-func"
CUF_TO_RUNTIME_CALLS = ["--cuf-allocation-convert", "--cuf-convert"]
STACK_ARRAYS = ["--stack-arrays"]
UNSTRUCTURE = [
    "--fir-polymorphic-op",
    "--fir-assumed-rank-op",
    "--lower-repack-arrays",
    "--simplify-fir-operations",
    "--stack-reclaim",
    "--cfg-conversion",
]
FINISH_FIR = ["--convert-complex-pow", "--mif-convert", "--boxed-procedure", "--abstract-result"]
BARE_CODE_GENERATION = ["--cg-rewrite", "--target-rewrite", "--fir-to-llvm-ir"]


def get_hlfir_to_fir_passes(optimizes: bool, openmp: bool = False) -> list[str]:
    passes = ["--inline-elementals"]
    if optimizes:
        simplify = "--simplify-hlfir-intrinsics"
        passes = ["--hlfir-expression-simplification", _CANONICALIZE, simplify, *passes]
        passes += [_CANONICALIZE, "--cse", f"{simplify}=allow-new-side-effects=true"]
        passes += ["--propagate-fortran-attrs", "--opt-bufferization", "--inline-hlfir-assign"]
    passes += ["--lower-hlfir-ordered-assignments", "--lower-hlfir-intrinsics", "--bufferize-hlfir"]
    if optimizes:
        passes.append("--inline-hlfir-assign")
    passes.append("--convert-hlfir-to-fir")
    if openmp:
        passes += ["--lower-workshare", "--lower-workdistribute"]
    return passes


def get_device_hlfir_to_fir_passes() -> list[str]:
    """Always optimised: a GPU has no Fortran runtime, so assignments and intrinsics are inlined.

    Loops become branches here, which dissolves the regions that hold unstructured loop bodies.
    """
    passes = [
        *get_hlfir_to_fir_passes(optimizes=True),
        "--cse",
        "--character-conversion",
        *_CLEANUP,
    ]
    return [*passes, "--simplify-intrinsics"]


def get_cuda_lowering_passes(with_device_globals: bool) -> list[str]:
    device_globals = [CREATE_DEVICE_GLOBALS] if with_device_globals else []
    return [_CANONICALIZE, "--cse", *device_globals, CREATE_DEVICE_FUNCTIONS, *CUF_TO_RUNTIME_CALLS]


def get_fir_optimization_passes(optimizes: bool, stack_arrays: bool) -> list[str]:
    """Returns the passes up to the code generation, which places the descriptors."""
    passes = ["--character-conversion", *_CLEANUP]
    if optimizes:
        passes += ["--simplify-intrinsics", "--flang-algebraic-simplification", "--cse"]
    if stack_arrays:
        passes += STACK_ARRAYS
    passes += [*UNSTRUCTURE, *_CLEANUP, "--cse"]
    if optimizes:
        passes.append("--fir-add-alias-tags")
    return passes + FINISH_FIR


def get_code_generation_passes(optimizes: bool, for_host: bool) -> list[str]:
    """Returns the passes from FIR to the LLVM dialect.

    Only host code gets line tables, which would make `ptxas` de-optimize every kernel.
    """
    options = ["type-descriptors-renamed-for-assembly=true"]
    if optimizes:
        options.append("apply-tbaa=true")
    passes = ["--cg-rewrite", "--external-name-interop"]
    if for_host:
        passes.append("--add-debug-info=debug-level=LineTablesOnly")
    passes += ["--target-rewrite", "--compiler-generated-names"]
    passes.append(f"--fir-to-llvm-ir={' '.join(options)}")
    return [*passes, "--cuf-gpu-convert-to-llvm"] if for_host else passes
