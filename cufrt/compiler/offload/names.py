"""The symbols and attributes that device code gets. Objects of one program must agree on them."""

OUTLINED_PREFIX = "cufrt_loop_"
DEVICE_VERSION_PREFIX = "cufrt_on_device_"
CHECKED_VERSION_PREFIX = "cufrt_checked_"
NEXT_ITERATION = "cufrt_device_next_iteration"
"""Marks the start of an iteration of a kernel loop that may run concurrently with the others."""
INDEX_FUNCTION = "cufrt_device_index"
COPIES_BACK = "cufrt.copies_back"
"""Marks a store that returns a temporary to the section that it was copied from."""
DECLARE_VARIABLES = "cufrt_declare_variables"
"""The procedure that registers a file's module variables for OpenACC, if it declares any."""
COVERAGE_FLAG = "cufrt.has_coverage_flag"
"""Marks a kernel loop whose first parameter is 1 if the grid covers its iterations."""
SIGNATURE = "cufrt.signature"
TITLE = "cufrt.title"


def _sanitize_symbol(symbol: str) -> str:
    """Replaces the dots in `symbol`, which PTX does not allow in names."""
    return symbol.replace(".", "_")


def get_outlined_symbol(procedure: str, number: int) -> str:
    return f"{OUTLINED_PREFIX}{_sanitize_symbol(procedure)}_{number}"


def is_outlined(symbol: str) -> bool:
    return symbol.startswith(OUTLINED_PREFIX)


def get_device_version(symbol: str) -> str:
    return DEVICE_VERSION_PREFIX + _sanitize_symbol(symbol)


def get_checked_version(device_symbol: str) -> str:
    return CHECKED_VERSION_PREFIX + device_symbol.removeprefix(DEVICE_VERSION_PREFIX)


def get_entry_symbol(symbol: str, is_specialized: bool = False) -> str:
    return ("cufrt_specialized_" if is_specialized else "cufrt_kernel_") + _sanitize_symbol(symbol)


def get_address_slot_symbol(symbol: str) -> str:
    """Returns the global that stores the address of a module variable's device or managed copy."""
    return f"cufrt_address_of_{_sanitize_symbol(symbol)}"


def get_device_copy_symbol(symbol: str) -> str:
    """Returns the device variable that stores the address of the OpenACC copy of `symbol`."""
    return f"cufrt_copy_of_{_sanitize_symbol(symbol)}"
