"""Reads the body of a function."""

from dataclasses import replace

from emulator.ptx.declarations import SPACES, read_signature, read_variables
from emulator.ptx.syntax import (
    Address,
    Block,
    BranchTargets,
    Group,
    Instruction,
    Label,
    Name,
    Operand,
    Statement,
)
from emulator.ptx.tokens import Tokens


def _read_operand(tokens: Tokens) -> Operand:
    if tokens.is_at_number():
        return tokens.read_number()
    if tokens.accept("["):
        base = _read_operand(tokens)
        tokens.expect("]")
        return Address(base)
    if tokens.accept("{"):
        return Group(tokens.read_list("}", _read_operand))
    if tokens.accept("("):
        return Group(tokens.read_list(")", _read_operand))
    is_negated = bool(tokens.accept("!"))
    name = Name(tokens.read_name(), tokens.read_offset(), is_negated)
    return Group([name, Name(tokens.read_name())]) if tokens.accept("|") else name


def _read_labelled(tokens: Tokens, name: str) -> Statement:
    if tokens.accept(".branchtargets"):
        return BranchTargets(name, tokens.read_list(";", Tokens.read_name))
    if tokens.accept(".callprototype"):
        signature = read_signature(tokens)
        tokens.expect(";")
        return replace(signature, name=name)
    return Label(name)


def _read_label_or_instruction(tokens: Tokens) -> Statement:
    line = tokens.line
    guard = _read_operand(tokens) if tokens.accept("@") else None
    if tokens.peek_token().startswith("."):
        raise tokens.make_syntax_error()
    token = tokens.read_token()
    if tokens.accept(":"):
        return _read_labelled(tokens, token)
    opcode, *modifiers = token.split(".")
    return Instruction(opcode, modifiers, tokens.read_list(";", _read_operand), guard, line)


def read_block(tokens: Tokens) -> Block:
    tokens.expect("{")
    statements: list[Statement] = []
    while not tokens.accept("}"):
        if tokens.peek_token() == "{":
            statements.append(read_block(tokens))
        elif tokens.peek_token() in SPACES:
            statements += read_variables(tokens)
        elif tokens.accept(".pragma"):  # pragmas do not affect semantics
            tokens.read_list(";", Tokens.read_token)
        else:
            statements.append(_read_label_or_instruction(tokens))
    return Block(statements)
