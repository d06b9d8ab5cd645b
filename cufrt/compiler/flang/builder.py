"""Builders for FIR, and for the LLVM dialect as flang's version has it."""

import math
import os
from collections.abc import Sequence
from typing import Self

from cufrt.compiler.flang import names
from cufrt.compiler.flang.operands import flatten_operand_groups
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.builder import Builder
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.ir.types import Type

POINTER = "!fir.ref<i8>"
ANY_DESCRIPTOR = "!fir.box<none>"
LLVM_POINTER = "!llvm.ptr"
INTERNAL = "#llvm.linkage<internal>"
EXTERNAL = "#llvm.linkage<external>"

_MONOTONIC = 2

# Operations whose region is a stack frame of its own.
_FRAMES = ("func.func", "llvm.func", "omp.parallel", "omp.task", "omp.teams", "omp.target")


class _FlangBuilder(Builder):
    @classmethod
    def create_in_frame(cls, module: Module, operation: Operation) -> Self:
        """Returns a builder at the start of the stack frame in which `operation` runs."""
        entry = next(outer for outer in operation.walk_ancestors() if outer.name in _FRAMES).entry
        return cls(module, entry, entry.first, operation.location_text)

    def add_with_groups(
        self,
        name: str,
        results: Sequence[str] = (),
        properties: dict[str, str] | None = None,
        **groups: Sequence[Value],
    ) -> Operation:
        """Adds an operation whose operand `groups` have the names that `operands.py` defines."""
        values, segments = flatten_operand_groups(name, groups)
        return self.add_operation(name, values, results, **segments, **(properties or {}))


