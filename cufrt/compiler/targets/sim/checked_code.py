"""Adds a second version of each device procedure, which checks every access. Audits run it."""

from cufrt._core import lib
from cufrt.compiler.flang import fortran, subscripts
from cufrt.compiler.flang.builder import FirBuilder, add_global, define_as_zero
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir import syntax, types
from cufrt.compiler.ir.model import Operation, Value
from cufrt.compiler.ir.module import Module
from cufrt.compiler.offload import names
from cufrt.compiler.offload.procedures import DeviceCode
from cufrt.compiler.targets.sim import uninitialized_values
from cufrt.compiler.targets.sim.bounds import check_subscripts
from cufrt.compiler.targets.sim.execution_modes import get_execution_mode
from cufrt.compiler.targets.sim.worker_parameter import STATIC_SHARED

NEXT_EPOCH = "cufrt_check_next_epoch"
_WORD_BYTES = 4
_WITHIN_VARIABLE = (*fortran.ALIASES, *fortran.SELECTIONS, *fortran.REDESCRIPTIONS)


def _list_enclosing_addresses(address: Value) -> list[Value]:
    """Returns `address`, then each enclosing address, up to one that was loaded or passed in."""
    addresses = [address]
    while view := addresses[-1].match_producer(*_WITHIN_VARIABLE):
        addresses.append(fortran.get_view_base(view))
    return addresses


def _is_private(address: Value) -> bool:
    """Returns true for local variables and constants, which no other thread can access."""
    return (
        _list_enclosing_addresses(address)[-1].match_producer(
            "fir.alloca", "fir.address_of", "fir.allocmem"
        )
        is not None
    )


def _get_read_flags(value: Value) -> int:
    type_ = value.parsed_type
    if uninitialized_values.find_consumers(value):
        return int(
            lib.ACCESS_USES_REAL if type_.kind in ("real", "complex") else lib.ACCESS_USES_INTEGER
        )
    return int(lib.ACCESS_COPIES_INTEGER) if type_.text == "i32" else 0


