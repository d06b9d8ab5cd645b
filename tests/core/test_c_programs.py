"""C programs that call the ABI, linked as users link them, and what they do to the runtime."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import (
    CUFRT,
    compile_c_program,
    list_findings,
    list_kinds,
    run_checked,
    run_command,
    run_cufrt,
    write_file,
)

import cufrt
from cufrt.compiler.flang.toolchain import find_toolchain
from cufrt.paths import get_native_directory


def audit(body, **options):
    return cufrt.audit_program(compile_c_program(body), **options)


def wrap_in_main(statements):
    return f"int main(int argc, char **argv) {{\n{statements}\nreturn 0; }}"


def test_the_library_defines_every_entry_point_of_flangs_headers():
    headers = "".join(
        path.read_text()
        for path in (find_toolchain().intrinsic_modules / "Runtime" / "CUDA").glob("*.h")
    )
    declared = set(re.findall(r"RTDE(?:CL|F)\((CUF\w+)\)", headers))
    assert len(declared) == 33
    assert declared <= set(
        re.findall(
            r" T _FortranA(CUF\w+)",
            run_checked(["nm", "-D", get_native_directory() / "lib" / "libcufrt.so"]),
        )
    )


def test_without_a_table_one_live_block_is_a_note_and_more_are_a_leak():
    program = compile_c_program(
        wrap_in_main("NEW(48);\nfor (int i = 0; i < 3; i++) NEW(50);\nDELETE(NEW(4000));")
    )
    assert run_command(["env", "-i", program]).returncode == 0
    report = cufrt.audit_program(program).report
    assert [(f.severity, f.line, f.count, f.bytes) for f in report.findings] == [
        ("error", 3, 3, 150),
        ("note", 2, 1, 48),
    ]
    assert (
        report.descriptors.allocated,
        report.descriptors.freed,
        report.descriptors.peak_live,
    ) == (5, 1, 5)


def test_bad_frees_are_skipped_and_all_reported():
    report = audit(
        wrap_in_main("""char *p = NEW(72), local;
        DELETE(p + 8);
        DELETE(&local);
        free(p);
        DELETE(p);
        DELETE(p);
        DELETE(p);
        DELETE(NULL);
        void *m = CUF(MemAlloc)(8, 1, __FILE__, __LINE__);
        free(m);
        CUF(MemFree)(m, 3, __FILE__, __LINE__);
        CUF(MemFree)(m, 1, __FILE__, __LINE__);
        CUF(DescriptorCheckSection)(p, __FILE__, __LINE__);""")
    ).report
    assert [(kind, line) for kind, line, _ in list_findings(report)] == [
        *(("double-free", line) for line in (7, 8)),
        *(("invalid-free", line) for line in (3, 4, 5, 11, 12)),
        ("stale-descriptor", 14),
    ]
    assert {(site.role, site.line) for site in report.findings[1].sites} == {
        ("allocated", 2),
        ("freed", 6),
    }


def test_the_remaining_entry_points():
    result = cufrt.audit_program([Path(__file__).with_name("c") / "entry_points.c"])
    assert (result.stdout, result.stderr, result.report.findings) == ("done\n", "", [])


def test_a_gpu_image_is_rejected_by_the_simulated_device():
    result = audit(
        wrap_in_main("static int image[4] = {0x466243B1, 1}; CUF(RegisterModule)(image);")
    )
    assert (result.report.status, "holds GPU machine code" in result.stderr) == (2, True)


LEAK = "for (int i = 0; i < 5; i++) NEW(72);"


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("*(volatile int *)0 = 1;", 139),
        ("abort();", 134),
        ("raise(SIGKILL);", 137),
        ("_exit(7);", 7),
    ],
)
def test_a_program_that_dies_still_gets_its_report_and_its_status_wins(ending, status):
    done = run_cufrt("audit", compile_c_program(wrap_in_main(LEAK + ending)))
    assert (done.returncode, "5 descriptors" in done.stderr) == (status, True)


def start_waiting_audit(*options):
    program = compile_c_program(
        wrap_in_main(LEAK + 'puts("ready"); fflush(stdout); alarm(60); pause();')
    )
    process = subprocess.Popen(
        [*CUFRT, "audit", "--json", "out.json", *options, program],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    assert process.stdout.readline() == b"ready\n"
    return process


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_an_interrupted_audit_reports(number, send):
    with start_waiting_audit() as process:
        send(process.pid, number)
        assert (b"Traceback" in process.stderr.read(), process.wait()) == (False, 128 + number)
    assert list_findings(cufrt.load_report("out.json")) == [("leak", 2, 5)]


def test_a_running_job_can_be_inspected_and_outlives_a_kill_of_everything():
    with start_waiting_audit("--ledger", "records") as process:
        assert "5 descriptors" in run_cufrt("report", "records").stdout
        process.send_signal(signal.SIGUSR1)
        deadline = time.monotonic() + 60
        while not Path("out.json").exists() and time.monotonic() < deadline:
            time.sleep(0.05)
        assert list_findings(cufrt.load_report("out.json")) == [("leak", 2, 5)]
        os.killpg(process.pid, signal.SIGKILL)
    assert "5 descriptors" in run_cufrt("report", "records").stdout


def test_a_time_limit_kills_and_reports():
    report = audit(wrap_in_main(LEAK + "pause();"), timeout=1).report
    assert (list_findings(report), report.status, "time limit" in report.notes[0]) == (
        [("leak", 2, 5)],
        137,
        True,
    )


def test_a_forked_child_cannot_touch_its_parents_records():
    result = audit(
        wrap_in_main("""void *p = NEW(72); int status;
        if (!fork()) { DELETE(p); NEW(72); _exit(0); }
        wait(&status); printf("%d\\n", WEXITSTATUS(status)); DELETE(p);""")
    )
    assert (result.stdout, "forked" in result.stderr) == ("2\n", True)
    assert (result.report.findings, result.report.descriptors.allocated) == ([], 1)


def test_a_child_that_is_executed_has_a_ledger_of_its_own():
    report = audit(
        wrap_in_main(
            LEAK
            + 'if (argc == 1) { if (!fork()) execl(argv[0], argv[0], "child", NULL); wait(NULL); }'
        )
    ).report
    assert (list_findings(report), len(report.ranks)) == ([("leak", 2, 10)], 2)


def test_exit_while_threads_are_running():
    body = (
        "static void *churn(void *unused) { for (;;) { DELETE(NEW(72)); "
        "CUF(MemFree)(CUF(MemAlloc)(8, 0, 0, 0), 0, 0, 0); } }\n"
    )
    report = audit(
        body
        + wrap_in_main(
            "pthread_t t; for (int i = 0; i < 3; i++) pthread_create(&t, NULL, churn, NULL); "
            "usleep(50000);"
        )
    ).report
    assert (report.status, report.descriptors.allocated > 100) == (0, True)


def test_calls_before_main_with_no_file_and_with_an_unloaded_file():
    write_file("plugin.c", 'const char *name(void) { return "unloaded.cuf"; }')
    run_checked(["cc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so"])
    early = (
        "#include <dlfcn.h>\n__attribute__((constructor(101))) static void early(void) { for "
        "(int i = 0; i < 2; i++) CUF(AllocDescriptor)(0, NULL, -3); }\n"
    )
    report = audit(
        early
        + wrap_in_main("""void *plugin = dlopen("./plugin.so", RTLD_NOW);
        for (int i = 0; i < 3; i++)
          CUF(AllocDescriptor)(72, ((const char *(*)(void))dlsym(plugin, "name"))(), 2000000000);
        dlclose(plugin);""")
    ).report
    assert [(f.file, f.line, f.count) for f in report.findings] == [
        ("unloaded.cuf", 2000000000, 3),
        ("", 0, 2),
    ]


@pytest.mark.parametrize(
    ("statement", "environment"),
    [("NEW((size_t)-1);", {}), ("for (;;) NEW(512);", {"CUFRT_SIM_MEMORY": "8"})],
)
def test_running_out_of_memory_stops_with_the_cause_and_the_site(statement, environment):
    result = audit(wrap_in_main(statement), environment=environment)
    assert (
        result.report.status,
        "program.c:2: cudaMallocManaged failed: out of memory" in result.stderr,
    ) == (2, True)


def test_the_quarantine_is_released_when_memory_runs_out():
    loop = "for (int i = 0; i < 9; i++) CUF(MemFree)(CUF(MemAlloc)(40 << 20, 0, 0, 0), 0, 0, 0);"
    report = audit(wrap_in_main(loop), environment={"CUFRT_SIM_MEMORY": "64"}).report
    assert (report.status, report.findings) == (0, [])


def test_a_full_disk_is_an_error_and_the_records_so_far_are_reported():
    limit = "signal(SIGXFSZ, SIG_IGN); setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 18, 1 << 18});"
    result = audit("#include <sys/resource.h>\n" + wrap_in_main(limit + "for (;;) NEW(72);"))
    assert (
        result.report.status,
        "cannot grow the ledger" in result.stderr,
        list_kinds(result.report),
    ) == (2, True, ["leak"])


def test_the_ledger_follows_what_is_live_and_takes_under_8_bytes_for_each():
    program = compile_c_program(
        wrap_in_main(
            "for (long i = atol(argv[1]); i > 0; i--) { void *p = NEW(72); "
            "if (argc == 2) DELETE(p); }"
        )
    )

    def measure_ledger_bytes(*arguments):
        cufrt.audit_program(program, arguments, ledger_directory="-".join(arguments))
        return next(Path("-".join(arguments)).rglob("*.ledger")).stat().st_size

    assert measure_ledger_bytes("10000") == measure_ledger_bytes("10000000")
    assert measure_ledger_bytes("1000000", "leak") < 7 * 10**6


def test_a_million_errors_are_counted_and_what_is_past_a_limit_is_summarised():
    program = compile_c_program(
        wrap_in_main(
            'char local; for (int i = 0; i < 1000000; i++) CUF(FreeDescriptor)(&local, "f.cuf", '
            "1 + i % 40000);"
        )
    )
    done = run_cufrt("audit", "--json", "out.json", program)
    report = json.loads(Path("out.json").read_text())
    assert sum(finding["count"] for finding in report["findings"]) == 500_000
    assert "500000 more errors are counted" in done.stderr
    assert len(done.stderr) < 20_000


def test_sites_past_the_limit_are_reported_as_one():
    report = audit(
        wrap_in_main('for (int i = 1; i <= 33000; i++) CUF(AllocDescriptor)(24, "f.cuf", i);')
    ).report
    assert sum(finding.count for finding in report.findings) == 33000
    assert (report.findings[0].file, "more than 32000 sites" in report.notes[0]) == (
        "(sites past the limit)",
        True,
    )


def test_the_timeline_follows_the_sites_with_the_highest_live_counts():
    program = compile_c_program(
        """int main(void) {
          for (int round = 0; round < 100; round++)
            for (int line = 1; line <= 30; line++)
              for (int i = 0; i < line * 7 % 31; i++) CUF(AllocDescriptor)(72, "a.cuf", line);
        }"""
    )
    timeline = cufrt.audit_program(program).report.timeline
    assert [series.line * 7 % 31 for series in timeline] == list(range(30, 18, -1))
    assert all(0 < series.points[-2][1] <= series.points[-1][1] for series in timeline)
