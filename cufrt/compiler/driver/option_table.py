"""The table of the options that cufrt interprets. All others are passed to flang unchanged.

An option of NVIDIA's compiler is mapped to flang's, or ignored where it cannot change the result of
a correct program, or rejected by name. The first pattern that matches a whole option applies.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Alias:
    """Expands to `options`, which is empty for an ignored option."""

    options: str = ""


@dataclass(frozen=True)
class SetField:
    """Sets a field of `Flags` to true, or to the option's value."""

    field: str


@dataclass(frozen=True)
class Forward:
    """Appends the option to the list field of `Flags` that `stage` names."""

    stage: str


@dataclass(frozen=True)
class Unsupported:
    reason: str


@dataclass(frozen=True)
class HasGpuOptions:
    """Expands to `options`, and looks up each comma-separated item in `GPU_OPTIONS`."""

    options: str = ""


Action = Alias | SetField | Forward | Unsupported | HasGpuOptions
IGNORED = Alias()

TAKES_VALUE = {
    "-I", "-D", "-U", "-J", "-L", "-l", "-o", "-x", "-module", "-module-dir", "-isystem", "-MF",
    "-MT", "-MQ", "-Xlinker", "-Xflang", "-mllvm", "-mmlir", "-rpath", "-tp",
}  # fmt: skip
VALUE_MAY_BE_JOINED = ("-MF", "-MT", "-MQ", "-I", "-D", "-U", "-J", "-L", "-l", "-o")

_FLUSH_TO_ZERO = Unsupported("cufrt never flushes denormal numbers to zero")

