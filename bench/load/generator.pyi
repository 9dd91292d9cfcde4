from collections.abc import Iterable

from bench.load.link import Link
from bench.load.script import Mix, Result, Script

class Generator:
    def __init__(
        self,
        script: Script,
        links: Iterable[Link],
        depth: int = 1,
        batch: int = 1,
        patience: float = 30,
        sticky: bool = False,
    ) -> None: ...
    def close(self) -> None: ...
    def run(self, seconds: float, mix: Mix, rate: float | None = None) -> Result: ...
    def delete_conversations(self) -> None: ...
