"""Runs the bundle's tests, benchmarks and probes, and saves what they print and measure."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUNDLE = Path(__file__).parent.absolute()
TIMEOUT_SECONDS = {"tests": 250, "benchmarks": 230, "probes": 90}
PROBE_GROUP_TIMEOUT_SECONDS = 15
PARALLEL_PROBES = 4


def run_step(
    step: str, arguments: list[str | Path], environment: dict[str, str], results: Path
) -> bool:
    log = results / f"{step}.txt"
    print(f"running the {step}; see {log}", flush=True)
    with log.open("w") as output:
        try:
            status = subprocess.call(
                [sys.executable, "-P", *arguments],
                env=environment,
                stdout=output,
                stderr=output,
                timeout=TIMEOUT_SECONDS[step],
            )
        except subprocess.TimeoutExpired:
            print(f"\nstopped after {TIMEOUT_SECONDS[step]} s", file=output)
            status = 1
    print(log.read_text(errors="replace"))
    return status == 0


def run_probe_group(probe: Path, group: str, deadline: float) -> str:
    """Returns the output of `group`, which runs in its own process because it may crash."""
    timeout = min(PROBE_GROUP_TIMEOUT_SECONDS, deadline - time.monotonic())
    try:
        completed = subprocess.run(
            [probe, group], capture_output=True, text=True, errors="replace", timeout=timeout
        )
    except subprocess.TimeoutExpired:
        return f"# {group} timed out\n"
    return completed.stdout + (
        f"# {group} exited with status {completed.returncode}\n" if completed.returncode else ""
    )


def run_probes(results: Path) -> None:
    """Records how this CUDA runtime and this device behave. No result counts as a failure."""
    log, deadline = results / "probes.txt", time.monotonic() + TIMEOUT_SECONDS["probes"]
    print(f"running the probes; see {log}", flush=True)
    groups = [
        (probe, group)
        for probe in sorted((BUNDLE / "bench").glob("*_probe"))
        for group in subprocess.check_output([probe, "--list"], text=True).split()
    ]
    with ThreadPoolExecutor(PARALLEL_PROBES) as pool:
        futures = [pool.submit(run_probe_group, probe, group, deadline) for probe, group in groups]
        log.write_text("".join(future.result() for future in futures))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--results", type=Path, default=Path("cufrt-gpu-results"), metavar="DIRECTORY"
    )
    parser.add_argument("--rounds", default="3")
    options, metadata = parser.parse_args(), json.loads((BUNDLE / "bundle.json").read_text())
    version = "{}.{}".format(*sys.version_info)
    if version != metadata["python"]:
        parser.error(
            f"this bundle is for Python {metadata['python']}, and this is {version}: make one with "
            f"--python python{version}"
        )
    results, is_gpu_target = options.results.absolute(), metadata["target"] != "sim"
    results.mkdir(parents=True, exist_ok=True)
    libraries = [str(BUNDLE / "site" / "cufrt" / "lib"), os.environ.get("LD_LIBRARY_PATH")]
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(
            filter(
                None,
                [str(BUNDLE / "site"), str(BUNDLE / "benchmarks"), os.environ.get("PYTHONPATH")],
            )
        ),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, libraries)),
        "CUFRT_DEVICE": "cuda" if is_gpu_target else "sim",
        "CUFRT_PREBUILT_PROGRAMS": str(BUNDLE / "programs"),
        "CUFRT_BENCH_PROGRAMS": str(BUNDLE / "bench"),
    }
    pytest: list[str | Path] = [
        "-m",
        "pytest",
        "-ra",
        "-p",
        "no:cacheprovider",
        f"--junitxml={results / 'tests.xml'}",
    ]
    pytest += [
        *["--cufrt-require-gpu"] * is_gpu_target,
        f"--rootdir={BUNDLE}",
        "-c",
        os.devnull,
        BUNDLE / "tests",
    ]
    benchmarks: list[str | Path] = [
        BUNDLE / "benchmarks" / "run.py",
        "operation-times",
        "operation-counts",
        "device",
        "--rounds",
        options.rounds,
        "--json",
        results / "benchmarks.json",
    ]
    passed = [
        run_step("tests", pytest, environment, results),
        run_step("benchmarks", benchmarks, environment, results),
    ]
    if is_gpu_target:
        run_probes(results)
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
