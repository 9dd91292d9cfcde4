TOO_COSTLY = "it could take too long on values of this size"
OVER_BUDGET = "the expressions of this request have used up their time"


class ExpressionError(Exception):
    """An expression does not compile, or gave no answer. Its text never holds a value."""

    def __init__(self, message: str, column: int | None = None) -> None:
        super().__init__(message)
        self.column = column  # from 1, in characters from the start of the expression


class OutOfTime(ExpressionError):
    """It was not run, since the other expressions of its request had used up their time."""
