"""The seeded random generator from which all of the oracle's choices are drawn."""

import random
from collections.abc import Mapping
from typing import TypeVar

Option = TypeVar("Option")


class RandomGenerator(random.Random):
    def draw_boolean(self, probability: float) -> bool:
        return self.random() < probability

    def choose_weighted(self, weights: Mapping[Option, float]) -> Option:
        return self.choices(list(weights), list(weights.values()))[0]

    def draw_range(self, min_length: int, max_length: int) -> range:
        """Returns a range of random length, from `min_length` to `max_length` inclusive."""
        return range(self.randint(min_length, max_length))