class CheckedCode:
    def __init__(self, module: Module, unit: str) -> None:
        self.module, self.first_access = module, f"cufrt_first_access_{unit}"
        self._accesses: dict[str, int] = {}
        self._checked_elements: set[tuple[Operation, object]] = set()

    @property
    def table(self) -> list[str]:
        """One line for each access: its variable, line and file, separated by tabs."""
        return list(self._accesses)

    def _get_access_index(self, build: FirBuilder, operation: Operation, address: Value) -> Value:
        """Returns the program-wide index of the access that `operation` makes to `address`."""
        location, name = operation.location, fortran.get_variable_name(address)
        row = f"{'' if name.startswith('.') else name}\t{location.line}\t{location.file}\n"
        return build.arith(
            "addi", self._first, build.constant(self._accesses.setdefault(row, len(self._accesses)))
        )

    def _check_subscripts(self, build: FirBuilder, operation: Operation, address: Value) -> None:
        for step in reversed(list(fortran.walk_view_chain(address))):
            element = step.match_producer("fir.array_coor")
            if not element or subscripts.is_section(element):
                continue
            if (element, operation.block) in self._checked_elements:
                continue
            self._checked_elements.add((element, operation.block))
            array = fortran.get_view_base(element)
            is_within = check_subscripts(
                build, element, self._get_access_index(build, operation, array)
            )
            if (
                is_within
                and step is address
                and _is_private(address)
                and not array.parsed_type.is_box
            ):
                # Past a local array lies the stack of the simulated device itself.
                self._checked_elements.remove((element, operation.block))
                inside = build.select(is_within, address, build.convert(array, address.type))
                address.replace_with(inside, [operation])

    def _check_scalar(
        self, build: FirBuilder, address: Value, access: Value, flags: int, stored: Value | None
    ) -> None:
        nbytes = address.parsed_type.target.nbytes or 0
        start = [build.convert(address, "i64"), build.constant(nbytes)]
        word = build.constant(0, "i64")
        has_barriers = build.constant(int(self._has_barriers), "i1")
        if stored:
            is_logical = stored.parsed_type.kind == "logical"
            word = build.to_word(build.convert(stored, f"i{8 * nbytes}") if is_logical else stored)
        if nbytes < _WORD_BYTES or flags & lib.ACCESS_COPIES_BACK:
            build.call("cufrt_check_scalar", [*start, build.constant(flags), access, word])
        elif stored:
            build.call("cufrt_check_write", [*start, access, word])
        elif flags:
            build.call("cufrt_check_use", [*start, access, has_barriers, build.constant(flags)])
        else:
            build.call("cufrt_check_read", [*start, access, has_barriers])

    def _check_range(
        self,
        build: FirBuilder,
        address: Value,
        size: Value,
        access: Value,
        source: Value | None,
        extra_flags: int = 0,
    ) -> None:
        """Checks a read of `size` bytes, or with a `source` a write of the bytes stored there."""
        flags = build.constant(lib.ACCESS_WRITES | extra_flags if source else 0)
        value = build.convert(source, "i64") if source else build.constant(0, "i64")
        build.call("cufrt_check_range", [build.convert(address, "i64"), size, flags, access, value])

    def _check_atomic(
        self,
        build: FirBuilder,
        address: Value,
        access: Value,
        value: Value,
        flags: int,
        observes: bool,
    ) -> None:
        size = build.constant(value.parsed_type.nbytes or _WORD_BYTES)
        build.call(
            "cufrt_check_atomic",
            [
                build.convert(address, "i64"),
                size,
                build.constant(flags),
                access,
                build.constant(int(observes)),
            ],
        )

    def _check_value(
        self, build: FirBuilder, address: Value, access: Value, flags: int, stored: Value | None
    ) -> None:
        type_ = address.parsed_type.target
        if type_.is_simple:
            self._check_scalar(build, address, access, flags, stored)
        elif type_.kind == "complex" and type_.inner and type_.inner.is_simple:
            for number in range(2):
                part = build.extract_complex_part(stored, number) if stored else None
                self._check_scalar(
                    build,
                    build.element_address(address, number, type_.inner.text),
                    access,
                    flags,
                    part,
                )
        elif type_.nbytes:
            temporary = (
                FirBuilder.create_at_start(self.module, self._function).alloca(type_.text)
                if stored
                else None
            )
            if stored and temporary:
                build.store(stored, temporary)
            size = build.constant(type_.nbytes, "i64")
            self._check_range(
                build, address, size, access, temporary, flags & lib.ACCESS_COPIES_BACK
            )

    def _check_load_or_store(self, operation: Operation) -> None:
        address, build = (
            get_operand(operation, "address"),
            FirBuilder.create_above(self.module, operation),
        )
        is_load = operation.name == "fir.load"
        if address.parsed_type.target.is_box:
            return
        if _is_private(address):
            if is_load and operation in self._locals_to_check:
                after = FirBuilder.create_below(self.module, operation)
                uninitialized_values.check_local(
                    after, operation.result, self._get_access_index(after, operation, address)
                )
            self._check_subscripts(build, operation, address)
            return
        self._check_subscripts(build, operation, address)
        access, stored = (
            self._get_access_index(build, operation, address),
            None if is_load else get_operand(operation, "value"),
        )
        flags = _get_read_flags(operation.result) if is_load else lib.ACCESS_WRITES
        if address.parsed_type.is_volatile:
            self._check_atomic(
                build, address, access, stored or operation.result, flags, observes=is_load
            )
        elif operation.has_attribute(names.COPIES_BACK):
            self._check_value(build, address, access, flags | lib.ACCESS_COPIES_BACK, stored)
        else:
            self._check_value(build, address, access, flags, stored)

    def _check_update(self, atomic: Operation) -> None:
        address, value = get_operand(atomic, "address"), get_operand(atomic, "value")
        build = FirBuilder.create_above(self.module, atomic)
        self._check_subscripts(build, atomic, address)
        uses = lib.ACCESS_USES_REAL if value.parsed_type.kind == "real" else lib.ACCESS_USES_INTEGER
        kind = fortran.get_atomic_operation(atomic)
        flags = lib.ACCESS_WRITES if kind == "xchg" else lib.ACCESS_WRITES | uses
        if kind in ("add", "sub", "fadd", "fsub"):
            flags |= lib.ACCESS_ADDS
        self._check_atomic(
            build,
            address,
            self._get_access_index(build, atomic, address),
            value,
            flags,
            observes=bool(atomic.result.users),
        )

    def _check_copy(self, copy: Operation) -> None:
        destination, source, *size = copy.operands
        if copy.name == "fir.copy":
            destination, source = get_operand(copy, "destination"), get_operand(copy, "source")
        build = FirBuilder.create_above(self.module, copy)
        nbytes = (
            build.convert(size[0], "i64")
            if size
            else build.constant(source.parsed_type.target.nbytes or 0, "i64")
        )
        for address, written in ((source, None), (destination, source)):
            self._check_subscripts(build, copy, address)
            if not _is_private(address):
                access = self._get_access_index(build, copy, address)
                flags = lib.ACCESS_COPIES_BACK if copy.has_attribute(names.COPIES_BACK) else 0
                self._check_range(build, address, nbytes, access, written, flags)

    def _redirect_calls(self) -> None:
        for call in self._function.walk_operations("fir.call"):
            if call.callee.startswith(names.DEVICE_VERSION_PREFIX):
                checked = names.get_checked_version(call.callee)
                if checked not in self.module.symbols:
                    self.module.add_operation(_clone_as(self.module.symbols[call.callee], checked))
                call.set_attribute("callee", syntax.format_symbol_reference(checked))
            elif call.callee == names.NEXT_ITERATION:
                FirBuilder.create_above(self.module, call).call(NEXT_EPOCH)
            elif call.callee == STATIC_SHARED:
                build = FirBuilder.create_below(self.module, call)
                build.call(
                    "cufrt_check_shared", [build.convert(call.result, "i64"), call.operands[1]]
                )

    def _instrument(self, function: Operation) -> None:
        self._function = function
        self._redirect_calls()
        accesses = function.walk_operations(
            "fir.load", "fir.store", "fir.copy", *fortran.ATOMICS, *fortran.BYTE_COPIES
        )
        self._locals_to_check = {
            op
            for op in accesses
            if op.name == "fir.load"
            and _is_private(op.operands[0])
            and uninitialized_values.needs_local_check(op)
        }
        uninitialized_values.poison_locals(self.module, function)
        start = FirBuilder.create_at_start(self.module, function)
        self._first = start.load(start.address_of(self.first_access, types.format_ref("i32")))
        for section in filter(
            subscripts.is_section, function.walk_operations(*subscripts.SELECTORS)
        ):
            build = FirBuilder.create_above(self.module, section)
            check_subscripts(
                build,
                section,
                self._get_access_index(build, section, fortran.get_view_base(section)),
            )
        for operation in accesses:
            if operation.name in fortran.ATOMICS:
                self._check_update(operation)
            elif operation.name in ("fir.load", "fir.store"):
                self._check_load_or_store(operation)
            else:
                self._check_copy(operation)

    def add_versions(self, code: DeviceCode) -> None:
        define_as_zero(self.module, add_global(self.module, self.first_access, "i32"))
        clones = [
            (
                procedure,
                self.module.add_operation(_clone_as(body, names.get_checked_version(body.symbol))),
            )
            for procedure, body in list(code.walk_bodies())
        ]
        for procedure, function in clones:
            is_kernel = procedure in code.kernels
            self._has_barriers = (
                not is_kernel or get_execution_mode(code, procedure, True) == lib.RUN_BY_THREAD
            )
            self._instrument(function)


def _clone_as(function: Operation, symbol: str) -> Operation:
    copy = function.clone_isolated()
    copy.set_attribute("sym_name", syntax.quote_string(symbol))
    return copy
