"""`cufrt check` on IR in the style of flang's lit tests."""

import pytest
from support import EXAMPLES, list_findings, run_checked, run_cufrt, write_file

import cufrt

HEAP = "!fir.box<!fir.heap<!fir.array<?xf32>>>"
BOX = "!fir.box<!fir.array<?xf32>>"
DATA = "!fir.ref<!fir.array<?xf32>>"
DEVICE = "{cuf.data_attr = #cuf.cuda<device>}"
GLOBAL = f"""fir.global @field {{data_attr = #cuf.cuda<device>}} : {HEAP} {{
  %n = arith.constant 0 : index
  %z = fir.zero_bits !fir.heap<!fir.array<?xf32>>
  %b = fircg.ext_embox %z(%n) : (!fir.heap<!fir.array<?xf32>>, index) -> {HEAP}
  fir.has_value %b : {HEAP}
}}"""


def format_module(body, arguments="", device="", kernel=True):
    dialect = "gpu" if kernel else "func"
    return f"""module attributes {{gpu.container_module}} {{
{GLOBAL}
func.func private @_FortranACUFAllocDescriptor(i64, !fir.ref<i8>, i32) -> !fir.ref<!fir.box<none>>
func.func private @_FortranACUFMemAlloc(i64, i32, !fir.ref<i8>, i32) -> !fir.llvm_ptr<i8>
func.func private @__tgt_acc_get_deviceptr() -> !fir.ref<!fir.box<none>>
func.func private @host({BOX})
gpu.module @cuda_device_mod {{
  {GLOBAL}
  {dialect}.func @k(%a: {BOX}) {"kernel" * kernel} {{
    {device}
    {dialect}.return
  }}
}}
func.func @f({arguments}) {{
  %one = arith.constant 1 : index
  %size = arith.constant 48 : i64
  %zero = arith.constant 0 : i32
  %file = fir.zero_bits !fir.ref<i8>
  {body}
  return
}}
}}
"""


def format_launch(value, attributes="{cuf.proc_attr = #cuf.cuda_proc<global>}"):
    return (
        "gpu.launch_func @cuda_device_mod::@k blocks in (%one, %one, %one) threads in (%one, "
        f"%one, %one) args({value} : {BOX}) {attributes}"
    )


def format_load(call):
    return f"""%d = fir.call {call} -> !fir.ref<!fir.box<none>>
  %r = fir.convert %d : (!fir.ref<!fir.box<none>>) -> !fir.ref<{HEAP}>
  {LOAD}"""


LOAD = f"%l = fir.load %r : !fir.ref<{HEAP}>\n"
ALLOCATED = format_load(
    "@_FortranACUFAllocDescriptor(%size, %file, %zero) : (i64, !fir.ref<i8>, i32)"
)
FROM_GLOBAL = f"%r = fir.address_of(@field) : !fir.ref<{HEAP}>\n{LOAD}"
REBOX = f"%b = fircg.ext_rebox %l : ({HEAP}) -> {BOX}\n"
MEMORY = f"""%m = fir.call @_FortranACUFMemAlloc(%size, %zero, %file, %zero)
  : (i64, i32, !fir.ref<i8>, i32) -> !fir.llvm_ptr<i8>
  %p = fir.convert %m : (!fir.llvm_ptr<i8>) -> {DATA}\n"""
EMBOX = f"%b = fircg.ext_embox %p(%one) : ({DATA}, index) -> {BOX}\n"
HOST = f"%r = fir.alloca {HEAP}\n{LOAD}{REBOX}"
M, S = "managed", "stack"

