"""Unfamiliar recordings, from how each sensor differs from each class's template and from where `z_task` lands."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from cirl.model.core.arrays import Array, inverse_or_zero, sample
from cirl.model.core.parts import Encoding, Part
from cirl.model.data.training_set import TrainingSet
from cirl.model.family import HeldOut
from cirl.model.monitoring.descriptors import DIFFERENCES, RATIO, SensorDescriptors, descriptor_kinds
from cirl.model.preprocessing.preprocessor import Responses

_POOLED = 3  # a class's spread is drawn towards that of all classes as if by this many recordings
_LEAST_VARIANCE = 0.02  # of the variance over all classes
_CODE_WEIGHT = 0.5
_HARMLESS = 0.3  # of the way to the next class; `z_task` may stray so far, however tight its class was in training
_STRANGE = 3.0  # the score of a recording that is 2.6 standard deviations out in every descriptor
_UNSEEN_DAYS = 1.0  # is added where training had one day or device, and half of it where nobody said
_NOTABLE = 3.0  # standard deviations
_MOST_JUDGED = 300
_VALUES_AT_ONCE = 2048  # a recording; a microcontroller has little memory


@dataclass(frozen=True, eq=False)
class SensorNovelty(Part):
    """A template is a class's mean and spread of each descriptor. Adapting gives a class a further template.

    Deviations count as under Student's t with two degrees of freedom. A new board moves a few descriptors far, and a
    new odour moves many.
    """

    descriptors: SensorDescriptors
    weights: np.ndarray
    """(values,): they sum to 1, and give the four kinds of descriptor the same say."""
    classes: np.ndarray
    """(templates,): the class of each."""
    centres: np.ndarray
    gains: np.ndarray
    threshold: np.ndarray
    whitening: np.ndarray | None = None
    """For classes, takes `z_task` to where a held-out recording is at a distance of about 1 from its class."""
    codes: np.ndarray | None = None
    """(templates, width): the mean `z_task` of each, whitened."""

    @classmethod
    def fit(cls, data: TrainingSet, encoding: Encoding, held: HeldOut, spread: np.ndarray, classes: bool) -> Self:
        bins, strata = np.asarray(encoding.bins), np.unique(data.strata, return_inverse=True)[1]
        descriptors = SensorDescriptors.fit(bins, spread, data)
        values = descriptors(bins).astype(float)
        kinds = descriptor_kinds(values.shape[1] // len(spread))
        weights = np.tile(1 / np.bincount(kinds)[kinds], len(spread)) * (values.std(axis=0) > 1e-5)
        weights *= inverse_or_zero(weights.sum(keepdims=True))
        novelty = cls(descriptors, weights, np.unique(strata), *_templates(values, strata, classes), np.zeros(1))

        judged = sample(np.arange(len(held.rows)), _MOST_JUDGED)
        rows, scores = held.rows[judged], np.empty(len(judged))
        for fold in np.unique(data.folds[rows]):
            seen, left_out = (data.folds != fold) | (not held.unseen), data.folds[rows] == fold
            centres, gains = _templates(values[seen], np.unique(strata[seen], return_inverse=True)[1], classes)
            scores[left_out] = replace(novelty, centres=centres, gains=gains)._misfits(values[rows[left_out]]).min(1)
        if classes:
            novelty = novelty._with_codes(encoding.task, strata, held.task[judged])
            scores += novelty._code_misfit(held.task[judged])
        # A few groups say little about the next one, so their scores set only half of the threshold.
        threshold = (np.quantile(scores, [0.9], method="lower") + _STRANGE) / 2
        threshold += _UNSEEN_DAYS * (0.5 if data.groups is None else data.independent_units == 1)
        return replace(novelty, threshold=threshold).astype(np.float32)

    def __call__(self, responses: Responses, encoding: Encoding) -> Array:
        """(batch,): how unlike training a recording is. It is unfamiliar above 0."""
        xp = encoding.task.__array_namespace__()
        misfit = xp.min(self._misfits(self.descriptors(encoding.bins)), axis=1)
        return misfit + self._code_misfit(encoding.task) - self.threshold

    def reasons(self, responses: Responses, encoding: Encoding, channels: tuple[str, ...], names: list[str]) -> list:
        """For each recording, how it differs most from the nearest class. A quantity has no `names`."""
        values = self.descriptors(encoding.bins)
        nearest = self._misfits(values).argmin(axis=1)
        deviations = ((values - self.centres[nearest]) * self.gains[nearest]).reshape(len(values), len(channels), -1)
        kinds, reasons = descriptor_kinds(deviations.shape[2]), []
        for template, deviation in zip(nearest, deviations, strict=True):
            differences = []
            if np.abs(deviation[:, kinds != RATIO]).max() > _NOTABLE:  # a ratio would blame the neighbour as well
                deviation[:, RATIO] = 0
            for channel in np.argsort(-np.abs(deviation).max(axis=1), kind="stable")[:2]:
                sizes = np.abs(deviation[channel])
                # Of two like differences, the level is the plainer.
                which = 0 if sizes[0] > 0.5 * sizes.max() else sizes.argmax()
                phrase = DIFFERENCES[kinds[which]][int(deviation[channel, which] > 0)]
                if sizes[which] > _NOTABLE:
                    how = phrase.format(other=channels[channel - 1])
                    differences.append(f"{channels[channel]} {how} ({sizes[which]:.0f} standard deviations)")
            against = f"{names[self.classes[template]]}, the nearest class" if names else "training"
            reasons.append(
                f"compared with {against}, {' and '.join(differences)}"
                if differences
                else "no one sensor stands out, but together they match nothing in training"
            )
        return reasons

    def admitting(self, responses: Responses, encoding: Encoding, classes: np.ndarray | None) -> Self:
        """With templates for the conditions of these recordings, if the present ones fit them badly.

        `classes` may hold new ones. Without it, the recordings are taken to be of the classes that they are nearest.
        """
        values, task = self.descriptors(encoding.bins), encoding.task
        nearest = self._misfits(values).argmin(axis=1)
        classes = self.classes[nearest] if classes is None else classes
        shown, member = np.unique(classes, return_inverse=True)
        known = np.isin(classes, self.classes)
        strained = known.any() and np.mean(self(responses, encoding)[known] > -0.2 * self.threshold) > 0.25
        if not strained and known.all():
            return self
        latest = {name: template for template, name in enumerate(self.classes.tolist())}
        old = [latest.get(name, nearest[classes == name][0]) for name in shown.tolist()]
        means, counts = _means(values, member), np.bincount(member)[:, None]
        pooled = np.mean(inverse_or_zero(self.gains) ** 2, axis=0)
        before = np.where(np.isin(shown, self.classes)[:, None], inverse_or_zero(self.gains[old]) ** 2, pooled)
        variances = (_means((values - means[member]) ** 2, member) * counts + _POOLED * before) / (counts - 1 + _POOLED)
        gains = inverse_or_zero(np.sqrt(variances * (1 + 1 / counts))) * (self.weights > 0)
        # The classes that were not shown have probably moved as the shown ones did.
        others = [template for name, template in latest.items() if name not in shown] if strained else []
        shift = np.mean((means - self.centres[old])[np.isin(shown, self.classes)], axis=0) if strained else 0
        codes = self.codes
        if codes is not None:
            codes = np.vstack([codes, _means(task @ self.whitening, member), codes[others]])
        return replace(
            self,
            classes=np.concatenate([self.classes, shown, self.classes[others]]),
            centres=np.vstack([self.centres, means, self.centres[others] + shift]),
            gains=np.vstack([self.gains, gains, self.gains[others]]),
            codes=codes,
        )

    def _misfits(self, values: Array) -> Array:
        """(batch, templates)"""
        xp, step = values.__array_namespace__(), max(1, _VALUES_AT_ONCE // len(self.weights))
        misfits = []
        for start in range(0, len(self.centres), step):
            deviations = (values[:, None, :] - self.centres[start : start + step]) * self.gains[start : start + step]
            misfits.append(xp.sum(xp.log(1.0 + 0.5 * deviations * deviations) * (2 * self.weights), axis=2))
        return xp.concat(misfits, axis=1)

    def _code_misfit(self, task: Array) -> Array:
        if self.whitening is None or self.codes is None:
            return 0.0
        xp = task.__array_namespace__()
        return _CODE_WEIGHT * xp.log(1.0 + 0.5 * _nearest(task @ self.whitening, self.codes))

    def _with_codes(self, task: np.ndarray, strata: np.ndarray, held_task: np.ndarray) -> Self:
        centres = _means(task.astype(float), strata)
        offsets = task - centres[strata]
        covariance = offsets.T @ offsets / len(task)
        floor = 0.3 * np.trace(covariance) / len(covariance) + 1e-4 * task.var() + 1e-12
        whitening = np.linalg.inv(np.linalg.cholesky(covariance + floor * np.eye(len(covariance)))).T
        codes = centres @ whitening
        lengths = np.sum(codes**2, axis=1)
        apart = np.median(np.sort(lengths[:, None] - 2 * codes @ codes.T + lengths, axis=1)[:, 1])
        whitening /= np.sqrt(max(np.median(_nearest(held_task @ whitening, codes)), _HARMLESS**2 * apart, 1e-6))
        return replace(self, whitening=whitening, codes=centres @ whitening)


def _means(values: np.ndarray, strata: np.ndarray) -> np.ndarray:
    counts = np.bincount(strata)
    return np.add.reduceat(values[np.argsort(strata, kind="stable")], np.cumsum(counts) - counts) / counts[:, None]


def _templates(values: np.ndarray, strata: np.ndarray, classes: bool) -> tuple[np.ndarray, np.ndarray]:
    centres, counts = _means(values, strata), np.bincount(strata)[:, None]
    squares, total = (values - centres[strata]) ** 2, values.var(axis=0)
    variances = (_means(squares, strata) * counts + _POOLED * squares.mean(axis=0)) / (counts + _POOLED)
    if not classes:  # a dose between two of training's is as familiar as they are
        steps = np.abs(np.diff(centres, axis=0, prepend=centres[:1], append=centres[-1:]))
        variances = np.maximum(variances, (np.maximum(steps[:-1], steps[1:]) / 2) ** 2)
    return centres, inverse_or_zero(np.sqrt(variances + _LEAST_VARIANCE * total)) * (total > 1e-10)


def _nearest(points: Array, centres: np.ndarray) -> Array:
    """The squared distance from each point to the nearest centre."""
    xp = points.__array_namespace__()
    if centres.size > _VALUES_AT_ONCE:  # expanded, which needs little memory and loses some digits
        squares = xp.sum(points * points, axis=1, keepdims=True) - 2.0 * points @ centres.T + np.sum(centres**2, axis=1)
        return xp.maximum(xp.min(squares, axis=1), 0.0)
    return xp.min(xp.sum((points[:, None, :] - centres) ** 2, axis=2), axis=1)
