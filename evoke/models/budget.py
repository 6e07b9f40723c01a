"""Hard caps on calls, tokens and money."""

from math import inf

from evoke.state.scores import Usage
from evoke.state.settings import Settings


class OutOfBudget(Exception):
    pass


class Budget:
    def __init__(self, settings: Settings, spent: Usage) -> None:
        self.spent = spent
        self.held = Usage()
        """Kept back for the verdict."""
        self._caps = (settings.max_calls, settings.max_tokens, settings.max_cost)
        self._reserved = [0.0, 0.0, 0.0]

    @staticmethod
    def _amounts(usage: Usage) -> tuple[float, float, float]:
        return usage.calls, usage.tokens, usage.cost or 0.0

    @property
    def calls_left(self) -> float:
        return self.affords(Usage(calls=1))

    def affords(self, each: Usage) -> float:
        """How many times over, under the tightest cap."""
        amounts = zip(self._caps, *map(self._amounts, (self.spent, self.held, each)), strict=True)
        return min([inf, *((cap - spent - held) / amount for cap, spent, held, amount in amounts if cap and amount)])

    def fits(self, most: Usage) -> bool:
        """Whether a call stays within the caps even if it and all those in flight take their most."""
        if not most.calls:
            return True
        amounts = zip(*map(self._amounts, (self.spent, most, self.held)), self._reserved, strict=True)
        return all(cap is None or sum(parts) <= cap for parts, cap in zip(amounts, self._caps, strict=True))

    def reserve(self, most: Usage, sign: int = 1) -> None:
        amounts = zip(self._reserved, self._amounts(most), strict=True)
        self._reserved = [round(reserved + sign * amount, 12) for reserved, amount in amounts]

    def release(self, most: Usage) -> None:
        self.reserve(most, sign=-1)
