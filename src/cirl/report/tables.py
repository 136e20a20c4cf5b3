"""The report's tables, as files that a spreadsheet or a paper can take."""

import pandas as pd

MEASURES = {"sensitivity": "sensitivity", "specificity": "specificity", "ppv": "PPV", "npv": "NPV", "auc": "AUC"}


def tables(results: dict, plots: dict) -> dict[str, pd.DataFrame]:
    """By name. A table with no rows is left out."""
    diagnostic = results.get("diagnostic", {"by": {}})
    rows = {
        "scores": [results["score"]],
        "comparisons": [{key: row[key] for key in row if key != "folds"} for row in results["comparisons"]],
        "folds": [{"model": row["name"], "fold": dict(enumerate(row["folds"], 1))} for row in results["comparisons"]],
        "checks": [{key: row[key] for key in row if key != "figures"} for row in results["checks"]],
        "diagnostic": [
            {"by": by, "prevalence": diagnostic["prevalence"], **row} for by, row in diagnostic["by"].items()
        ],
        "subjects": results.get("subjects", {}).get("answers"),
        "sensor-selection": results.get("sensor_selection", {}).get("curve"),
        "learning-curve": results.get("learning_curve", {}).get("curve"),
        **{name: results.get(name) for name in ("classes", "quantities", "groups", "covariates", "strata")},
    }
    found = {name: pd.DataFrame(map(_flat, table)) for name, table in rows.items() if table}
    if "confusion" in results:
        confusion = pd.DataFrame(results["confusion"], plots["classes"], plots["classes"])
        found["confusion"] = confusion.reset_index(names="true \\ predicted", allow_duplicates=True)
    if roc := diagnostic.get("roc"):
        found["roc"] = pd.DataFrame(_flat(row) for row in pd.DataFrame(roc).to_dict("records"))
    for name, axis in (("pca", "PC"), ("discriminant", "LD")):
        if projection := plots.get(name):
            axes = [f"{axis}{at + 1}" for at in range(len(projection["shares"]))]
            known = {"recording": plots["recordings"], "label": [plots["labels"][at] for at in plots["label"]]}
            known |= {key: projection[key] for key in ("held_out",) if key in projection}
            found[f"{name}-scores"] = pd.DataFrame(known | dict(zip(axes, projection["scores"].T, strict=True)))
            loadings = dict(zip(axes, projection["loadings"].T, strict=True))
            found[f"{name}-loadings"] = pd.DataFrame({"sensor": results["data"]["channels"], **loadings})
    return found


def _flat(row: dict, prefix: str = "") -> dict:
    """One level of cells: an interval becomes `low` and `high`, and quartiles three columns."""
    cells: dict = {}
    for key, value in row.items():
        name = f"{prefix}{key}"
        if isinstance(value, dict):
            cells |= _flat(value, "" if key == "intervals" else f"{name}_")
        elif isinstance(value, list) and key == "names" and not prefix:
            cells[name] = ", ".join(value)
        elif isinstance(value, list):
            ends = ("low", "high") if len(value) == 2 else ("q1", "median", "q3")
            cells |= {f"{name}_{end}": part for end, part in zip(ends, value, strict=True)}
        else:
            cells[name] = value
    return cells
