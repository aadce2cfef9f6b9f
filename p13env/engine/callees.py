"""Compiling the functions that only compiled code calls, at a fraction of numba's usual cost.

numba links a copy of every callee into its caller, optimises the whole, and turns it into machine
code. It does so for each function, so code that lies six calls deep is optimised six times, and
five of the results are never run. Here a callee stops at LLVM's intermediate form, and is optimised
only as a part of the entry that reaches it.

This uses numba's private names, and `pyproject.toml` caps its version for them.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class CalleeCompiler(Compiler):
    """numba's compiler, for a function that gets no machine code of its own."""

    def compile_extra(self, function: Any) -> Any:
        """Compile a function into a library that can only be linked into others."""
        codegen = self.state.targetctx.codegen()
        self.state.library = _LinkOnlyLibrary(codegen, function.__qualname__)
        return super().compile_extra(function)


class _NoMachineCode:
    """Stands in for numba's code generator, where that would write into a function's memory."""

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing. The environment holds Python objects, and a callee uses none."""


class _LinkOnlyLibrary(JITCodeLibrary):
    """A function and its callees in LLVM's intermediate form, for their callers to copy."""

    codegen = _NoMachineCode()

    def _optimize_functions(self, module: Any) -> None:
        """Only tell the new module how this machine lays out its data."""
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Leave that to the entry."""

    def _finalize_final_module(self) -> None:
        """Mark the library as complete, without generating machine code."""
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """Return the null pointer, as numba does for any function that Python cannot call."""
        self._ensure_finalized()
        return 0
