"""Reads flang's data clauses, and builds the calls that hand them to the core."""

from dataclasses import dataclass, field

from cufrt._core import lib
from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import ANY_DESCRIPTOR, POINTER, FirBuilder
from cufrt.compiler.flang.operands import get_operand, get_operands
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.errors import UnsupportedError

COMPUTE = ("acc.parallel", "acc.kernels", "acc.serial")
TERMINATORS = ("acc.terminator", "acc.yield")

COPY: int = lib.CLAUSE_CREATES | lib.CLAUSE_COPIES_IN | lib.CLAUSE_COPIES_OUT
_FLAGS: dict[str, int] = {
    "acc_copy": COPY,
    "acc_reduction": COPY,
    "acc_copyin": lib.CLAUSE_CREATES | lib.CLAUSE_COPIES_IN,
    "acc_copyin_readonly": lib.CLAUSE_CREATES | lib.CLAUSE_COPIES_IN,
    "acc_copyout": lib.CLAUSE_CREATES | lib.CLAUSE_COPIES_OUT,
    "acc_copyout_zero": lib.CLAUSE_CREATES | lib.CLAUSE_COPIES_OUT | lib.CLAUSE_ZEROES,
    "acc_create": lib.CLAUSE_CREATES,
    "acc_create_zero": lib.CLAUSE_CREATES | lib.CLAUSE_ZEROES,
    "acc_declare_device_resident": lib.CLAUSE_CREATES,
    "acc_present": 0,
    "acc_delete": 0,
    "acc_use_device": 0,
    "acc_no_create": lib.CLAUSE_MAY_BE_ABSENT,
    "acc_attach": lib.CLAUSE_ONLY_ATTACHES,
    "acc_detach": lib.CLAUSE_ONLY_ATTACHES,
    "acc_deviceptr": lib.CLAUSE_IS_DEVICE_POINTER,
    "acc_update_device": lib.CLAUSE_COPIES_IN,
    "acc_update_host": lib.CLAUSE_COPIES_OUT,
    "acc_update_self": lib.CLAUSE_COPIES_OUT,
}


@dataclass
class Context:
    """The state of the lowering of one file."""

    module: Module
    moves_data: bool
    """False under `check`, which must see no descriptors but the program's own."""
    declared: set[str] = field(default_factory=set)
    """flang's names of the variables that a DECLARE directive names."""
    kernels: list[Operation] = field(default_factory=list)

    def needs_copy(self, attribute: str | None) -> bool:
        """True if data with the CUDA attribute `attribute` needs a device copy."""
        return self.moves_data and attribute in (None, "pinned")


def is_clause(operation: Operation) -> bool:
    return bool(operation.results) and operation.has_attribute("dataClause")


def is_in_region(operation: Operation) -> bool:
    return any(outer.name in COMPUTE for outer in operation.walk_ancestors())


def get_clauses(construct: Operation, group: str = "data") -> list[Operation]:
    return [value.producer for value in get_operands(construct, group) if value.producer]


def get_clause_variable(clause: Operation) -> Value:
    return get_operand(clause, "variable")


def get_clause_name(clause: Operation) -> str:
    """Returns the variable of `clause` as the user wrote it, with any subscripts."""
    return clause.get_string("name")


def get_clause_flags(clause: Operation) -> int:
    kind = clause.get_enum("dataClause") or ""
    if kind not in _FLAGS:
        spelling = kind.removeprefix("acc_").removeprefix("declare_")
        raise UnsupportedError(clause.location, f"OpenACC's `{spelling}` clause is not supported")
    if unknown := clause.get_flags("modifiers") - {"data_clause_modifier", "none", "readonly"}:
        raise UnsupportedError(
            clause.location, f"OpenACC's `{min(unknown)}` modifier is not supported"
        )
    return _FLAGS[kind]


def is_pointer_variable(variable: Value) -> bool:
    """True for the address of an allocatable's or a POINTER's descriptor."""
    return variable.parsed_type.is_address and variable.parsed_type.target.is_box


def inline_body(build: FirBuilder, construct: Operation) -> None:
    """Runs the construct's body here, and removes the construct."""
    body = construct.regions[0]
    body[0].arguments, body[0].types = [], []
    construct.clear_body()
    build.inline_region(body, TERMINATORS)
    construct.erase_from_parent()


