from collections.abc import Sequence

from toollatch.values.terms import Keys

class Comparison:
    def __init__(self, op: str, left: Sequence[Keys] = (), right: Sequence[Keys] = ()) -> None: ...
    def __call__(self, left: object, right: object) -> object: ...
