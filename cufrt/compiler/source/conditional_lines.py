"""Lets a `!@cuf` line be part of a continued statement, which flang's prescanner does not."""

import re
from pathlib import Path

_SENTINEL = re.compile(rb"(?im)^([ \t]*)!@cuf(?=\s|&)")
_IS_CONTINUED = re.compile(rb"(?im)^[ \t]*!@cuf.*&[ \t\r]*(!.*)?$|&[ \t\r]*(!.*)?\n[ \t]*!@cuf")


def activate_conditional_lines(source: Path) -> bytes | None:
    """Returns the text to prescan instead of `source`; None if the prescanner can read `source`."""
    text = source.read_bytes()
    if b"!@" not in text or not _IS_CONTINUED.search(text):
        return None
    marker = b'#line 1 "' + bytes(source.absolute()) + b'"\n'
    return marker + _SENTINEL.sub(rb"\1     ", text.removeprefix(b"\xef\xbb\xbf"))
