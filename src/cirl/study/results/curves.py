"""Whether fewer sensors would do, and whether more data would help."""

from contextlib import suppress

import numpy as np

from cirl.study.checks.check import Evidence, NotRun
from cirl.study.dataset import Dataset
from cirl.study.dataset.factors import groupings
from cirl.study.fits.curves import LEARNING, SENSORS, array_sizes, ranked_sensors
from cirl.study.fits.running import Predictions
from cirl.study.results.scores import main_score, model_name

_AS_GOOD = 0.02
_WORKS = 0.1


def curves(evidence: Evidence) -> dict:
    """The keys `sensor_selection` and `learning_curve` of results.json."""
    planned = [fit for fit in evidence.fits if fit.purpose.startswith((SENSORS, LEARNING))]
    if not planned:
        return {}
    dataset, model, found = evidence.dataset, planned[0].model, {}
    tested = np.concatenate([fit.split.test for fit in planned])
    whole = Predictions.of(
        [one for one in evidence.of(model).first_repeat().results if one.fit.split.test[0] in tested]
    )
    works = dataset.score(whole.rows, whole.predicted) >= dataset.chance(whole.rows, whole.predicted) + _WORKS
    points = {}
    for purpose in dict.fromkeys(fit.purpose for fit in planned):
        with suppress(NotRun):  # the model may refuse so little data
            points[purpose] = evidence.of(model, purpose)
    for key, curve in (("sensor_selection", _sensor_selection), ("learning_curve", _learning_curve)):
        if result := curve(dataset, points, whole, works):
            found[key] = {"model": model_name(dataset, model), **result}
    return found


def _sensor_selection(dataset: Dataset, points: dict[str, Predictions], whole: Predictions, works: bool) -> dict:
    names = np.array(dataset.recordings.channels, object)
    by_size = {size: points[key] for size in array_sizes(len(names)) if (key := f"{SENSORS}:{size}") in points}
    if not by_size:
        return {}
    ranking = ranked_sensors(dataset, np.arange(len(dataset.y)))
    curve = [
        {"sensors": size, **main_score(dataset, predictions), "names": names[ranking[:size]]}
        for size, predictions in (by_size | {len(names): whole}).items()
    ]
    if not works:
        return {
            "curve": curve,
            "smallest": None,
            "text": "It is near chance with all the sensors, so none can be chosen.",
        }
    best = next(point for point in curve if point["value"] >= max(one["value"] for one in curve) - _AS_GOOD)
    if best is curve[-1]:
        return {
            "curve": curve,
            "smallest": best,
            "text": f"No smaller array that was tried does as well as all {len(names)}.",
        }
    folds = [one.fit.sensors for one in by_size[best["sensors"]].results]
    agreement = np.mean(np.isin(folds, ranking[: best["sensors"]]))
    text = (
        f"An array of {best['sensors']} scores {best['value']:z.2f}, against "
        f"{curve[-1]['value']:z.2f} for all {len(names)}. Chosen on all the data, it is "
        f"{', '.join(best['names'])}; {agreement:.0%} of the folds' choices agree."
    )
    return {"curve": curve, "smallest": best | {"agreement": agreement}, "text": text}


def _learning_curve(dataset: Dataset, points: dict[str, Predictions], whole: Predictions, works: bool) -> dict:
    named = sorted(groupings(dataset.recordings), key=lambda one: one.codes.max())
    group = named[0].name if named and not dataset.units.crossing else dataset.units.kind
    group = "block" if dataset.units.cut.any() else group
    curve, gains, top = [], {}, main_score(dataset, whole)
    for kind in ("recordings", "groups"):
        if f"{LEARNING}:{kind}:2" in points:
            for predictions in (
                *(points[key] for key in sorted(points) if key.startswith(f"{LEARNING}:{kind}")),
                whole,
            ):
                trained = [one.fit.split.train for one in predictions.results]
                sizes = {"recordings": np.mean([len(rows) for rows in trained])}
                sizes["groups"] = np.mean([len(set(dataset.units.unit[rows])) for rows in trained])
                score = top if predictions is whole else main_score(dataset, predictions)
                curve.append({"fewer": kind, **sizes, **score})
            gains[kind] = curve[-1]["value"] - curve[-2]["value"]
    if not gains:
        return {}
    recordings, groups = gains.get("recordings", 0), gains.get("groups", 0)
    if not works:
        helps, advice = None, "The score is near chance, so the curve cannot say what would help."
    elif groups >= max(_AS_GOOD, 2 * recordings):
        helps, advice = "groups", f"Adding another {group} is likely to help more than recording more in each."
    elif max(recordings, groups) >= _AS_GOOD:
        helps, advice = "recordings", "More recordings are likely to help."
    else:
        helps, advice = "neither", "The score has levelled off, so more of the same is unlikely to help."
    changes = " and ".join(f"{-gain:+z.2f} with half of the {kind}" for kind, gain in gains.items())
    return {
        "curve": curve,
        "group": group,
        "gains": gains,
        "helps": helps,
        "text": f"{advice} The score changes by {changes}.",
    }
