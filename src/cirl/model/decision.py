"""How likely each class is before a recording is seen, and where the answer changes from one class to another."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.metrics import roc_curve

from cirl.errors import CirlError

_RULE = re.compile(r"youden|(sensitivity|specificity) *= *(0?\.\d+|1(?:\.0*)?)")


def class_priors(priors: Any, classes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """A share for each class, in the order of `classes`."""
    names = [str(name) for name in classes]
    if priors is None or (isinstance(priors, str) and priors == "equal"):
        return shares if priors is None else np.full(len(names), 1 / len(names))
    try:
        if isinstance(priors, Mapping) or hasattr(priors, "to_dict"):
            by_name = {str(name): share for name, share in priors.items()}
            given = np.array([by_name[name] for name in names] if len(by_name) == len(names) else [], float)
        else:
            given = np.array(priors, float)
    except (KeyError, TypeError, ValueError):
        given = np.empty(0)
    if given.shape != (len(names),) or not (given > 0).all() or not np.isclose(given.sum(), 1, atol=0.02):
        raise CirlError(
            f"Model setting priors = {priors!r}: give 'equal', or a share above 0 for each of {', '.join(names)}, "
            "which together make 1."
        )
    return given / given.sum()


def positive_class(positive: Any, classes: np.ndarray, counts: np.ndarray) -> int:
    """The position of the class to detect: by default the rarer of the two, or else the second."""
    names = [str(name) for name in classes]
    if len(names) != 2:
        raise CirlError(f"A threshold needs two classes, and there are {len(names)}. Use priors to favour one.")
    if positive is not None and str(positive) not in names:
        raise CirlError(f"Model setting positive = {positive!r}: the classes are {' and '.join(names)}.")
    return int(counts[1] <= counts[0]) if positive is None else names.index(str(positive))


def chosen_threshold(rule: Any, is_positive: np.ndarray, log_odds: np.ndarray) -> float:
    """The log odds of the positive class from which it is answered, chosen on held-out recordings by `rule`."""
    if isinstance(rule, float | np.floating) and 0 < rule < 1:
        return float(np.log(rule / (1 - rule)))
    if not (found := _RULE.fullmatch(str(rule).strip().lower())):
        raise CirlError(
            f"Model setting threshold = {rule!r}: give a probability between 0 and 1, 'youden', 'sensitivity=0.9' or "
            "'specificity=0.9'."
        )
    if is_positive.all() or not is_positive.any():
        raise CirlError("Choosing a threshold needs both classes in more than one group. Give it as a probability.")
    false_alarms, sensitivity, cuts = roc_curve(is_positive, log_odds, drop_intermediate=False)
    if found[1] == "sensitivity":
        best = np.argmax(sensitivity >= float(found[2]))
    elif found[1] == "specificity":
        best = np.argmax(sensitivity * (1 - false_alarms >= float(found[2])))
    else:
        best = np.argmax(sensitivity - false_alarms)
    cuts = np.r_[cuts[1] + 1, cuts[1:], cuts[-1] - 1]
    return float(cuts[best] + cuts[best + 1]) / 2  # midway to the next recording
