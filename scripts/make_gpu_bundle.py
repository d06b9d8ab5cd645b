"""Bundles the GPU tests, benchmarks and probes, their programs already built, for a node that has
Python, CuPy and a driver, but no flang and no network."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution, requires
from pathlib import Path

import cufrt
from cufrt.bench.suite import build_programs

ROOT = Path(__file__).parent.parent
sys.path.insert(0, str(ROOT / "benchmarks"))
import operations  # noqa: E402

PROGRAMS = ROOT / "tests" / "programs"
BUNDLE_NAME = "cufrt-gpu-bundle"
PREINSTALLED_PACKAGES = ("numpy",)
CUDA_RUNTIMES = ("nvidia-cuda-runtime", "nvidia-cuda-runtime-cu12")
EXAMPLES = {
    "leak_loop.cuf": [],
    "clean.cuf": [],
    "host_descriptor.cuf": [],
    "stale_data.cuf": [],
    "acc_present.cuf": ["-fopenacc"],
    "repack.cuf": ["-frepack-arrays", "-frepack-arrays-contiguity=whole"],
    "components.cuf": [str(ROOT / "examples" / "show_space.c"), "-gpu=mem:managed"],
}
SKIPPED_FILES = shutil.ignore_patterns("__pycache__")


def install_packages(site: Path, python: str) -> None:
    """Installs cufrt, its requirements and the test tools into `site`, built for `python`."""
    requirements = [r for r in requires("cufrt") or () if "extra ==" not in r]
    packages = [r for r in requirements if not r.startswith(PREINSTALLED_PACKAGES)]
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--target", site, *packages, "pytest", "hypothesis"], check=True)
    # The node runs only the part of cufrt that works on an older Python.
    cufrt_arguments = ["--no-deps", "--ignore-requires-python", "--upgrade", str(ROOT)]
    subprocess.run([*pip, "--target", site, *cufrt_arguments], check=True)
    for name in CUDA_RUNTIMES:
        installed = distribution(name)
        for file in (file for file in installed.files or () if "libcudart.so" in file.name):
            (site / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(str(installed.locate_file(file)), site / file)


def copy_sources(bundle: Path) -> None:
    for part in ("tests/device", "benchmarks"):
        shutil.copytree(ROOT / part, bundle / part, ignore=SKIPPED_FILES)
    shutil.copy(ROOT / "tests" / "conftest.py", bundle / "tests")
    shutil.copy(Path(__file__).with_name("run_gpu_bundle.py"), bundle / "run.py")


def build_benchmarks(directory: Path, target: str) -> None:
    directory.mkdir()
    build_programs(directory, target, (), (), lambda text: print(text, file=sys.stderr))
    operations.build_for_counting(directory, target)
    if target == "sim":
        return
    print("building the comparison with CUDA C, and the probes", file=sys.stderr)
    operations.build_for_timing(directory, target)
    for source in (ROOT / "benchmarks" / "probes").iterdir():
        operations.build_cuda_c(source, directory / source.stem, target, "-DPROBE_EXTENDED")


def get_python_version(python: str) -> str:
    script = "import sys; print(*sys.version_info[:2], sep='.')"
    return subprocess.check_output([python, "-c", script], text=True).strip()


def collect_programs() -> dict[str, tuple[list[str], str]]:
    """Returns the inputs and the policy of each test program, by name."""
    examples = {name: [str(ROOT / "examples" / name), *flags] for name, flags in EXAMPLES.items()}
    examples["stencil"] = list(map(str, (ROOT / "examples" / "stencil").glob("*.cuf")))
    builds = {
        f"{name}-{policy}": (inputs, policy)
        for name, inputs in examples.items()
        for policy in ("compiler", "scoped")
    }
    for path in sorted([*PROGRAMS.glob("correct/*.cuf"), *PROGRAMS.glob("faulty/*.cuf")]):
        text = path.read_text()
        flags = " ".join(re.findall(r"(?m)^! flags: (.*)$", text)).split()
        others = [str(PROGRAMS / name) for name in re.findall(r"(?m)^! with: (.*)$", text)]
        needs_libomp = "-fopenmp" in flags  # the node may lack it
        if "! only: sim" not in text and not needs_libomp:
            builds[path.stem] = ([str(path), *others, *flags], "by-value")
    return builds


def build_tests(directory: Path, target: str) -> None:
    def build_test_program(
        name: str, inputs: list[str], policy: str
    ) -> tuple[str, dict[str, object]]:
        print(f"building {name}", file=sys.stderr)
        cufrt.build([*inputs, "-w"], directory / name, policy=policy, target="sim")
        result = cufrt.audit_program(directory / name, device="sim")
        if target != "sim":
            cufrt.build([*inputs, "-w"], directory / name, policy=policy, target=target)
        findings = sorted((finding.kind, finding.count) for finding in result.report.findings)
        return name, {"stdout": result.stdout, "findings": findings}

    directory.mkdir()
    with ThreadPoolExecutor(2) as pool:
        expected = dict(
            pool.map(
                lambda entry: build_test_program(entry[0], *entry[1]), collect_programs().items()
            )
        )
    (directory / "expected.json").write_text(json.dumps(expected, indent=1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--target", required=True, help="the node's architecture, such as sm_90; or sim"
    )
    parser.add_argument("-o", dest="output", default=f"{BUNDLE_NAME}.tar.xz")
    parser.add_argument(
        "--python",
        default=sys.executable,
        help="an interpreter of the node's version of Python, 3.12 or later; default: this one",
    )
    options = parser.parse_args()
    python = shutil.which(options.python)
    if not python:
        parser.error(f"--python names {options.python}, which does not exist")
    with tempfile.TemporaryDirectory(prefix="cufrt-") as temporary_directory:
        bundle = Path(temporary_directory, BUNDLE_NAME)
        install_packages(bundle / "site", python)
        copy_sources(bundle)
        build_benchmarks(bundle / "bench", options.target)
        build_tests(bundle / "programs", options.target)
        metadata = {"python": get_python_version(python), "target": options.target}
        (bundle / "bundle.json").write_text(json.dumps(metadata))
        subprocess.run(
            [
                "tar",
                "-I",
                "xz -2 -T0",
                "-cf",
                options.output,
                "-C",
                temporary_directory,
                BUNDLE_NAME,
            ],
            check=True,
        )
    print(f"On the node: tar xf {options.output} && python {BUNDLE_NAME}/run.py")


if __name__ == "__main__":
    try:
        main()
    except cufrt.CufrtError as error:
        sys.exit(str(error))
