"""Random device functions and subroutines for kernels and kernel loops to call."""

from dataclasses import replace

from oracle.device.arguments import forward_array, pass_variable
from oracle.fortran.datatypes import INTEGER, NUMERIC, Type, Variable, generate_intrinsic_type
from oracle.fortran.expressions import generate_expression
from oracle.fortran.forms import mark_cuda_only
from oracle.fortran.scope import Scope, Signature
from oracle.fortran.statements import accumulate_sources, generate_statements
from oracle.fortran.units import Procedure, Scenario


def create_device_procedure(scenario: Scenario, stem: str) -> Procedure:
    attributes = scenario.rng.choose_weighted({"device": 5, "host, device": 1})
    return scenario.create_procedure(stem, mark_cuda_only(f"attributes({attributes}) "))


def add_device_procedures(scope: Scope) -> Scope:
    """Returns `scope`, randomly extended with device procedures for its variables' types."""
    if scope.rng.draw_boolean(0.35):
        scope = replace(scope, functions=(*scope.functions, _generate_function(scope)))
    if scope.writable and not scope.is_pure and scope.rng.draw_boolean(0.3):
        output_type = scope.rng.choice(scope.writable).type
        scope = replace(
            scope, subroutines=(*scope.subroutines, generate_device_subroutine(scope, output_type))
        )
    return scope


def _declare_inputs(caller: Scope, callee: Procedure) -> tuple[Scope, tuple[Type, ...]]:
    """Declares one or two input dummies in `callee`; returns its scope and their types."""
    rng, types = caller.rng, []
    inner = Scope(callee, is_pure=caller.is_pure)
    for _ in rng.draw_range(1, 2):
        types.append(rng.choice(caller.readable).type)
        passing = rng.choice([("value",), ("intent(in)",)] + ([] if caller.is_pure else [()]))
        dummy = callee.declare_dummy(
            Variable(callee.scenario.create_name("given"), types[-1], (), passing)
        )
        may_change = passing == ("value",) and not caller.is_pure
        inner = inner.with_writable(dummy) if may_change else inner.with_readable(dummy)
    return inner, tuple(types)


def _generate_function(caller: Scope) -> Signature:
    function = create_device_procedure(caller.procedure.scenario, "compute")
    if caller.is_pure:
        function.prefix += "pure "
    inner, inputs = _declare_inputs(caller, function)
    result = function.result = function.declare_local(
        "answer", generate_intrinsic_type(caller.rng, NUMERIC)
    )
    function.add_statements(f"{result} = {generate_expression(inner, result.type, 1)}")
    if caller.rng.draw_boolean(0.5):
        function.add_statements(*generate_statements(inner.with_writable(result), 1, depth=1))
    function.add_statements(*accumulate_sources(inner, result, list(inner.readable)))
    return Signature(function.name, result.type, inputs)


def generate_array_call(caller: Scope, array: Variable, output: Variable) -> str:
    """Returns a call of a new subroutine that accumulates `array` into the scalar `output`."""
    rng, scenario = caller.rng, caller.procedure.scenario
    subroutine = create_device_procedure(scenario, "visit")
    updated = pass_variable(subroutine, output)
    dummy = forward_array(subroutine, array)
    inner = Scope(subroutine).with_writable(updated)
    inner = inner.with_writable(dummy) if array in caller.writable else inner.with_readable(dummy)
    subroutine.add_statements(
        *generate_statements(inner, 2, depth=1), *accumulate_sources(inner, updated, [dummy])
    )
    if rng.draw_boolean(0.3):
        extra = Variable(scenario.create_name("maybe"), INTEGER, (), ("optional",))
        subroutine.declare_dummy(
            extra, generate_expression(caller, INTEGER, 1) if rng.draw_boolean(0.5) else None
        )
        subroutine.add_statements(
            f"if (present({extra})) {accumulate_sources(inner, updated, [extra])[0]}"
        )
    return subroutine.format_call()


def generate_device_subroutine(caller: Scope, output_type: Type) -> Signature:
    """Generates a device subroutine that updates its first argument, of `output_type`."""
    scenario = caller.procedure.scenario
    subroutine = create_device_procedure(scenario, "update")
    intent = caller.rng.choice([(), ("intent(inout)",)])
    updated = subroutine.declare_dummy(
        Variable(scenario.create_name("updated"), output_type, (), intent)
    )
    inner, inputs = _declare_inputs(caller, subroutine)
    subroutine.add_statements(*generate_statements(inner.with_writable(updated), 2, depth=1))
    if output_type.category in NUMERIC:
        subroutine.add_statements(*accumulate_sources(inner, updated, list(inner.readable)))
    return Signature(subroutine.name, output_type, inputs)
