"""Many members, weighted by how they fare on held-out groups with the confounder swapped, summed into one layer."""

from dataclasses import dataclass

import numpy as np

from cirl.model.arrays import softmax
from cirl.model.examples import Examples
from cirl.model.folds import testable
from cirl.model.linear import apply
from cirl.model.members import fit_members
from cirl.model.scoring import HeldOut
from cirl.model.settings import Settings
from cirl.model.views import VIEWS

_MOST_EVIDENCE = 25  # groups; past this the weights get no sharper
_WIDTH_COST = 0.2
_CAUTION = 0.1  # held-out groups resemble training more than the future will, so lean to the more shrunken members


@dataclass(frozen=True)
class Mixture:
    reader: np.ndarray
    """(features + 1, outputs), the last row the bias."""
    rows: np.ndarray
    """The recordings that could be held out."""
    truth: HeldOut
    outputs: np.ndarray
    """Their held-out answers."""
    view_weights: dict[str, float]
    history: dict[str, np.ndarray]


def mix(
    features: list[np.ndarray],
    views: dict[str, np.ndarray],
    examples: Examples,
    settings: Settings,
    rng: np.random.Generator,
) -> Mixture:
    """`features` are those of the recordings, and then of two swapped copies, on which members are judged."""
    chosen = {name: views[name] for name in settings.views or VIEWS}
    readers, (outputs, swapped, mirrored), known, rows = _fit_and_hold_out(features, chosen, examples, settings)
    truth, design = HeldOut(examples.target[rows], known), examples.design(rows, settings)
    owed = design.borrowed(outputs)
    other = owed[rng.permutation(len(owed))]
    trials = np.concatenate([swapped - owed + other, mirrored - owed - other], dtype=np.float32)
    loss = HeldOut(np.tile(truth.target, (2, 1)), np.tile(known, (2, 1))).loss(trials)[0]

    shrinkages = [
        np.repeat(VIEWS[name].shrinkages, readers[name].shape[2] // len(VIEWS[name].shrinkages)) for name in chosen
    ]
    # Views start even. Under a close tie, each further feature is more room for the error in g.
    width_cost = _WIDTH_COST * np.log1p(design.extrapolation)
    prior = np.concatenate(
        [
            _CAUTION * np.log(each) - np.log(len(each)) - width_cost * np.log(len(columns))
            for each, columns in zip(shrinkages, chosen.values(), strict=True)
        ]
    )
    # Few groups are weak evidence for one member over another, so the weights then stay near the prior.
    sharpness = settings.sharpness * np.sqrt(min(examples.independent_units, _MOST_EVIDENCE))
    weights = softmax(prior - sharpness * np.log(loss))

    mixed = np.zeros((features[0].shape[1] + 1, examples.target.shape[1]))
    shares = dict(zip(readers, np.split(weights, np.cumsum([len(each) for each in shrinkages])), strict=False))
    for name, reader in readers.items():
        mixed[np.append(chosen[name], -1)] += reader @ shares[name]
    view_weights = {name: float(share.sum()) for name, share in shares.items()}
    return Mixture(mixed, rows, truth, outputs @ weights, view_weights, _history(outputs, weights, truth))


def _fit_and_hold_out(
    features: list[np.ndarray], views: dict[str, np.ndarray], examples: Examples, settings: Settings
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
    """Each view's readers fitted to everything, and the held-out answers (copies, recordings, outputs, members)."""
    everything, usable = np.arange(len(examples.folds)), testable(examples.strata, examples.folds)
    splits = [
        (everything[examples.folds != fold], everything[usable & (examples.folds == fold)])
        for fold in np.unique(examples.folds[usable])
    ]
    if not splits:  # one recording a class: nothing can be held out
        splits = [(everything, everything)]
    designs = [examples.design(seen, settings) for seen, _ in splits]
    whole = examples.design(everything, settings)
    classes = [examples.classes_in(seen) for seen, _ in splits]
    readers, outputs = {}, []
    for name, columns in views.items():
        copies = np.stack([each[:, columns] for each in features], dtype=float)
        shrinkages = tuple(settings.shrinkage * each for each in VIEWS[name].shrinkages)
        options = (settings.loss_weights[2], shrinkages, VIEWS[name].ordered)
        readers[name] = fit_members(copies[0], whole, *options)
        answers = []
        for (seen, held), design, present in zip(splits, designs, classes, strict=True):
            reader = fit_members(copies[0, seen], design, *options)
            answers.append(np.zeros((len(copies), len(held), *readers[name].shape[1:]), np.float32))
            answers[-1][:, :, present] = apply(reader, copies[:, held])
        outputs.append(np.concatenate(answers, axis=1))
    known = np.repeat(classes, [len(held) for _, held in splits], axis=0)
    return readers, np.concatenate(outputs, axis=3), known, np.concatenate([held for _, held in splits])


def _history(outputs: np.ndarray, weights: np.ndarray, truth: HeldOut, longest: int = 16) -> dict[str, np.ndarray]:
    """The held-out loss and score as the heaviest members join one by one."""
    order = np.argsort(-weights)[:longest]
    growing = np.cumsum(outputs[:, :, order] * weights[order], axis=2) / np.cumsum(weights[order])
    scores = [truth.score(growing[:, :, count]) for count in range(len(order))]
    members = np.arange(1.0, len(order) + 1)
    return {"members": members, "validation_loss": truth.loss(growing)[0], "validation_score": np.array(scores)}
