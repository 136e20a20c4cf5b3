"""The checks' outcome in a few plain words."""

from typing import get_args

from cirl.study.checks.check import Level

_ON_ANSWERS = {"prediction-follows-confounder", "fails-under-shift"}
_ON_MODEL = _ON_ANSWERS | {"confounder-in-latent"}
_ON_RECORDING = {"label-tied-to-group", "label-tied-to-time", "baseline-predicts-label"}

# For each level, in order: the findings that choose these words, the headline and the text.
_WORDS: dict[str, list[tuple[set[str], str, str]]] = {
    "unsound": [
        (
            {"seen-in-training"},
            "This is not a test on new data",
            "The model was trained on some of these recordings, which flatters its score.",
        ),
        (
            _ON_RECORDING,
            "This score does not show that the model smells the odour",
            "The way the recordings were made gives the label away, so no analysis of them can settle it.",
        ),
        (
            {"no-signal"},
            "There is no evidence yet that the model works",
            "On recordings that it had not seen, its answers cannot be told from guesses.",
        ),
        (
            {"covariate-predicts-label"},
            "The score may come from another difference between the samples",
            "Another column goes with the label, and the score does not hold once that is allowed for.",
        ),
        (
            {"confounder-predicts-label"},
            "The score may come from the confounder, not the odour",
            "The confounder gives the label away, and the checks could not clear the model of using it.",
        ),
    ],
    "caution": [
        (
            _ON_ANSWERS,
            "The model works, but the confounder sways it",
            "Expect this score only in conditions like those of the recordings.",
        ),
        (
            {"confounder-predicts-label", "covariate-predicts-label"},
            "The data offer a shortcut, but it does not seem to explain the score",
            "Something other than the odour goes with the label. Read the findings before you rely on the score.",
        ),
    ],
}


def verdict(checks: list[dict]) -> dict[str, str]:
    """`level` is the lowest that any check allows, and the gravest finding chooses the words."""
    level = max((check["allows"] for check in checks), key=get_args(Level).index)
    decisive = {check["code"] for check in checks if (check["status"], check["allows"]) == ("raised", level)}
    if level == "sound":
        headline = "The score holds up under the checks"
        text = "Nothing suggests that the model answers from anything but the odour. Expect it in similar conditions."
    elif decisive:
        headline, text = "The model works, with a reservation", "Read the findings before you rely on the score."
    elif doubt := next((check for check in checks if "in_doubt" in check["figures"]), None):
        headline, text = "Another column goes exactly with the label", doubt["message"]
    else:
        headline = "No fault was found, but not everything could be checked"
        text = "The list of checks says what they lack."
    chosen = (words for codes, *words in _WORDS.get(level, ()) if codes & decisive)
    headline, text = next(chosen, (headline, text))
    return {"level": level, "headline": headline, "text": text}


def weighed(checks: list[dict]) -> list[dict]:
    """A confounder that gives the label away condemns the score only if the model cannot be cleared of using it."""
    status = {check["code"]: check["status"] for check in checks if check["code"] in _ON_MODEL}
    swayed = any(status.get(code) == "raised" for code in _ON_ANSWERS)

    def cleared(check: dict) -> bool:
        holds = check["figures"].get("score_holds")
        return holds is not None and not swayed and (holds or set(status.values()) == {"passed"})

    return [check | {"allows": "caution"} if cleared(check) else check for check in checks]
