"""A workaround for function results with CUDA components, which flang treats as host memory.

In the input HLFIR, a function returns a load of `cuf.alloc` storage. In the output, it returns a
copy on the stack.
"""

from cufrt.compiler.flang import fortran
from cufrt.compiler.flang.builder import FirBuilder
from cufrt.compiler.flang.operands import get_operand
from cufrt.compiler.ir.module import Module


def copy_results_out(module: Module) -> None:
    """Copies each result to the stack. flang lets a result share the caller's storage, and then
    frees that as managed memory."""
    for function in module.list_functions():
        for end in (
            function.walk_operations("func.return") if function.may_contain('"cuf.alloc"') else ()
        ):
            load = end.operands[0].match_producer("fir.load") if end.operands else None
            if load and fortran.strip_aliases(get_operand(load, "address")).match_producer(
                "cuf.alloc"
            ):
                stack_copy = FirBuilder.create_at_start(module, function).alloca(load.result.type)
                FirBuilder.create_below(module, load).store(load.result, stack_copy)
                end.set_operand(0, FirBuilder.create_above(module, end).load(stack_copy))