class FirBuilder(_FlangBuilder):
    @classmethod
    def create_function(
        cls,
        module: Module,
        symbol: str,
        inputs: Sequence[str] = (),
        results: Sequence[str] = (),
        location: str = "",
    ) -> Self:
        """Adds a function, and returns a builder for its body. The caller adds the terminator."""
        function_type = syntax.format_function_type(list(inputs), list(results))
        function = module.add_symbol("func.func", symbol, function_type=function_type)
        function.location_text = location
        return cls.create_in_new_body(module, function, inputs)

    def convert(self, value: Value, type_: str) -> Value:
        return value if value.type == type_ else self.add_value("fir.convert", [value], type_)

    def null(self, type_: str = POINTER) -> Value:
        return self.add_value("fir.zero_bits", (), type_)

    def is_null(self, address: Value) -> Value:
        return self.compare("eq", self.convert(address, "i64"), self.constant(0, "i64"))

    def alloca(self, type_: str, **sizes: Sequence[Value]) -> Value:
        return self.add_with_groups(
            "fir.alloca", [types.format_ref(type_)], {"in_type": type_}, **sizes
        ).result

    def allocmem(self, type_: str, **sizes: Sequence[Value]) -> Value:
        return self.add_with_groups(
            "fir.allocmem", [types.format_heap(type_)], {"in_type": type_}, **sizes
        ).result

    def freemem(self, address: Value) -> None:
        self.add_with_groups("fir.freemem", address=[address])

    def load(self, address: Value) -> Value:
        return self.add_with_groups(
            "fir.load", [address.parsed_type.target.text], address=[address]
        ).result

    def store(self, value: Value, address: Value) -> None:
        self.add_with_groups("fir.store", value=[value], address=[address])

    def copy_bytes(self, destination: Value, source: Value, nbytes: Value) -> Operation:
        pointers = [self.convert(address, LLVM_POINTER) for address in (destination, source)]
        return self.add_operation("llvm.intr.memmove", [*pointers, nbytes], isVolatile="false")

    def copy_variable(self, destination: Value, source: Value) -> Operation:
        """Copies bytes. Unlike a load and a store, alias analysis never attributes this to other
        storage."""
        nbytes = source.parsed_type.target.nbytes or 0
        return self.copy_bytes(destination, source, self.constant(nbytes, "i64"))

    def atomic_rmw(self, operation: str, address: Value, value: Value) -> None:
        properties = {
            "bin_op": syntax.format_typed_number(names.ATOMIC_OPERATIONS.index(operation), "i64"),
            "ordering": syntax.format_typed_number(_MONOTONIC, "i64"),
        }
        pointer = self.convert(address, LLVM_POINTER)
        self.add_with_groups(
            "llvm.atomicrmw", [value.type], properties, address=[pointer], value=[value]
        )

    def address_of(self, symbol: str, type_: str) -> Value:
        return self.add_value(
            "fir.address_of", (), type_, symbol=syntax.format_symbol_reference(symbol)
        )

    def element_address(self, address: Value, index: Value | int, type_: str) -> Value:
        """Returns the address of element `index`, from 0, with `address` as an array of `type_`."""
        array = self.convert(address, types.format_ref(types.format_array(type_, None)))
        position = self.index(index) if isinstance(index, int) else index
        return self.add_value(
            "fir.coordinate_of", [array, position], types.format_ref(type_), baseType=array.type
        )

    def shape(self, extents: Sequence[Value], lower_bounds: Sequence[Value] = ()) -> Value:
        if lower_bounds:
            pairs = [value for pair in zip(lower_bounds, extents, strict=True) for value in pair]
            return self.add_value("fir.shape_shift", pairs, f"!fir.shapeshift<{len(extents)}>")
        return self.add_value("fir.shape", extents, f"!fir.shape<{len(extents)}>")

    def declare(
        self,
        memory: Value,
        extents: Sequence[Value],
        lower_bounds: Sequence[Value],
        lengths: Sequence[Value] = (),
    ) -> Value:
        """Declares `memory` as an HLFIR array with the given bounds, and returns its descriptor."""
        results, element = (
            [types.format_box(memory.parsed_type.data.text), memory.type],
            memory.parsed_type.element,
        )
        if element.kind == "char" and not lengths:
            lengths = [self.index((element.nbytes or 0) // element.alignment)]
        shape = self.shape(extents, lower_bounds)
        properties = {"uniq_name": '".cufrt"'}
        return self.add_with_groups(
            "hlfir.declare", results, properties, memory=[memory], shape=[shape], lengths=lengths
        ).result

    def embox(self, address: Value, result: str = "", **parts: Sequence[Value]) -> Value:
        box = result or types.format_box(address.parsed_type.target.text)
        return self.add_with_groups("fir.embox", [box], None, memory=[address], **parts).result

    def read_bounds(self, box: Value, axis: int) -> tuple[Value, Value]:
        """Returns the lower bound and the extent of `box` along `axis`."""
        lower, extent, _ = self.add_operation(
            "fir.box_dims", [box, self.index(axis)], ["index"] * 3
        ).results
        return lower, extent

    def read_extents(self, box: Value) -> list[Value]:
        return [self.read_bounds(box, axis)[1] for axis in range(box.parsed_type.rank)]

    def box_addr(self, box: Value) -> Value:
        data = box.parsed_type.inner
        assert data
        return self.add_value(
            "fir.box_addr", [box], data.text if data.is_address else types.format_ref(data.text)
        )

    def compute_byte_size(self, type_: Type, run_time_factors: Sequence[Value]) -> Value:
        """`run_time_factors` are the length and the extents that are not constant in `type_`."""
        element = type_.element
        element_bytes = element.alignment if element.nbytes is None else element.nbytes
        size = self.constant(
            element_bytes * math.prod(e for e in type_.shape if e is not None), "i64"
        )
        for factor in run_time_factors:
            size = self.arith("muli", size, self.convert(factor, "i64"))
        return size

    def extract_complex_part(self, value: Value, number: int) -> Value:
        part = value.parsed_type.inner
        assert part
        position = syntax.format_attribute_list([syntax.format_typed_number(number, "index")])
        return self.add_value("fir.extract_value", [value], part.text, coor=position)

    def to_word(self, value: Value) -> Value:
        """Returns the bits of the integer or real `value`, zero-extended to `i64`."""
        if value.parsed_type.kind == "real":
            value = self.add_value(
                "arith.bitcast", [value], _get_same_size_integer(value.parsed_type)
            )
        return value if value.type == "i64" else self.add_value("arith.extui", [value], "i64")

    def from_word(self, word: Value, type_: str) -> Value:
        result_type = types.parse_type(type_)
        if result_type.kind == "logical":
            return self.convert(word, type_)
        integer = _get_same_size_integer(result_type) if result_type.kind == "real" else type_
        value = word if integer == "i64" else self.add_value("arith.trunci", [word], integer)
        return value if integer == type_ else self.add_value("arith.bitcast", [value], type_)

    def do_loop(self, first: Value, last: Value, step: Value) -> tuple[Value, Self]:
        """Builds a DO loop over `index` values. Returns its index and a builder for its body."""
        body = self.add_with_groups(
            "fir.do_loop", lower=[first], upper=[last], step=[step]
        ).add_region()
        return body.add_argument("index"), self.enter_block(body, "fir.result")

    def iterate_while(
        self, first: Value, last: Value, step: Value, repeats: Value
    ) -> tuple[Value, Self]:
        """As `do_loop` for a positive `step`, without the division that computes the trip count.

        The loop ends after its first iteration unless the `i1` value `repeats` is true.
        """
        controls = [first, last, step, self.constant(1, "i1")]
        body = self.add_operation("fir.iterate_while", controls, ["i1"]).add_region()
        variable = body.add_argument("index")
        body.add_argument("i1")
        end = type(self)(self.module, body, None, self.location).add_operation(
            "fir.result", [repeats]
        )
        return variable, type(self).create_above(self.module, end)

    def if_then(self, condition: Value) -> Self:
        """Returns a builder for the code that runs only if `condition` is true."""
        choice = self.add_with_groups("fir.if", condition=[condition])
        body = choice.add_region()
        choice.regions.append([])
        return self.enter_block(body, "fir.result")

    def call(self, name: str, arguments: Sequence[Value] = (), result: str = "") -> Operation:
        """Calls a function, and declares it if the module does not know it."""
        results = [result] if result else []
        if name not in self.module.symbols:
            function_type = syntax.format_function_type([a.type for a in arguments], results)
            self.module.add_symbol(
                "func.func", name, function_type=function_type, sym_visibility='"private"'
            )
        return self.add_operation(
            "fir.call", arguments, results, callee=syntax.format_symbol_reference(name)
        )

    def call_with_site(
        self, name: str, arguments: Sequence[Value] = (), result: str = ""
    ) -> Operation:
        """Calls `name` with two more arguments, file and line, which are filled in after
        lowering."""
        return self.call(name, [*arguments, self.null(), self.constant(0)], result)

    def string_constant(self, text: str) -> Value:
        """Returns the address of a NUL-terminated constant."""
        length = len(os.fsencode(text)) + 1
        type_, strings = types.format_character(length), self.module.strings
        if text not in strings:
            symbol = strings[text] = f"cufrt_string_{len(self.module.symbols)}"
            while symbol in self.module.symbols:
                symbol = strings[text] = symbol + "_"
            constant = add_global(self.module, symbol, type_, linkName='"internal"', constant="")
            body = FirBuilder.create_in_new_body(self.module, constant)
            literal = body.add_operation("fir.string_lit", (), [type_])
            literal.details.attributes = {
                "size": syntax.format_typed_number(length, "i64"),
                "value": syntax.quote_string(text + "\0"),
            }
            body.add_operation("fir.has_value", literal.results)
        return self.convert(self.address_of(strings[text], types.format_ref(type_)), POINTER)

    def add_static_variable(self, type_: str) -> Value:
        """Returns the address of a new global of this file, which starts as zero."""
        symbol = f"cufrt_static_{len(self.module.symbols)}"
        define_as_zero(self.module, add_global(self.module, symbol, type_, linkName='"internal"'))
        return self.address_of(symbol, types.format_ref(type_))

    def build_file_and_line(self) -> list[Value]:
        location = syntax.parse_location(self.location)
        return [self.string_constant(location.file), self.constant(location.line)]


def _get_same_size_integer(type_: Type) -> str:
    return f"i{8 * (type_.nbytes or 0)}"


def add_global(module: Module, symbol: str, type_: str, **properties: str) -> Operation:
    """Declares a FIR global. It is defined once it has a body."""
    return module.add_symbol(
        "fir.global",
        symbol,
        symref=syntax.format_symbol_reference(symbol),
        type=type_,
        **properties,
    )


def define_as_zero(module: Module, variable: Operation) -> None:
    body = FirBuilder.create_in_new_body(module, variable)
    body.add_operation("fir.has_value", [body.null(variable.get_type_attribute("type").text)])


class LlvmBuilder(_FlangBuilder):
    @classmethod
    def create_procedure(cls, module: Module, symbol: str) -> Self:
        """Adds an internal function without arguments or result, and returns a builder for its
        body."""
        function = module.add_symbol(
            "llvm.func", symbol, function_type="!llvm.func<void ()>", linkage=INTERNAL
        )
        body = cls.create_in_new_body(module, function)
        return body.enter_block(body.block, "llvm.return")

    def constant(self, number: int | str, type_: str = "i32") -> Value:
        return self.add_value(
            "llvm.mlir.constant", (), type_, value=syntax.format_typed_number(number, type_)
        )

    def null(self) -> Value:
        return self.add_value("llvm.mlir.zero", (), LLVM_POINTER)

    def address_of(self, symbol: str) -> Value:
        """Returns a generic pointer to `symbol`: a function, or a global in any address space."""
        space = next(iter(self.module.symbols[symbol].get_integers("addr_space")), 0)
        pointer_type = f"{LLVM_POINTER}<{space}>" if space else LLVM_POINTER
        address = self.add_value(
            "llvm.mlir.addressof",
            (),
            pointer_type,
            global_name=syntax.format_symbol_reference(symbol),
        )
        return self.add_value("llvm.addrspacecast", [address], LLVM_POINTER) if space else address

    def external_address(self, symbol: str, linkage: str = EXTERNAL) -> Value:
        """Returns the address of `symbol`, which another object may define."""
        if symbol not in self.module.symbols:
            add_llvm_global(self.module, symbol, "i8", linkage)
        return self.address_of(symbol)

    def alloca(self, nbytes: int) -> Value:
        return self.add_value(
            "llvm.alloca",
            [self.constant(1)],
            LLVM_POINTER,
            elem_type=format_byte_array(nbytes),
            alignment=syntax.format_typed_number(8, "i64"),
        )

    def call(self, name: str, arguments: Sequence[Value] = (), result: str = "") -> Operation:
        if name not in self.module.symbols:
            inputs = ", ".join(value.type for value in arguments)
            function_type = f"!llvm.func<{result or 'void'} ({inputs})>"
            self.module.add_symbol("llvm.func", name, function_type=function_type)
        properties = {
            "callee": syntax.format_symbol_reference(name),
            "op_bundle_sizes": "array<i32>",
        }
        return self.add_with_groups(
            "llvm.call", [result] if result else [], properties, arguments=arguments
        )

    def call_with_site(
        self, name: str, arguments: Sequence[Value] = (), result: str = ""
    ) -> Operation:
        return self.call(name, [*arguments, self.null(), self.constant(0)], result)

    def string_constant(self, text: str) -> Value:
        """Returns the address of a NUL-terminated constant."""
        strings = self.module.strings
        if text not in strings:
            strings[text] = f"cufrt_text_{len(strings)}"
            add_llvm_string(self.module, strings[text], text, "#llvm.linkage<private>")
        return self.address_of(strings[text])

    def integer_array(self, symbol: str, numbers: list[int]) -> Value:
        """Returns the address of a constant array of 32-bit integers."""
        if not numbers:
            return self.null()
        type_, value = f"!llvm.array<{len(numbers)} x i32>", syntax.format_dense_integers(numbers)
        add_llvm_global(self.module, symbol, type_, INTERNAL, constant="", value=value)
        return self.address_of(symbol)


def format_byte_array(count: int) -> str:
    return f"!llvm.array<{count} x i8>"


def add_llvm_global(
    module: Module, symbol: str, type_: str, linkage: str, **properties: str
) -> Operation:
    return module.add_symbol(
        "llvm.mlir.global", symbol, global_type=type_, linkage=linkage, **properties
    )


def add_llvm_string(module: Module, symbol: str, text: str, linkage: str) -> Operation:
    type_, value = format_byte_array(len(os.fsencode(text)) + 1), syntax.quote_string(text + "\0")
    return add_llvm_global(module, symbol, type_, linkage, constant="", value=value)


def add_global_constructors(module: Module, priorities: dict[str, int]) -> None:
    """Makes the functions in `priorities` constructors. Lower priorities run first."""
    properties = {
        "ctors": syntax.format_attribute_list(
            [syntax.format_symbol_reference(name) for name in priorities]
        ),
        "priorities": syntax.format_attribute_list(
            [syntax.format_typed_number(priority, "i32") for priority in priorities.values()]
        ),
        "data": syntax.format_attribute_list(["#llvm.zero" for _ in priorities]),
    }
    module.root.entry.insert_operation(
        Operation.create_operation("llvm.mlir.global_ctors", properties=properties)
    )
