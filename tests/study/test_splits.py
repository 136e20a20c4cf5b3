from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cirl import CirlError
from cirl.study.splits import make_splits, random_splits


def with_columns(recordings, **columns):
    return replace(recordings, about=recordings.about.assign(**columns))


def straddlers(values, split):
    return set(np.asarray(values)[split.train]) & set(np.asarray(values)[split.test])


def nearest(split):
    return np.abs(split.train[:, None] - split.test).min()


@given(st.integers(0, 999), st.integers(2, 12), st.integers(2, 6), st.sampled_from(["folds", "leave-one-group-out"]))
def test_groups_logs_and_twins_stay_on_one_side(make, seed, groups, folds, scheme):
    rng = np.random.default_rng(seed)
    log = rng.integers(40, size=90)
    made = with_columns(make(n=90, classes=3), source=log, group=log % groups, duplicate=rng.integers(300, size=90))
    splits = make_splits(made, scheme, folds=folds, seed=seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(90))
    for split in splits:
        assert not any(straddlers(made.about[column], split) for column in ("group", "source", "duplicate"))
    assert not any(straddlers(made.about["duplicate"], split) for split in random_splits(made, seed=seed))


@given(st.integers(0, 999), st.integers(2, 20), st.integers(3, 9))
def test_folds_are_stratified(make, seed, classes, each):
    made = make(n=classes * each, classes=classes)
    counts = pd.DataFrame([pd.Series(made.y[split.test]).value_counts() for split in make_splits(made, seed=seed)])
    assert len(counts) == min(5, each)
    assert (counts.max() - counts.fillna(0).min()).max() <= 1


def test_repeats_differ_even_with_unequal_groups(make):
    made = with_columns(make(), group=np.random.default_rng(0).integers(15, size=120))
    splits = make_splits(made, repeats=3)
    assert len({frozenset(tuple(split.test) for split in splits[at : at + 5]) for at in (0, 5, 10)}) == 3


def test_one_log_is_cut_into_blocks_with_a_gap(make):
    for split in make_splits(with_columns(make(n=200), source="log")):
        assert np.ptp(split.test) == len(split.test) - 1 == 39
        assert nearest(split) == 3


def test_a_log_with_its_classes_in_runs_is_cut_within_each(make):
    made = with_columns(make(n=200), source="log", label=np.repeat(list("abcd"), 50))
    for split in make_splits(made):
        assert set(made.y[split.test]) == set(made.y[split.train]) == set("abcd")
        assert nearest(split) > 1


def test_only_a_log_that_holds_a_whole_class_is_cut(make):
    made = with_columns(make(), source=np.repeat(list("pqrstu"), 20), label=np.repeat(list("aaabbc"), 20))
    assert set().union(*(straddlers(made.about["source"], split) for split in make_splits(made))) == {"u"}


def test_days_of_one_log_stay_whole_with_a_gap(make):
    made = with_columns(make(groups=6), source="log")
    for split in make_splits(made):
        assert not straddlers(made.groups, split)
        assert nearest(split) > 1


@pytest.mark.parametrize("columns", [{}, {"source": "log"}, {"group": np.arange(120) // 10}])
def test_forward_trains_on_the_past_alone(columns, make):
    made = replace(with_columns(make(), **columns), dated=True).take(np.random.default_rng(0).permutation(120))
    splits, start = make_splits(made, "forward"), made.about["start"].to_numpy()
    assert [len(split.test) for split in splits] == [20] * 5
    assert all(start[split.train].max() < start[split.test].min() for split in splits)


@pytest.mark.parametrize(
    ("settings", "mend"),
    [
        ({"scheme": "forward"}, "--time"),
        ({"scheme": "leave-one-group-out"}, "--group"),
        ({"folds": 1}, "at least 2"),
        ({"repeats": 1000}, "limit"),
    ],
)
def test_an_impossible_split_names_the_mend(settings, mend, make):
    with pytest.raises(CirlError, match=mend):
        make_splits(make(), **settings)


@given(st.integers(0, 999), st.booleans())
def test_two_groupings_both_stay_whole_whether_nested_or_crossed(make, seed, nested):
    rng = np.random.default_rng(seed)
    subject = rng.integers(20, size=120)
    day = subject // 3 if nested else rng.integers(6, size=120)
    made = replace(with_columns(make(), group=subject, subject=subject, day=day), reading={"group": ["subject", "day"]})
    splits = make_splits(made, seed=seed)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(120))
    assert not any(straddlers(column, split) for column in (subject, day) for split in splits)


def test_a_run_of_one_label_stays_whole_where_the_label_recurs(make):
    run = np.arange(120) // 20
    made = with_columns(make(), source="log", label=run % 3)
    assert not any(straddlers(run, split) for split in make_splits(made))
