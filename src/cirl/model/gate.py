"""A quantity's last correction: sensors saturate, and humidity changes their gain as well as their level."""

import numpy as np

from cirl.model.linear import ridge

_LEAST_RECORDINGS = 40
_CAUTION = 10.0  # the noisier the held-out answers, the less of a correction they can support


def fit_gate(code: np.ndarray, truth: np.ndarray, readings: int) -> dict[str, np.ndarray]:
    """The layers of `z * gain(code) + offset(code)`, or none where there are too few recordings.

    `code` is held-out `z_task`, one wide, and then `z_confounder`, of which the first `readings` are used.
    """
    if len(code) < _LEAST_RECORDINGS:
        return {}
    task, used = code[:, :1], 1 + readings
    terms, error = np.hstack([task * code[:, :used], code[:, :used]]), truth - task
    layer = ridge(terms, error, _CAUTION * float(np.mean(error**2)))
    gain, offset = np.zeros((2, code.shape[1] + 1, 1))
    gain[:used], gain[-1] = layer[:used], 1
    offset[:used], offset[-1] = layer[used:-1], layer[-1]
    return {"encoder.gain": gain, "encoder.offset": offset}
