"""Reduces kernel parameters to addresses and scalars of at most 8 bytes.

The input is HLFIR. In the output, each kernel and each launch has its larger arguments split into
words. Any device can then copy a launch's parameters knowing only their sizes, and a derived type
or a character with the VALUE attribute, which flang passes by host address, really goes by value.
"""

from dataclasses import dataclass

from cufrt._core import lib
from cufrt.compiler.flang import fortran, names
from cufrt.compiler.flang.builder import POINTER, FirBuilder
from cufrt.compiler.flang.operands import change_operands, get_operand_groups
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module, get_argument_attributes, get_signature, set_signature
from cufrt.compiler.ir.types import Type, parse_type
from cufrt.compiler.offload.names import SIGNATURE
from cufrt.compiler.offload.signatures import format_argument
from cufrt.errors import UnsupportedError

MAX_PARAMETER_BYTES: int = lib.MAX_PARAMETER_BYTES
_WORD_BYTES = 8


@dataclass(frozen=True)
class Dummy:
    type: Type
    attributes: dict[str, str]

    @property
    def is_character_value(self) -> bool:
        """True for a character with VALUE. flang marks every other dummy of a kernel as device
        data."""
        return self.type.kind == "boxchar" and names.CUDA_DUMMY not in self.attributes

    @property
    def word_count(self) -> int:
        """The number of 8-byte parameters that hold the value; 0 if it is passed unchanged."""
        type_ = self.type
        by_address = names.CUDA_DUMMY in self.attributes or type_.target.is_box
        if (
            type_.is_simple
            or type_.is_box
            or type_.kind == "boxchar"
            or (type_.is_address and by_address)
        ):
            return 0
        return -(-(type_.target.nbytes or 0) // _WORD_BYTES)

    @property
    def parameter_types(self) -> list[str]:
        if self.type.kind == "boxchar":
            return [POINTER, "i64"]
        return ["i64"] * self.word_count or [self.type.text]


def get_dummies(function: Operation) -> list[Dummy]:
    inputs, attributes = get_signature(function)[0], get_argument_attributes(function)
    return [
        Dummy(parse_type(type_), entry) for type_, entry in zip(inputs, attributes, strict=True)
    ]


def get_parameter_index(kernel: Operation, index: int) -> int:
    """Returns the index of the first parameter that will hold the dummy `index` of `kernel`."""
    return sum(len(dummy.parameter_types) for dummy in get_dummies(kernel)[:index])


def request_descriptor_copy(build: FirBuilder, position: int, only_host: bool) -> None:
    """Makes the next launch use a managed copy of parameter `position`, and free it afterwards."""
    build.call_with_site(
        "cufrt_launch_copy", [build.constant(position), build.constant(int(only_host))]
    )


def _allocate_words(frame: FirBuilder, dummy: Dummy) -> tuple[Value, list[Value]]:
    """Returns the address of stack storage for the value of `dummy`, and the address of each
    word."""
    storage = frame.alloca(types.format_array("i64", dummy.word_count))
    words = [frame.element_address(storage, number, "i64") for number in range(dummy.word_count)]
    return frame.convert(storage, types.format_ref(dummy.type.target.text)), words


def _split_argument(
    build: FirBuilder, frame: FirBuilder, actual: Value, dummy: Dummy
) -> list[Value]:
    if dummy.type.kind == "boxchar" and dummy.type.inner:
        results = [types.format_ref(dummy.type.inner.text), "index"]
        address, length = build.add_operation("fir.unboxchar", [actual], results).results
        return [build.convert(address, POINTER), build.convert(length, "i64")]
    if not dummy.word_count:
        return [actual]
    whole, words = _allocate_words(frame, dummy)
    build.store(
        build.load(build.convert(actual, whole.type)) if dummy.type.is_address else actual, whole
    )
    return [build.load(word) for word in words]


def _join_parameters(build: FirBuilder, parts: list[Value], dummy: Dummy) -> Value:
    if dummy.type.kind == "boxchar" and dummy.type.inner:
        address, length = build.convert(parts[0], types.format_ref(dummy.type.inner.text)), parts[1]
        if dummy.is_character_value:  # each thread may change its own
            size = build.compute_byte_size(dummy.type.inner, [length])
            private_copy = build.alloca(dummy.type.inner.text, lengths=[length])
            build.copy_bytes(private_copy, address, size)
            address = private_copy
        return build.add_value("fir.emboxchar", [address, length], dummy.type.text)
    if not dummy.word_count:
        return parts[0]
    whole, words = _allocate_words(build, dummy)
    for part, word in zip(parts, words, strict=True):
        build.store(part, word)
    private_copy = build.alloca(dummy.type.target.text)
    build.copy_variable(private_copy, whole)
    return (
        build.convert(private_copy, dummy.type.text)
        if dummy.type.is_address
        else build.load(private_copy)
    )


def _find_declarations(value: Value) -> list[Operation]:
    found = [user for user in value.users if user.name == "hlfir.declare"]
    for step in (user for user in value.users if user.name in ("fir.convert", "fir.unboxchar")):
        found += _find_declarations(step.result)
    return found


def _format_signature(dummies: list[Dummy]) -> str:
    return "".join(format_argument(dummy.type, dummy.attributes) for dummy in dummies)


def _rewrite_kernel(module: Module, kernel: Operation, dummies: list[Dummy]) -> None:
    passed = [type_ for dummy in dummies for type_ in dummy.parameter_types]
    if sum(parse_type(type_).scalar_bytes or _WORD_BYTES for type_ in passed) > MAX_PARAMETER_BYTES:
        raise UnsupportedError(
            kernel.location, f"a kernel's arguments may take at most {MAX_PARAMETER_BYTES} bytes"
        )
    if any(dummy.word_count and names.OPTIONAL_DUMMY in dummy.attributes for dummy in dummies):
        raise UnsupportedError(
            kernel.location, "a kernel argument cannot be both OPTIONAL and VALUE"
        )
    attributes = [
        dummy.attributes if index == 0 and not dummy.word_count else {}
        for dummy in dummies
        for index in range(len(dummy.parameter_types))
    ]
    set_signature(kernel, passed, attributes)
    kernel.set_attribute(SIGNATURE, syntax.quote_string(_format_signature(dummies)))
    if kernel.has_body:
        entry, build = kernel.entry, FirBuilder.create_at_start(module, kernel)
        originals, entry.arguments, entry.types = entry.arguments, [], []
        for original, dummy in zip(originals, dummies, strict=True):
            parts = [entry.add_argument(type_) for type_ in dummy.parameter_types]
            if dummy.word_count or dummy.is_character_value:
                for declare in _find_declarations(original):
                    fortran.clear_dummy_scope(declare)
            original.replace_with(_join_parameters(build, parts, dummy))


def _rewrite_launch(module: Module, launch: Operation, dummies: list[Dummy]) -> None:
    build, frame = (
        FirBuilder.create_above(module, launch),
        FirBuilder.create_in_frame(module, launch),
    )
    groups, parts = get_operand_groups(launch), list[Value]()
    for actual, dummy in zip(groups["arguments"], dummies, strict=True):
        pieces = _split_argument(build, frame, actual, dummy)
        if dummy.is_character_value and dummy.type.inner:
            size = build.compute_byte_size(dummy.type.inner, pieces[1:])
            build.call_with_site(
                "cufrt_launch_stage", [build.constant(len(parts)), size, build.constant(0)]
            )
        parts += pieces
    # flang cannot lower a launch's stream, so it goes with the site.
    stream = [build.convert(build.load(address), "i64") for address in groups["stream"]]
    passed = (
        build.null()
        if module.symbols[launch.callee].has_body
        else build.string_constant(_format_signature(dummies))
    )
    build.call_with_site("cufrt_set_launch_site", [*(stream or [build.constant(0, "i64")]), passed])
    change_operands(launch, stream=(), arguments=parts)
    launch.set_attribute("arg_attrs", None)


def simplify_parameters(module: Module) -> None:
    kernels = {
        op.symbol: get_dummies(op)
        for op in module
        if op.name == "func.func" and fortran.is_kernel(op)
    }
    for launch in module.walk_operations("cuf.kernel_launch"):
        if launch.callee not in kernels:
            raise UnsupportedError(
                launch.location, "a kernel must be launched by name, with an explicit interface"
            )
        _rewrite_launch(module, launch, kernels[launch.callee])
    for symbol, dummies in kernels.items():
        _rewrite_kernel(module, module.symbols[symbol], dummies)
