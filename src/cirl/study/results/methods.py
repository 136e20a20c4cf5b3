"""A methods paragraph for a paper, which says what was done and what was found."""

_MODELS = {
    "CIRLClassifier": "the cirl classifier",
    "CIRLRegressor": "the cirl regressor",
    "Tuned": "cirl's model, tuned within each fold",
}


def methods(results: dict) -> str:
    return " ".join([*_data(results), *_procedure(results), *_findings(results)])


def _data(results: dict) -> list[str]:
    data, classes = results["data"], results.get("classes", [])
    counts = ", ".join(f"{row['name']}: {row['recordings']}" for row in classes)
    people = f" of {results['subjects']['count']} subjects" if "subjects" in results else ""
    labels = f" in {len(classes)} classes{f' ({counts})' if len(classes) <= 8 else ''}" if classes else ""
    said = [f"We analysed {data['recordings']} recordings{people}{labels}, from {len(data['channels'])} sensors."]
    if data["steps"] > 1:
        rate = f", {data['step_seconds']:g} s apart" if data["step_seconds"] else ""
        ambient = f", of which the first {data['baseline']} were ambient air" if data["baseline"] else ""
        said.append(f"The median recording had {data['steps']} steps{rate}{ambient}.")
    return said


def _procedure(results: dict) -> list[str]:
    model, split, versions = results["settings"]["model"], results["split"], results["versions"]
    name = _MODELS.get(model["estimator"], model["estimator"])
    preset = f" ({model['preset']} preset)" if "preset" in model else ""
    confounders = " and ".join(results["data"]["confounders"])
    if results["settings"]["evaluation"]["split"] == "external":
        said = [f"The model, {name}{preset}, was trained beforehand and applied with no change."]
    else:
        removed = f", trained to be invariant to {confounders}" if confounders and model.get("invariant") else ""
        said = [
            f"The model was {name}{preset}{removed}.",
            f"It was scored by {split['description']}, and all fitting and scaling used the training folds only.",
        ]
    if results.get("diagnostic", {}).get("thresholds") and isinstance(model.get("threshold"), str):
        said.append(f"The decision threshold was chosen within the training data, by the rule {model['threshold']}.")
    if "subjects" in results:
        said.append("A subject's answer was the commonest among their recordings.")
    said.append(
        f"Scores were computed on the pooled held-out predictions, with 95% intervals from a jackknife that took each "
        f"{split['unit']} as a unit."
    )
    if others := [row["name"].lower().replace("lda", "LDA") for row in results["comparisons"][1:]]:
        said.append(
            f"Comparators ({'; '.join(others)}) ran on the same folds, and were compared by paired t-tests with the "
            "corrections of Nadeau and Bengio and of Holm."
        )
    return [*said, f"The analysis used cirl {versions['cirl']} with scikit-learn {versions['scikit-learn']}."]


def _findings(results: dict) -> list[str]:
    score, checks = results["score"], results["checks"]
    value, (low, high) = score[score["metric"]], score["intervals"][score["metric"]]
    said = []
    if None not in (value, low, high):
        metric = "R²" if score["metric"] == "r2" else "macro F1"
        said.append(f"The {metric} was {value:z.2f} (95% CI {low:z.2f} to {high:z.2f}; chance {score['chance']:.2f}).")
    passed, unrun = (sum(check["status"] == status for check in checks) for status in ("passed", "not run"))
    said.append(f"Of {len(checks)} checks for leakage and confounding, {passed} passed and {unrun} gave no answer.")
    return said + [finding["message"] for finding in results["findings"]]