class DirectiveBuilder(FirBuilder):
    """Builds calls to the core's OpenACC runtime, with the location of one directive."""

    def guard_with(self, conditions: list[Value]) -> DirectiveBuilder:
        """Returns a builder for code that runs only if the IF clause in `conditions`, if any,
        holds."""
        return self.if_then(conditions[0]) if conditions else self

    def _create_frame_builder(self) -> FirBuilder:
        return FirBuilder.create_in_frame(self.module, self.before or self.block.parent)

    def _build_descriptor(self, address: Value, name: str, declare: Operation | None) -> Value:
        stored = address.parsed_type.target
        if stored.nbytes is not None:
            extents = [self.index(extent or 0) for extent in stored.shape]
            return self.embox(address, shape=[self.shape(extents)] if extents else [])
        sized = address.match_producer("hlfir.declare", "hlfir.designate") or declare
        if not sized:
            location = syntax.parse_location(self.location)
            raise UnsupportedError(location, f"`{name}` has no known size")
        lengths = get_operands(sized, "lengths") if stored.element.nbytes is None else []
        return self.embox(address, shape=get_operands(sized, "shape"), lengths=lengths)

    def _build_variable_arguments(
        self, variable: Value, name: str, declare: Operation | None
    ) -> list[Value]:
        """Returns the core's `value` and `pointer`. `declare` supplies sizes that the type
        lacks."""
        if is_pointer_variable(variable):
            return [
                self.add_value("fir.absent", (), ANY_DESCRIPTOR),
                self.convert(variable, POINTER),
            ]
        if not variable.parsed_type.is_box:
            variable = self._build_descriptor(variable, name, declare)
        return [self.convert(variable, ANY_DESCRIPTOR), self.null()]

    def _build_bounds(self, clause: Operation) -> Value:
        axes = get_clauses(clause, "bounds")
        if not axes:
            return self.null()
        storage = self._create_frame_builder().alloca(types.format_array("i64", 2 * len(axes)))
        numbers = [get_operand(axis, end) for axis in axes for end in ("lower", "upper")]
        for position, number in enumerate(numbers):
            self.store(self.convert(number, "i64"), self.element_address(storage, position, "i64"))
        return self.convert(storage, POINTER)

    def begin_directive(self) -> None:
        self.call("cufrt_acc_begin", self.build_file_and_line())

    def add_clause(self, context: Context, clause: Operation, extra_flags: int = 0) -> None:
        variable, name = get_clause_variable(clause), get_clause_name(clause)
        if not context.needs_copy(fortran.get_cuda_attribute(variable)):
            return
        rank, axes = variable.parsed_type.rank, get_operands(clause, "bounds")
        if len(axes) not in (0, rank):
            raise UnsupportedError(
                clause.location,
                f"unsupported data clause for `{name}`: it has {len(axes)} bounds for rank {rank}",
            )
        flags = self.constant(get_clause_flags(clause) | extra_flags)
        arguments = [
            *self._build_variable_arguments(variable, name, None),
            self._build_bounds(clause),
            flags,
        ]
        self.call("cufrt_acc_add_clause", [*arguments, self.string_constant(name)])

    def add_implicit_clause(
        self, variable: Value, flags: int, name: str, declare: Operation | None
    ) -> None:
        arguments = [*self._build_variable_arguments(variable, name, declare), self.null()]
        flags |= lib.CLAUSE_IS_IMPLICIT
        self.call(
            "cufrt_acc_add_clause", [*arguments, self.constant(flags), self.string_constant(name)]
        )

    def relocate_variable(
        self,
        function: str,
        variable: Value,
        flags: int,
        name: str,
        *extra_arguments: Value,
        declare: Operation | None = None,
    ) -> Value:
        """Returns `variable` with its data at the address that the core's `function` returns."""
        type_ = variable.parsed_type
        storage = (
            self._create_frame_builder().alloca(type_.target.text)
            if type_.target.is_box
            else self.null()
        )
        arguments = [*self._build_variable_arguments(variable, name, declare), self.constant(flags)]
        arguments += [self.string_constant(name), self.convert(storage, POINTER), *extra_arguments]
        result = self.call(function, arguments, POINTER).result
        if not type_.is_box:
            return self.convert(result, type_.text)
        absent = self.add_value("fir.absent", (), type_.text)
        return self.select(self.is_null(result), absent, self.load(storage))