OPTIONS: dict[str, Action] = {
    # The kind of output.
    "-c": SetField("compile_only"),
    "-S": SetField("assembly_only"),
    "-E": SetField("preprocess_only"),
    "-dM": SetField("lists_macros"),
    "-fsyntax-only|-Msyntax-only": SetField("syntax_only"),
    "--?version|-V": SetField("show_version"),
    "-v|-#": SetField("verbose"),
    "-o": SetField("output"),
    "-J|-module|-module-dir": SetField("module_directory"),
    "--?save-temps": SetField("save_temps"),
    # Rules for make.
    "-MM?": SetField("rules_only"),
    "-MM?D": SetField("writes_rules"),
    "-MP": SetField("phony_rules"),
    "-MF": SetField("rules_file"),
    "-M[TQ]": SetField("rule_target"),
    # The stages.
    "-[DUI]|-isystem": Forward("preprocessor"),
    "-lnvToolsExt|-lnvhpcwrapnvtx|-lcudart(_static)?|-lcuda|-lcufrt|-lcudafor.*": IGNORED,
    "-[lL]|-Wl,.*|-Xlinker|-rpath|-shared|-static-.*|-rdynamic|-pthread|-fuse-ld=.*|-(no-)?pie": (
        Forward("link_order")
    ),
    "-O[0-4sgz]|-Ofast": SetField("optimization"),
    "-O": Alias("-O1"),
    "-fast(sse)?": SetField("fast"),
    # CUDA and directives.
    "-fcuda": SetField("force_cuda"),
    "--managed-mode": SetField("managed_mode"),
    "-M?cuda(=.*)?": HasGpuOptions("-fcuda"),
    "-gpu=.*": HasGpuOptions(),
    "-ta=(tesla|nvidia)(:.*)?": HasGpuOptions("-fopenacc"),
    "-acc(=(gpu|strict|verystrict|noautopar|autopar|noroutineseq|,)+)?|-openacc": Alias(
        "-fopenacc"
    ),
    "-acc=.*|-ta=.*": Unsupported(
        "cufrt runs OpenACC only on the device; leave it out for the host"
    ),
    "-mp(=(multicore|gpu|(no)?align|nonuma|bind|allcores|,)+)?|-q?openmp": Alias("-fopenmp"),
    "-noacc|-nomp": IGNORED,
    "-stdpar.*": Unsupported("DO CONCURRENT is offloaded only under `!$cuf kernel do`"),
    # A USE of one of these libraries is rejected with its line.
    "-M?cudalib(=.*)?": IGNORED,
    # The language.
    "-Mpreprocess|-Mcpp": Alias("-cpp"),
    "-Mfree(form)?|-Mnofixed": Alias("-ffree-form"),
    "-Mfixed|-Mnofree(form)?": Alias("-ffixed-form"),
    "-Mextend": Alias("-ffixed-line-length=132"),
    "-M?r8": Alias("-fdefault-real-8 -fdefault-double-8"),
    "-M?i8": Alias("-fdefault-integer-8"),
    "-r4|-i4|-Mnor8|-Mnoi4|-Mnosave|-Mrecursive|-Mreentrant|-Munixlogical": IGNORED,
    "-Mcray=pointer|-Mallocatable=03|-Mlarge_arrays|-Mnomain|-Mdalign|-Mcache_align": IGNORED,
    "-Mallocatable=95": Alias("-fno-realloc-lhs"),
    "-Mbackslash": Alias("-fno-backslash"),
    "-Mnobackslash": Alias("-fbackslash"),
    "-Mdclchk": Alias("-fimplicit-none"),
    "-Msave": Alias("-fno-automatic"),
    "-Mstack_arrays": Alias("-fstack-arrays"),
    "-Mnostack_arrays": Alias("-fno-stack-arrays"),
    "-M?byteswapio": Alias("-fconvert=swap"),
    # Arithmetic.
    "-Kieee": Alias("-fno-fast-math"),
    "-Mnofma": Alias("-ffp-contract=off"),
    "-Knoieee|-Mfma|-Mnoflushz|-Mnodaz|-M(no)?fprelaxed.*|-M(no)?fpapprox.*": IGNORED,
    "-Mflushz|-Mdaz": _FLUSH_TO_ZERO,
    # Checks that only stop an incorrect program. An audit has its own checks.
    "-M(no)?bounds|-C|-Mchkptr|-Mchkstk|-Mchkfpstk|-Ktrap=.*|-(no)?traceback|-Mstandard": IGNORED,
    # Tuning and remarks.
    "-M(no)?(vect|unroll|inline|autoinline|ipa|lre|pre)(=.*)?": IGNORED,
    "-M(no)?(frame|prefetch|smart|smartalloc)(=.*)?": IGNORED,
    "-M(no)?(info|neginfo|inform|list|dwarf|movnt|instrument)(=.*)?|-tp(=.*)?": IGNORED,
    # Line tables and position-independent code are always made.
    "-g.*|-f(PIC|pic|PIE|pie)|-KPIC|-Kpic": IGNORED,
    "-c\\+\\+libs": Alias("-lstdc++"),
    "-fortranlibs|-pgf90libs": IGNORED,
    "-[MK].*|-opt[-_].*": Unsupported("cufrt does not know its effect on the generated code"),
}

GPU_OPTIONS: dict[str, Action] = {
    "(mem:)?managed": Alias("--managed-mode"),
    "nofma": Alias("-ffp-contract=off"),
    "fastmath": Alias("-fapprox-func"),
    "flushz": _FLUSH_TO_ZERO,
    # --target chooses the architecture.
    "cc(all(-major)?|native|\\d+\\w*)|sm_\\d+\\w*|(cuda)?\\d+\\.\\d+|cuda": IGNORED,
    "(no)?(rdc|lineinfo|debug|lto|unroll|llvm|ptxinfo|autocollapse)|keep\\w*": IGNORED,
    "maxregcount:\\d+|loadcache:\\w+": IGNORED,
    "fma|noflushz|charstring|madconst|nomanaged|mem:separate": IGNORED,
    "mem:.*|unified|pinned": Unsupported("the memory modes are mem:separate and mem:managed"),
    ".*": Unsupported("cufrt does not know its effect on the generated code"),
}
