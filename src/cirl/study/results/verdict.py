"""The checks' outcome in a few plain words."""

_ON_MODEL = {"prediction-follows-confounder", "fails-under-shift"}
_ON_RECORDING = {"label-tied-to-group", "baseline-predicts-label"}


def verdict(checks: list[dict]) -> dict[str, str]:
    """`level` is `sound`, `caution` or `unsound`. The gravest finding chooses the words."""
    raised, passed, skipped = (
        {check["code"] for check in checks if check["status"] == status} for status in ("raised", "passed", "not run")
    )
    if raised & _ON_RECORDING:
        level, headline = "unsound", "This score does not show that the model smells the odour"
        text = "The way the recordings were made gives the label away, so no analysis of them can settle it."
    elif "no-signal" in raised:
        level, headline = "unsound", "There is no evidence yet that the model works"
        text = "On recordings that it had not seen, its answers cannot be told from guesses."
    elif "confounder-predicts-label" in raised and not passed >= _ON_MODEL | {"confounder-in-latent"}:
        level, headline = "unsound", "The score may come from the confounder, not the odour"
        text = "The confounder gives the label away, and the checks could not clear the model of using it."
    elif raised & _ON_MODEL:
        level, headline = "caution", "The model works, but the confounder sways it"
        text = "Expect this score only in conditions like those of the recordings."
    elif "confounder-predicts-label" in raised:
        level, headline = "caution", "The data offer a shortcut, and the model does not seem to take it"
        text = "The confounder gives the label away, yet the answers do not follow it and the score survives a shift."
    elif raised:
        level, headline = "caution", "The model works, with a reservation"
        text = "The score is above chance on recordings that it had not seen. Read the findings before you rely on it."
    elif skipped:
        level, headline = "caution", "No fault was found, but not everything could be checked"
        text = "The score is above chance on recordings that the model had not seen."
    else:
        level, headline = "sound", "The score holds up under every check"
        text = "Nothing suggests that the model answers from anything but the odour. Expect it in similar conditions."
    return {"level": level, "headline": headline, "text": text}
