"""The errors that taxokg raises on purpose. The command line prints each as one message."""


class InputError(ValueError):
    """A file, a name or a setting cannot be used. The message says which, and what to do."""


class NotFiniteError(ArithmeticError):
    """A model gave NaN or infinity where a number was needed."""
