"""Divides rows into training and held-out sides. Every choice is a hash of the seed and the rows' content."""

import hashlib
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence

from evoke.state.data import Row, Split
from evoke.state.errors import InputError
from evoke.tasks.data.text import fold, identity, row_list

MIN_ROWS = 10
MIN_SIDE = 3


def split(
    rows: list[Row], *, test_fraction: float, seed: int, test: list[Row] | None = None
) -> tuple[Split, list[str]]:
    """The two sides, and notes for the user."""
    if (total := len(rows) + len(test or ())) < MIN_ROWS:
        raise InputError(f"Too few rows: the data has {total}, and at least {MIN_ROWS} are needed. Add examples.")
    notes = []
    if test is None:
        pool = _Pool(rows, seed)
        held = pool.hold_out(test_fraction)
        sides = Split(train=pool.ordered(set(range(total)) - held), test=pool.ordered(held))
        fix = "Add rows or change test_fraction."
        if abs(len(held) - test_fraction * total) > max(1, total / 20):
            fix = "Rows with the same input or group stay together, so add distinct rows or use a finer --group."
            notes.append(f"Held out {len(held) / total:.0%} of the rows, to keep equal inputs and groups together.")
    else:
        taken = {tie for row in test for tie in _ties(row)}
        leaks = {at for at, row in enumerate(rows) if not taken.isdisjoint(_ties(row))}
        train = _Pool(rows, seed).ordered(set(range(len(rows))) - leaks)
        sides = Split(train=train, test=_Pool(test, seed).ordered(range(len(test))))
        fix = "Add rows, and keep the inputs and groups of --test out of the training data."
        if leaks:
            dropped = row_list([rows[at].id for at in sorted(leaks)])
            notes.append(f"Dropped {dropped} from training: the same input or group stands in the test rows.")
    if min(len(sides.train), len(sides.test)) < MIN_SIDE:
        sizes = f"{len(sides.train)} to train on and {len(sides.test)} to test on"
        raise InputError(f"Too few rows: {sizes}, and each side needs {MIN_SIDE}. {fix}")
    return sides, notes


def cluster_ids(rows: Sequence[Row]) -> list[int]:
    """The same number for rows tied by identical input or group, directly or through other rows."""
    parents = list(range(len(rows)))

    def root(at: int) -> int:
        while parents[at] != at:
            parents[at] = parents[parents[at]]
            at = parents[at]
        return at

    firsts: dict[Hashable, int] = {}
    for at, row in enumerate(rows):
        for tie in _ties(row):
            parents[root(at)] = root(firsts.setdefault(tie, at))
    return [root(at) for at in range(len(rows))]


def _ties(row: Row) -> list[Hashable]:
    return [identity(row.text), *([fold(row.group)] if row.group else [])]


class _Pool:
    """Shuffled rows, known by their places. An answer that never repeats is a label of one row, which is harmless."""

    def __init__(self, rows: list[Row], seed: int) -> None:
        self.rows, self.seed = rows, seed
        self.labels = [identity(row.answers[0] if row.answers else "") for row in rows]
        self.names = [identity(row.text) + label for row, label in zip(rows, self.labels, strict=True)]
        # A cluster goes by its least name, whatever the order of the file.
        numbers = cluster_ids(rows)
        least: dict[int, bytes] = {}
        for number, name in zip(numbers, self.names, strict=True):
            least[number] = min(name, least.get(number, name))
        self.clusters = [least[number] for number in numbers]
        self.shuffled = sorted(range(len(rows)), key=lambda at: self._chance("row", self.names[at]))

    def hold_out(self, fraction: float) -> set[int]:
        sizes = Counter(self.clusters)
        held = self._hold_clusters([at for at in self.shuffled if sizes[self.clusters[at]] > 1], fraction)
        # Lone rows then bring each label, and the total, up to its share.
        lone = [at for at in self.shuffled if sizes[self.clusters[at]] == 1]
        queue = self._spread([*held, *lone], self.labels, "hold", Counter(self.labels))
        room = max(0, round(fraction * len(self.rows)) - len(held))
        return held | set([at for at in queue if at not in held][:room])

    def _hold_clusters(self, places: list[int], fraction: float) -> set[int]:
        """Holds a cluster out when that brings its labels, and the total, nearer to their shares."""
        members = defaultdict(list)
        for at in places:
            members[self.clusters[at]].append(at)
        held: set[int] = set()
        owed: defaultdict[bytes, float] = defaultdict(float)
        # Large clusters go first, while there are small ones left to make up for them.
        for name in sorted(members, key=lambda n: (len(members[n]) * 10 < len(self.rows), self._chance("cluster", n))):
            counts = Counter(self.labels[at] for at in members[name]) + Counter({b"total": len(members[name])})
            for label, count in counts.items():
                owed[label] += fraction * count
            if math.fsum(count * (owed[label] - count / 2) for label, count in counts.items()) > 0:
                held.update(members[name])
                for label, count in counts.items():
                    owed[label] -= count
        return held

    def ordered(self, places: Collection[int]) -> list[Row]:
        """The rows, with each cluster and then each label spread evenly from start to end."""
        order = [at for at in self.shuffled if at in places]
        for salt, kinds in (("mix clusters", self.clusters), ("mix labels", self.labels)):
            order = self._spread(order, kinds, salt, Counter(kinds[at] for at in order))
        return [self.rows[at] for at in order]

    def _spread(self, order: list[int], kinds: list[bytes], salt: str, sizes: Counter[bytes]) -> list[int]:
        """Interleaves the kinds in proportion to their sizes, keeping the order within each."""
        steps = {kind: self._chance(salt, kind) for kind in sizes}
        positions = {}
        for at in order:
            positions[at] = steps[kinds[at]] / sizes[kinds[at]]
            steps[kinds[at]] += 1
        return sorted(order, key=positions.__getitem__)

    def _chance(self, salt: str, name: bytes) -> float:
        """A number from 0 to 1 that no Python version or process changes."""
        return int.from_bytes(hashlib.sha256(f"{self.seed} {salt} ".encode() + name).digest()[:6]) / 2**48
