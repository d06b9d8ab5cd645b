"""What the tests share."""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "tests" / "programs"
CUFRT = [sys.executable, "-P", "-m", "cufrt"]
FC = Path(sys.executable).with_name("cufrt-fc")


def run_command(command, env=None, timeout=300, **options):
    environment = {**os.environ, **(env or {})}
    words = [str(word) for word in command]
    return subprocess.run(
        words,
        capture_output=True,
        text=True,
        errors="replace",
        env=environment,
        timeout=timeout,
        **options,
    )


def run_cufrt(*arguments, **options):
    return run_command([*CUFRT, *arguments], **options)


def run_checked(command, **options):
    done = run_command(command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def write_file(name, text):
    Path(name).write_text(text)
    return Path(name)


@cache
def get_config_flags():
    return shlex.split(run_checked([*CUFRT, "config", "--cflags", "--libs"]))


def compile_c_program(body, name="program", flags=()):
    """Compiles C against the library as a user would, in the current directory."""
    includes = (
        "cufrt.h",
        "cufrt_abi.h",
        "stdio.h",
        "stdlib.h",
        "string.h",
        "unistd.h",
        "signal.h",
        "pthread.h",
        "sys/wait.h",
    )
    head = "".join(f"#include <{header}>\n" for header in includes)
    macros = (
        "#define NEW(n) CUF(AllocDescriptor)(n, __FILE__, __LINE__)\n"
        "#define DELETE(p) CUF(FreeDescriptor)(p, __FILE__, __LINE__)\n"
    )
    source = write_file(f"{name}.c", f"{head}{macros}#line 1\n{body}")
    run_checked(["cc", "-g", *flags, source, *get_config_flags(), "-o", name])
    return Path(name).absolute()


def list_findings(report):
    return sorted((finding.kind, finding.line, finding.count) for finding in report.findings)


def list_kinds(report):
    return sorted({finding.kind for finding in report.findings})


def normalize_lines(output):
    return [" ".join(line.split()) for line in output.splitlines()]


@dataclass
class Program:
    """A test program says in comments what it needs, prints and must be found to do.

    `! finding: KIND COUNT` stands on the finding's own line. Without a count, the finding may lead
    to any one of the marked lines, as its site, a related site or a caller.
    """

    path: Path

    def read_comments(self, key):
        return re.findall(rf"(?m)^! {key}: (.*)$", self.path.read_text())

    @property
    def inputs(self):
        others = [PROGRAMS / name for name in " ".join(self.read_comments("with")).split()]
        return [self.path, *others, *" ".join(self.read_comments("flags")).split()]

    @property
    def only_simulated(self):
        return self.read_comments("only") == ["sim"]

    @property
    def marks(self):
        lines = enumerate(self.path.read_text().splitlines(), 1)
        marks = ((n, re.search(r"! finding: (\S+)(?: (\d+))?", line)) for n, line in lines)
        return sorted((mark[1], number, int(mark[2] or 0)) for number, mark in marks if mark)

    def check_output(self, output):
        arranged = sorted if self.read_comments("order") == ["any"] else list
        expected = normalize_lines("\n".join(self.read_comments("prints")))
        if expected or all(count for _, _, count in self.marks):
            assert arranged(normalize_lines(output)) == arranged(expected)

    def check_findings(self, report):
        if all(count for _, _, count in self.marks):
            assert list_findings(report) == self.marks
            return
        assert list_kinds(report) == sorted({kind for kind, _, _ in self.marks})
        for kind in list_kinds(report):
            reached = {
                line for f in report.findings if f.kind == kind for line in get_related_lines(f)
            }
            assert reached & {line for marked, line, _ in self.marks if marked == kind}

    def __str__(self):
        return self.path.stem


def get_related_lines(finding):
    return {finding.line, *(site.line for site in (*finding.sites, *finding.stack))}


def list_programs(directory):
    return [Program(path) for path in sorted((PROGRAMS / directory).iterdir())]


def get_mpirun_command(ranks):
    """On this machine alone."""
    local = ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", *local, "-n", str(ranks)]
