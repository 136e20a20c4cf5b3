"""Many members, weighted by how they fare on held-out groups with the confounder swapped, summed into one layer."""

from dataclasses import dataclass

import numpy as np

from cirl.model.arrays import softmax
from cirl.model.examples import Examples
from cirl.model.folds import testable
from cirl.model.members import Design, fit_members
from cirl.model.scoring import HeldOut
from cirl.model.settings import Settings

_NARROW, _WIDE, _STEPS = (0.003, 0.01, 0.03, 0.3, 3.0), (0.03, 0.3, 3.0), (0.2, 2.0)
VIEWS = {  # each view's shrinkages, and whether it also gets members that put the classes on a line
    "level": (_NARROW, True),
    "levels": (_NARROW, True),
    "shape": (_NARROW, True),
    "shapes": (_NARROW, True),
    "windows": (_WIDE, False),
    "roughness": (_WIDE, False),
    "windows and roughness": (_WIDE, True),
    "extremes and roughness": (_WIDE, False),
    "extreme steps": (_STEPS, False),
    "roughness steps": (_STEPS, False),
    "slope steps": (_STEPS, False),
}
_MOST_EVIDENCE = 25  # groups; past this the weights get no sharper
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
    features: np.ndarray, views: dict[str, np.ndarray], examples: Examples, settings: Settings, rng: np.random.Generator
) -> Mixture:
    chosen = {name: views[name] for name in settings.views or VIEWS}
    readers, outputs, known, rows = _fit_and_hold_out(features, chosen, examples, settings)
    truth = HeldOut(examples.target[rows], known)
    swapped = _swapped(outputs, examples.design(rows, settings), rng)
    loss = HeldOut(np.tile(truth.target, (2, 1)), np.tile(known, (2, 1))).loss(swapped)[0]
    shrinkages = [np.repeat(VIEWS[name][0], reader.shape[2] // len(VIEWS[name][0])) for name, reader in readers.items()]
    # Few groups are weak evidence for one member over another, so the weights then stay nearly even.
    sharpness = settings.sharpness * np.sqrt(min(examples.independent_units, _MOST_EVIDENCE))
    weights = softmax(_CAUTION * np.log(np.concatenate(shrinkages)) - sharpness * np.log(loss))

    mixed = np.zeros((features.shape[1] + 1, examples.target.shape[1]))
    shares = dict(zip(readers, np.split(weights, np.cumsum([len(each) for each in shrinkages])), strict=False))
    for name, reader in readers.items():
        mixed[np.append(chosen[name], -1)] += reader @ shares[name]
    view_weights = {name: float(share.sum()) for name, share in shares.items()}
    return Mixture(mixed, rows, truth, outputs @ weights, view_weights, _history(outputs, weights, truth))


def _fit_and_hold_out(
    features: np.ndarray, views: dict[str, np.ndarray], examples: Examples, settings: Settings
) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray, np.ndarray]:
    """Each view's readers fitted to everything, and the held-out answers (recordings, outputs, members)."""
    everything, usable = np.arange(len(features)), testable(examples.strata, examples.folds)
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
        view = features[:, columns].astype(float)
        shrinkages, ordered = VIEWS[name]
        options = (settings.loss_weights[2], tuple(settings.shrinkage * each for each in shrinkages), ordered)
        readers[name] = fit_members(view, whole, *options)
        answers = []
        for (seen, held), design, present in zip(splits, designs, classes, strict=True):
            reader = fit_members(view[seen], design, *options)
            answers.append(np.zeros((len(held), *readers[name].shape[1:]), np.float32))
            answers[-1][:, present] = np.tensordot(view[held], reader[:-1], 1) + reader[-1]
        outputs.append(np.concatenate(answers))
    known = np.repeat(classes, [len(held) for _, held in splits], axis=0)
    return readers, np.concatenate(outputs, axis=2), known, np.concatenate([held for _, held in splits])


def _swapped(outputs: np.ndarray, design: Design, rng: np.random.Generator) -> np.ndarray:
    """The answers as they would be under other recordings' confounders, so that leaning on them earns nothing."""
    response = design.response(outputs).astype(np.float32)
    other = response[rng.permutation(len(response))]
    return np.concatenate([outputs - response + other, outputs - response - other])


def _history(outputs: np.ndarray, weights: np.ndarray, truth: HeldOut, longest: int = 16) -> dict[str, np.ndarray]:
    """The held-out loss and score as the heaviest members join one by one."""
    order = np.argsort(-weights)[:longest]
    growing = np.cumsum(outputs[:, :, order] * weights[order], axis=2) / np.cumsum(weights[order])
    scores = [truth.score(growing[:, :, count]) for count in range(len(order))]
    members = np.arange(1.0, len(order) + 1)
    return {"members": members, "validation_loss": truth.loss(growing)[0], "validation_score": np.array(scores)}
