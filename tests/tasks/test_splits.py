from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evoke.state.data import Row
from evoke.state.errors import InputError
from evoke.tasks.splits import cluster_ids, split


def make(triples):
    return [
        Row(id=at, inputs={"text": text}, text=text, answers=(label,), group=group)
        for at, (text, label, group) in enumerate(triples, 1)
    ]


def labelled(**sizes):
    return make((f"{label} {n}", label, None) for label, size in sizes.items() for n in range(size))


def sides(rows, seed=0, **options):
    return split(rows, test_fraction=0.4, seed=seed, **options)[0]


def texts(rows):
    return [row.text for row in rows]


@pytest.mark.parametrize("labels", [1, 3, 77, 500])
def test_500_rows_give_300_and_200(labels):
    both = sides(make((str(n), str(n % labels), None) for n in range(500)))
    assert (len(both.train), len(both.test)) == (300, 200)


def test_the_split_depends_on_the_seed_and_content_alone():
    rows = labelled(a=6, b=6)
    assert texts(sides(rows).test) == ["a 5", "b 4", "a 2", "b 2", "a 1"]
    assert sides(rows[::-1]) == sides(rows)
    assert set(texts(sides(rows, seed=1).test)) != set(texts(sides(rows).test))


@pytest.mark.parametrize("seed", range(5))
def test_every_prefix_of_a_sorted_file_is_in_proportion(seed):
    sizes = {"a": 300, "b": 150, "c": 45, "rare": 5}
    both = sides(labelled(**sizes), seed)
    for side in (both.train, both.test):
        for length in range(1, len(side) + 1):
            seen = Counter(row.answers[0] for row in side[:length])
            assert all(abs(seen[label] - length * size / 500) < 2 for label, size in sizes.items())
    assert sum(row.answers == ("rare",) for row in both.test) == 2


def test_groups_are_stratified_and_spread():
    both = sides(make((str(n), "ab"[n // 300], str(n // 10)) for n in range(600)))
    assert Counter(row.answers[0] for row in both.test) == {"a": 120, "b": 120}
    assert max(Counter(row.group for row in both.test[:24]).values()) <= 2


def test_clusters_follow_chains():
    ids = cluster_ids(make([("A  b", "x", "g"), ("c", "x", "h"), ("a B", "x", "h"), ("g", "x", None)]))
    assert ids[0] == ids[1] == ids[2] != ids[3]


ROW = st.tuples(st.text("aAbcdef ", max_size=3), st.sampled_from("xyz"), st.none() | st.sampled_from("ghijklmn"))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(ROW, max_size=40), st.integers())
def test_no_row_is_lost_and_nothing_straddles(triples, seed):
    rows = make([*triples, *((f"lone {n}", "x", None) for n in range(30))])
    both = sides(rows, seed)
    assert sorted(both.train + both.test, key=lambda row: row.id) == rows
    for tie in (lambda row: tuple(row.text.lower().split()), lambda row: row.group):
        assert set(map(tie, both.train)) & set(map(tie, both.test)) <= {None}


def test_own_test_rows_push_their_twins_out_of_training():
    test = make([("A 0", "a", None), ("new", "a", "g"), ("newer", "a", None)])
    rows = make((f"a {n}", "a", "g" if n == 4 else None) for n in range(10))
    both, notes = split(rows, test_fraction=0.4, seed=0, test=test)
    assert sorted(row.id for row in both.train) == [2, 3, 4, 6, 7, 8, 9, 10]
    assert sorted(texts(both.test)) == sorted(texts(test))
    assert "rows 1, 5" in notes[0]


def test_a_lopsided_split_is_noted():
    _, notes = split(make((str(n), "a", "g" if n < 90 else None) for n in range(100)), test_fraction=0.4, seed=0)
    assert "10%" in notes[0]


@pytest.mark.parametrize(
    ("rows", "test", "message"),
    [
        (labelled(a=9), None, "at least 10"),
        (make((str(n), "a", "g") for n in range(20)), None, "finer --group"),
        (labelled(a=20), labelled(b=2), "2 to test on"),
    ],
)
def test_too_few_rows(rows, test, message):
    with pytest.raises(InputError, match=message):
        sides(rows, test=test)
