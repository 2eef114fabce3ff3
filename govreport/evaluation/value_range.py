"""A minimum and a maximum that merge across batches."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ValueRange:
    minimum: float
    maximum: float

    def __add__(self, other: ValueRange) -> ValueRange:
        return ValueRange(min(self.minimum, other.minimum), max(self.maximum, other.maximum))
