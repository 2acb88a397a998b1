"""The package's exceptions."""


class Error(Exception):
    """The base of the exceptions that mxlstm defines."""


class CompileError(Error, RuntimeError):
    """The compiler refused a model or an option. The message is its own."""


class OpenInputs(CompileError):
    """The model might compile with the shapes or values of its inputs fixed."""


class InvalidArgument(Error, ValueError):
    """A wrong name, type, shape or file was passed."""


class ModelError(Error, RuntimeError):
    """A check inside the model failed, or this processor cannot run it."""


class Stopped(Error, RuntimeError):
    """A stream was used after its runtime had stopped, or after it was closed."""
