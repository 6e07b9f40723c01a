"""How much data is read before it is refused."""

from evoke.state.errors import InputError

MAX_BYTES = 256_000_000
MAX_ROWS = 500_000
MAX_LINES = 2_000_000  # above a spreadsheet's height, since exports can end in a million blank rows
MAX_CELLS = 20_000_000
MAX_FIELD = 1_000_000


def check(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise InputError(f"The data is over the limit of {limit:,} {unit}. Keep a sample, and only the columns in use.")
