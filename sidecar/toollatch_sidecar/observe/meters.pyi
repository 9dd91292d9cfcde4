from collections import Counter

class Meters:
    broken_rules: Counter[tuple[str, str]]
    warnings: Counter[str]
    def verdicts(self) -> dict[tuple[str, str, str, bool], int]: ...
    def latencies(self) -> dict[str, tuple[list[tuple[float, int]], float]]: ...
