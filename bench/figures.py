"""What a benchmark yields: measured values, each beside its target."""
from collections.abc import Iterator
from typing import NamedTuple

MB = 1e6


class Figure(NamedTuple):
    name: str
    value: float
    unit: str
    target: float
    at_least: bool = False

    def is_met(self) -> bool:
        return self.value >= self.target if self.at_least else self.value <= self.target

    def __str__(self) -> str:
        bound = "at least" if self.at_least else "at most"
        verdict = "ok" if self.is_met() else "MISSED"
        return f"{verdict:6}  {self.name}: {round(self.value, 2):g}{self.unit} (target: {bound} {self.target:g})"


Figures = Iterator[Figure]


def detail(text: str) -> None:
    """Shows a measurement that has no target of its own."""
    print(f"{'':6}  {text}", flush=True)
