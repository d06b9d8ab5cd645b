from passes import HOST_CODE, IN_ONE_PROCESS, trace_pipeline

from cufrt.compiler.flang.diagnostics import ToolError
from cufrt.compiler.flang.failures import explain_failure

pytestmark = IN_ONE_PROCESS


def test_a_crash_that_names_no_line_is_traced_to_its_procedure():
    crash = ToolError("fir-opt", -11, "")

    def crashes_on_one_variable(text):
        if "Fhas_stringsEd" in text:
            raise crash
        return text

    text = trace_pipeline(HOST_CODE)["drop-builtin-data"].after.text
    message = str(explain_failure("host_code.cuf", text, crashes_on_one_variable, crash))
    assert "host_code.cuf:90: `has_strings` cannot be lowered: fir-opt crashed" in message
