"""Imports the CEL library when it is first needed."""

from types import ModuleType

from toollatch.values.errors import ExpressionError


def load_library() -> ModuleType:
    """It is slow to import and missing on some systems, so only an expression loads it."""
    try:
        from toollatch.values import library
    except ImportError as error:
        raise ExpressionError(
            "expressions need the package cel-expr-python, which has builds for Linux with glibc "
            f"and for macOS: {error}"
        ) from None
    return library
