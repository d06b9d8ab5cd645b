"""Reads a whole module."""

import math
import re

from emulator.ptx.declarations import read_signature, read_variables
from emulator.ptx.statements import read_block
from emulator.ptx.syntax import Function, Module
from emulator.ptx.tokens import Tokens


def _read_architecture(tokens: Tokens) -> int:
    tokens.expect(".version")
    tokens.read_token()
    tokens.expect(".target")
    target = re.fullmatch(r"sm_(\d+)[af]?", tokens.peek_token())
    if not target:
        raise tokens.make_syntax_error()
    tokens.read_token()
    if tokens.accept(","):
        tokens.expect("debug")
    tokens.expect(".address_size")
    tokens.expect("64")
    return int(target[1])


def _read_extents(tokens: Tokens) -> tuple[int, int, int]:
    extents = [tokens.read_integer()]
    while tokens.accept(","):
        extents.append(tokens.read_integer())
    x, y, z = [*extents, 1, 1][:3]
    return x, y, z


def _read_function(tokens: Tokens) -> Function:
    line = tokens.line
    is_kernel = tokens.read_token() == ".entry"
    function = Function(read_signature(tokens), is_kernel, line)
    while directive := tokens.accept(".maxntid", ".reqntid", ".minnctapersm", ".maxnreg"):
        extents = _read_extents(tokens)
        # `.minnctapersm` and `.maxnreg` only guide register allocation.
        if directive == ".maxntid":
            function.max_threads = math.prod(extents)
        elif directive == ".reqntid":
            function.required_block = extents
    if not tokens.accept(";"):
        function.body = read_block(tokens)
    return function


def _skip_debug_section(tokens: Tokens) -> None:
    if not tokens.peek_token().startswith(".debug_"):
        raise tokens.make_syntax_error()
    while tokens.read_token() != "}":
        pass


def read_module(text: str) -> Module:
    tokens = Tokens(text)
    module = Module(_read_architecture(tokens))
    while tokens.peek_token():
        linkage = tokens.accept(".visible", ".extern", ".weak", ".common")
        if tokens.peek_token() in (".entry", ".func"):
            function = _read_function(tokens)
            if function.body or function.name not in module.functions:
                module.functions[function.name] = function
        elif tokens.peek_token() in (".global", ".const", ".shared"):
            module.variables += read_variables(tokens, is_external=linkage == ".extern")
        else:
            tokens.expect(".section")
            _skip_debug_section(tokens)
    return module
