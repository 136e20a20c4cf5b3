"""Each check fires on data rigged to have its fault. test_false_alarms.py is the other half."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cirl.study.checks import CHECKS
from cirl.study.results.verdict import verdict, weighed

WET = {"wet_sensor": 3, "signal": 1, "tie": 1.5}
RIGGED = [
    ("no-signal", {"signal": 0}),
    ("confounder-predicts-label", {"tie": 1.5}),
    ("confounder-predicts-label", {"tie": 1.5, "groups": 3}),
    ("baseline-predicts-label", {"leaky_ambient": 1}),
    ("label-tied-to-group", {"groups": 6, "pure": True}),
    ("random-split-inflates", {"groups": 3, "signal": 0, "by_session": 3, "sensors": 20}),
    ("confounder-in-latent", {"wet_sensor": 3}),
    ("confounder-in-latent", {"wet_sensor": 3, "groups": 3}),
    ("prediction-follows-confounder", WET),
    ("prediction-follows-confounder", WET | {"groups": 4}),
    ("prediction-follows-confounder", WET | {"groups": 6, "logs": True, "n": 360}),
    ("fails-under-shift", WET),
    ("fails-under-shift", WET | {"tie": 0, "groups": 4, "n": 240}),
]


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(("code", "fault"), RIGGED)
def test_a_fault_is_found(code, fault, regression, make, stand_in, check):
    found = check(make(regression=regression, **fault), stand_in(regression, invariant=False), [code])[code]
    assert found["status"] == "raised", found["message"]
    assert found["next_step"]


def test_a_model_that_ignores_a_tied_confounder_is_cleared(make, stand_in, check):
    checks = check(make(groups=10, wet_sensor=3, tie=1.5), stand_in(), CHECKS)
    assert [code for code in checks if checks[code]["status"] == "raised"] == ["confounder-predicts-label"]
    assert verdict(weighed(list(checks.values())))["level"] == "caution"


def test_no_model_is_cleared_where_the_label_fixes_the_confounder(make, stand_in, check):
    checks = check(make(groups=10, tie=20), stand_in(), CHECKS)
    for code in ("confounder-in-latent", "prediction-follows-confounder", "fails-under-shift"):
        assert checks[code]["status"] == "not run"
        assert "cannot be separated" in checks[code]["message"]
    assert verdict(weighed(list(checks.values())))["level"] == "unsound"


@pytest.mark.parametrize("spoilt", [np.nan, 70.0])
def test_a_confounder_that_is_missing_or_stuck_for_one_class_gives_it_away(spoilt, make, stand_in, check):
    made = make()
    humidity = [np.full(10, spoilt) if row % 2 else trace for row, trace in enumerate(made.confounders["humidity"])]
    made = replace(made, confounders=pd.DataFrame({"humidity": humidity}))
    assert check(made, stand_in(), ["confounder-predicts-label"])["confounder-predicts-label"]["status"] == "raised"


def test_a_category_that_is_the_grouping_is_still_examined(make, stand_in, check):
    made = make(groups=10, pure=True, by_session=2)
    made = replace(made, confounders=pd.DataFrame({"day": made.groups}))
    checks = check(made, stand_in(), ["confounder-predicts-label", "prediction-follows-confounder"])
    assert {found["status"] for found in checks.values()} == {"raised"}


@pytest.mark.parametrize("regression", [False, True])
@pytest.mark.parametrize(("offset", "status"), [(0, "passed"), (3, "raised")])
def test_a_categorical_confounder(offset, status, regression, make, stand_in, check):
    made = make(signal=1.5, regression=regression)
    device = np.random.default_rng(0).integers(3, size=len(made))
    X = [x + offset * at * (np.arange(10) >= 4) * np.arange(5)[:, None] for x, at in zip(made.X, device, strict=True)]
    made = replace(made, X=X, confounders=pd.DataFrame({"device": [f"nose {at}" for at in device]}))
    checks = check(made, stand_in(regression), ["confounder-in-latent", "fails-under-shift"])
    assert [found["status"] for found in checks.values()] == [status, "not run"]


def test_dates_reveal_a_tie_that_no_group_was_named_for(make, stand_in, check):
    made = make()
    about = made.about.assign(start=made.about["start"] + 86_400 * (made.y == "class 1"))
    found = check(replace(made, about=about, dated=True), stand_in(), ["label-tied-to-group"])["label-tied-to-group"]
    assert found["status"] == "raised"
    assert "single day" in found["message"]


def test_a_check_that_cannot_run_says_why_and_the_verdict_is_not_sound(make, stand_in, check):
    made = make()
    checks = check(replace(made, baseline=None, confounders=made.confounders[[]]), stand_in(), CHECKS)
    assert checks.pop("no-signal")["status"] == "passed"
    assert all(found["status"] == "not run" and " --" in found["message"] for found in checks.values())
    assert verdict(weighed(list(checks.values())))["level"] == "caution"


def test_classes_that_no_fold_can_learn_do_not_clear_the_controls(make, stand_in, check):
    made = make(groups=4, classes=4, pure=True, leaky_ambient=2)
    checks = check(made, stand_in(), ["baseline-predicts-label", "fails-under-shift"])
    assert [found["status"] for found in checks.values()] == ["raised", "not run"]


@pytest.mark.parametrize(("signal", "drift", "allows"), [(4, 0, "caution"), (0, 8, "unsound")])
def test_the_same_order_in_every_log_is_forgiven_only_for_an_abrupt_change(
    signal, drift, allows, make, stand_in, check
):
    made = make(groups=6, logs=True, signal=signal)
    X = [x + drift * (row % 20) / 20 * (np.arange(10) >= 4) for row, x in enumerate(made.X)]
    found = check(replace(made, X=X), stand_in(), ["label-tied-to-time"])["label-tied-to-time"]
    assert (found["status"], found["allows"]) == ("raised", allows)


def test_a_large_fall_under_a_shift_is_never_shown_as_passed(make, stand_in, check):
    found = [
        check(make(seed, n=60, signal=1), stand_in(), ["fails-under-shift"])["fails-under-shift"] for seed in range(12)
    ]
    large = [one for one in found if max(shift["model"]["fall"] for shift in one["figures"]["shifts"].values()) >= 0.1]
    assert any(one["figures"]["p"] > 0.05 for one in large)
    assert "passed" not in {one["status"] for one in large}


def test_replicates_of_samples_that_no_option_names_are_found(make, stand_in, check):
    made = make(groups=12, pure=True, signal=0, by_session=3, sensors=12)
    made = replace(made, about=made.about.rename(columns={"group": "flask"}))
    found = check(made, stand_in(), ["covariate-predicts-label"])["covariate-predicts-label"]
    assert (found["allows"], found["next_step"]) == ("unsound", "Add --group flask.")


@pytest.mark.parametrize(("labels", "status"), [(("ill", "well"), "raised"), (("smoker", "never"), "not run")])
def test_a_habit_that_fixes_the_label_restates_it_only_in_a_study_of_the_habit(labels, status, make, stand_in, check):
    made = make()
    first = made.y == "class 0"
    made = replace(made, about=made.about.assign(label=np.where(first, *labels), smoking=np.where(first, "yes", "no")))
    assert check(made, stand_in(), ["covariate-predicts-label"])["covariate-predicts-label"]["status"] == status


@pytest.mark.parametrize(("signal", "drift", "allows"), [(4, 0, "caution"), (0, 12, "unsound")])
def test_drift_is_found_where_the_label_changes_at_another_time_in_each_log(
    signal, drift, allows, make, stand_in, check
):
    made, place = make(groups=6, logs=True, signal=0), np.arange(120) % 20
    late = place >= np.repeat([7, 12, 9, 13, 8, 11], 20)
    rise = drift * place / 20 + signal * late
    X = [x + size * (np.arange(10) >= 4) for x, size in zip(made.X, rise, strict=True)]
    made = replace(made, X=X, about=made.about.assign(label=np.where(late, "late", "early")))
    assert check(made, stand_in(), ["label-tied-to-time"])["label-tied-to-time"]["allows"] == allows


@pytest.mark.parametrize(
    ("name", "values", "allows"),
    [
        ("bag", ("tedlar", "mylar"), "caution"),
        ("icd10", ("J45", "Z00"), "sound"),
        ("is_ill", ("yes", "no"), "sound"),
        ("notes", ("ill today", "fine"), "sound"),
    ],
)
def test_a_column_that_fixes_the_label_is_not_taken_for_a_restatement_without_a_sign(
    name, values, allows, make, stand_in, check
):
    made = make()
    first = made.y == "class 0"
    about = made.about.assign(label=np.where(first, "ill", "well"), **{name: np.where(first, *values)})
    for reading, expected in (({}, allows), ({"ignore": [name]}, "sound")):
        found = check(replace(made, about=about, reading=reading), stand_in(), ["covariate-predicts-label"])
        assert found["covariate-predicts-label"]["allows"] == expected
        assert (name in verdict(list(found.values()))["text"]) == (expected == "caution")


def test_people_with_one_recording_each_need_no_group(make, stand_in, check):
    made = make()
    made = replace(made, about=made.about.assign(patient=np.arange(120)))
    found = check(made, stand_in(), ["label-tied-to-group", "random-split-inflates"])
    assert {one["allows"] for one in found.values()} == {"sound"}


def test_humidity_in_the_code_or_in_a_made_tie_is_reported_but_leaves_the_verdict_alone(make, stand_in, check):
    made = make(n=480, signal=1, wet_sensor=3)
    found = check(made, stand_in(invariant=False), ["confounder-in-latent", "fails-under-shift"])
    assert [(one["status"], one["allows"]) for one in found.values()] == [("raised", "sound")] * 2
    tied = check(make(**WET), stand_in(invariant=False), ["fails-under-shift"])["fails-under-shift"]
    assert (tied["status"], tied["allows"]) == ("raised", "caution")


@pytest.mark.parametrize(
    ("name", "spelling", "allows"),
    [
        ("collected", "%Y-%m-%d %H:%M", "unsound"),
        ("taken on", "%d/%m/%Y", "unsound"),
        ("run_no", None, "unsound"),
        ("date of birth", "%Y-%m-%d", "sound"),
        ("id", None, "sound"),
    ],
)
def test_the_order_of_recording_is_read_from_the_manifest(name, spelling, allows, make, stand_in, check):
    made = make(signal=0)

    def judged(place):
        dates = pd.Timestamp(2025, 3, 1) + pd.to_timedelta(place * 25, "h")
        about = made.about.assign(
            start=0.0, **{name: dates.strftime(spelling) if spelling else (40_000 + place).astype(str)}
        )
        return check(replace(made, about=about), stand_in(), ["label-tied-to-time"])["label-tied-to-time"]["allows"]

    assert judged(np.argsort(np.argsort(made.y, kind="stable"))) == allows
    assert judged(np.random.default_rng(0).permutation(120)) == "sound"


@pytest.mark.parametrize("regression", [False, True])
def test_replicates_of_numbered_samples_are_found(regression, make, stand_in, check):
    made, jar = make(groups=12, pure=True, signal=0, by_session=3, sensors=12), np.arange(120) // 10
    about = made.about.drop(columns="group").assign(jar=jar)
    about = about.assign(label=np.random.default_rng(0).normal(size=12)[jar]) if regression else about
    found = check(replace(made, about=about), stand_in(regression), ["covariate-predicts-label"])
    assert found["covariate-predicts-label"]["allows"] == "unsound"


@pytest.mark.parametrize(("name", "allows"), [("gcms_ppm", "caution"), ("pump speed", "unsound")])
def test_a_second_measurement_of_a_quantity_does_not_condemn_it(name, allows, make, stand_in, check):
    made = make(regression=True)
    about = made.about.assign(**{name: made.y + np.random.default_rng(0).normal(0, 0.25, 120)})
    found = check(replace(made, about=about), stand_in(True), ["covariate-predicts-label"])
    assert found["covariate-predicts-label"]["allows"] == allows


@pytest.mark.parametrize(
    ("name", "values", "allows"), [("where", ("site 1", "site 2"), "unsound"), ("tumour site", ("lung", None), "sound")]
)
def test_a_site_is_known_by_its_values_and_is_no_part_of_the_body(name, values, allows, make, stand_in, check):
    made = make(groups=4)
    made = replace(made, about=made.about.assign(**{name: np.where(made.y == "class 0", *values)}))
    assert check(made, stand_in(), ["label-tied-to-group"])["label-tied-to-group"]["allows"] == allows