# For each descriptor in order: what the policy decides, and what flang 22 emits.
CASES = {
    "load of an allocated descriptor": (format_module(ALLOCATED), [(M, M)]),
    "embox of runtime memory": (format_module(MEMORY + EMBOX), [(M, M)]),
    "rebox of an allocated descriptor": (format_module(ALLOCATED + REBOX), [(M, M), (M, M)]),
    "section of an allocated descriptor": (
        format_module(f"""{ALLOCATED}%p = fir.box_addr %l : ({HEAP}) -> !fir.heap<!fir.array<?xf32>>
        %b = fircg.ext_embox %p(%one)[%one, %one, %one]
          : (!fir.heap<!fir.array<?xf32>>, index, index, index, index) -> {BOX}"""),
        [(M, M), (M, M)],
    ),
    "embox of a device argument": (format_module(EMBOX, f"%p: {DATA} {DEVICE}"), [(M, M)]),
    "embox of a pinned argument": (
        format_module(EMBOX, f"%p: {DATA} {DEVICE.replace('device', 'pinned')}"),
        [(S, S)],
    ),
    "rebox of two device arguments": (
        format_module(
            f"%b = fircg.ext_rebox %x : ({BOX}) -> {BOX}\n"
            f"%c = fircg.ext_rebox %y : ({BOX}) -> {BOX}",
            f"%x: {BOX} {DEVICE}, %y: {BOX} {DEVICE}",
        ),
        [(M, M), (M, M)],
    ),
    "load of an OpenACC device pointer": (
        format_module(format_load("@__tgt_acc_get_deviceptr() : ()")),
        [(M, M)],
    ),
    "device global, launched": (
        format_module(FROM_GLOBAL + REBOX + format_launch("%b")),
        [(S, S), (M, M)],
    ),
    "device global in device code": (
        format_module("", device=FROM_GLOBAL + REBOX, kernel=False),
        [(S, S), (S, S)],
    ),
    "rebox of a kernel's argument": (
        format_module("", device=f"%b = fircg.ext_rebox %a : ({BOX}) -> {BOX}"),
        [(S, None)],
    ),
    "host descriptor, launched": (
        format_module(f"%r = fir.alloca {HEAP}\n{LOAD}{REBOX}{format_launch('%b')}"),
        [(S, S), (M, S)],
    ),
    "host descriptor, OpenACC launch": (
        format_module(f"%r = fir.alloca {HEAP}\n{LOAD}{REBOX}{format_launch('%b', '')}"),
        [(S, S), (S, S)],
    ),
    "launched through a convert": (
        format_module(f"""%p = fir.alloca !fir.array<4xf32>
        %e = fircg.ext_embox %p(%one)
          : (!fir.ref<!fir.array<4xf32>>, index) -> !fir.box<!fir.array<4xf32>>
        %b = fir.convert %e : (!fir.box<!fir.array<4xf32>>) -> {BOX}\n{format_launch("%b")}"""),
        [(M, S)],
    ),
    "launched through a block argument": (
        format_module(
            f"{HOST}cf.br ^next(%b : {BOX})\n^next(%j: {BOX}):\n{format_launch('%j')}", "%c: i1"
        ),
        [(S, S), (M, S)],
    ),
    "launched on one arm of a branch": (
        format_module(
            f"""{HOST}%o = fircg.ext_rebox %l : ({HEAP}) -> {BOX}
            cf.cond_br %c, ^other(%o : {BOX}), ^next(%b : {BOX})
            ^other(%i: {BOX}):\n fir.call @host(%i) : ({BOX}) -> ()\n return
            ^next(%j: {BOX}):\n{format_launch("%j")}""",
            "%c: i1",
        ),
        [(S, S), (M, S), (S, S)],
    ),
    "launched through a select": (
        format_module(
            f"{HOST}%n = fir.absent {BOX}\n%j = arith.select %c, %b, %n : {BOX}\n"
            + format_launch("%j"),
            "%c: i1",
        ),
        [(S, S), (M, S)],
    ),
    "launched through the result of an IF": (
        format_module(
            f"""{HOST}%j = fir.if %c -> {BOX} {{ fir.result %b : {BOX} }} else {{
            %n = fir.absent {BOX}\n fir.result %n : {BOX} }}\n{format_launch("%j")}""",
            "%c: i1",
        ),
        [(S, S), (M, S)],
    ),
    "device global in a data clause": (
        format_module(
            f'{FROM_GLOBAL}{REBOX}%a = acc.present var(%b : {BOX}) -> {BOX} {{name = "u"}}'
        ),
        [(S, S), (S, M)],
    ),
    "embox through a declare": (
        format_module(f"""{MEMORY}%q = fircg.ext_declare %p(%one) {{uniq_name = "_QFEx"}}
          : ({DATA}, index) -> {DATA}
        {EMBOX.replace("%p", "%q")}"""),
        [(M, S)],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_descriptor_case(name):
    text, expected = CASES[name]
    report = cufrt.check(write_file("case.mlir", text))
    assert [
        (row.decided, row.compiler) for row in report.placements if row.rule == "descriptor"
    ] == expected


def test_chunks_keep_their_line_numbers_whatever_the_line_endings():
    names = ("host descriptor, launched", "device global in a data clause")
    text = "// RUN: fir-opt --split-input-file %s\n" + "\n// -----\n".join(
        CASES[name][0] for name in names
    )
    lines = [number for number, line in enumerate(text.splitlines(), 1) if "ext_rebox %l" in line]
    for content in (text, "\ufeff" + text.replace("\n", "\r\n")):
        report = cufrt.check(write_file("two.MLIR", content))
        assert list_findings(report) == [
            ("host-descriptor", lines[0], 1),
            ("needless-managed", lines[1], 1),
        ]
        assert "ext_rebox" in report.findings[0].source


@pytest.mark.parametrize("form", ["-emit-fir", "-emit-hlfir"])
@pytest.mark.parametrize(
    ("name", "flag", "kind"),
    [
        ("acc_present.cuf", "-fopenacc", "needless-managed"),
        ("repack.cuf", "-frepack-arrays", "device-repack"),
        ("arrays.f90", "-O0", "array-placement"),
    ],
)
def test_flangs_own_output(form, name, flag, kind):
    run_checked(["flang-22", "-fc1", form, flag, EXAMPLES / name, "-o", "out.fir"])
    assert kind in [finding.kind for finding in cufrt.check("out.fir").findings]


@pytest.mark.parametrize(
    "bad", ['"mystery.op"() : () -> ()', "%x = fir.load %nothing : !fir.ref<i32>", "fir.store to"]
)
def test_malformed_or_unknown_ir_is_rejected_with_its_line(bad):
    process = run_cufrt(
        "check",
        write_file("bad.fir", f"// one\n// -----\nfunc.func @f() {{\n  {bad}\n  return\n}}\n"),
    )
    assert (process.returncode, process.stderr.count("\n")) == (2, 1)
    assert process.stderr.startswith("cufrt: bad.fir:4: ")


def test_ir_that_this_flang_cannot_read_names_the_version_and_the_step():
    newer = 'func.func @f() {\n  %x = fir.alloca f32 <{bindc_name = "x"}>\n  return\n}\n'
    expected = r"new.fir:2: flang 22\.\S+ fails at the step `read the IR`.*CUFRT_FLANG.*LLVM IR"
    with pytest.raises(cufrt.BuildError, match=expected):
        cufrt.check(write_file("new.fir", newer))


def format_function_with_temporary(function):
    return f"func.func @{function}() {{\n  %t = fir.alloca !fir.array<90xi32>\n  return\n}}\n"


def test_only_an_invalid_chunk_is_skipped_and_rows_name_their_function():
    unreadable = "func.func @g() { fir.store to }\n"
    not_lowered = "func.func @h(%s: !fir.ref<i64>) -> !gpu.async.token {\n"
    not_lowered += "  %t = cuf.stream_cast %s : !fir.ref<i64>\n  return %t : !gpu.async.token\n}\n"
    chunks = [
        format_function_with_temporary("first"),
        unreadable,
        not_lowered,
        format_function_with_temporary("last"),
    ]
    report = cufrt.check(write_file("four.fir", "// -----\n".join(chunks)))
    rows = [(row.procedure, row.line, row.decided) for row in report.placements]
    assert rows == [("first", 2, "heap"), ("last", 14, "heap")]
    unread, unlowered = report.notes
    assert "chunk from line 6 was not checked: four.fir:6: " in unread
    assert "chunk from line 8" in unlowered
    assert "`lower the IR`" in unlowered


@pytest.mark.parametrize(
    "launching",
    [
        "cuf.kernel_launch @k<<<%zero, %zero, %zero, %zero, %zero, %zero, %zero, "
        f"%s : !fir.ref<i64>>>>(%b) : ({BOX})",
        "%t = cuf.stream_cast %s : !fir.ref<i64>\n"
        + format_launch("%b").replace("launch_func", "launch_func [%t]"),
    ],
)
def test_a_launch_on_a_stream(launching):
    report = cufrt.check(
        write_file("stream.fir", format_module(HOST + launching, "%s: !fir.ref<i64>"))
    )
    assert [row.launched for row in report.placements] == [False, True]


@pytest.mark.parametrize("beside", ["", "gpu.module @cuda_device_mod {}"])
def test_the_array_rule_skips_openacc_regions(beside):
    scratch = (
        "%{0} = fir.allocmem !fir.array<4xi32>\nfir.freemem %{0} : !fir.heap<!fir.array<4xi32>>"
    )
    body = f"{scratch.format('a')}\nacc.serial {{\n{scratch.format('b')}\nacc.yield\n}}"
    text = f"func.func @f() {{\n{body}\nreturn\n}}\n{beside}"
    report = cufrt.check([write_file("regions.fir", text), "-fstack-arrays"])
    assert [(row.line, row.decided) for row in report.placements] == [(2, "stack")]


def test_nesting_beyond_the_limit_is_rejected():
    depth = 300
    text = "func.func @f(%c: i1) {\n" + "fir.if %c {\n" * depth + "}\n" * depth + "return\n}\n"
    with pytest.raises(cufrt.BuildError, match="nested more than 250 deep"):
        cufrt.check(write_file("deep.fir", text))
