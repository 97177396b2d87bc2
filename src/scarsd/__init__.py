"""scarsd turns a ticket into a git branch that comes with proof.

The Python API is what `__all__` names, and every module is internal.
"""

__version__ = "0.1.0"
__all__ = ["Error", "Summary", "Verification", "__version__", "check", "run", "status", "verify"]

# Every command and every worker imports this file, so it imports nothing until a name is used, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from scarsd.library import Error, Summary, Verification, check, run, status, verify
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'scarsd' has no attribute {name!r}")
        from scarsd import library

        return getattr(library, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
