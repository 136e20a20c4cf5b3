"""The exports of a model of several gases that uses a humidity meter."""

import numpy as np
import onnxruntime
import pandas as pd

from cirl import CIRLRegressor
from cirl.deploy.export.c.files import prepare_c
from cirl.deploy.export.c.source import CSource
from cirl.deploy.export.onnx.file import prepare_onnx
from cirl.deploy.export.traced import TracedModel
from cirl.model.monitoring.monitors import STATUSES


def recordings(count, seed):
    rng = np.random.default_rng(seed)
    gases, humidity = rng.uniform(0, 100, (count, 2)), rng.uniform(20, 80, (count, 1))
    response = (gases + humidity * [0.5, 0]) @ np.random.default_rng(9).uniform(0.2, 2, (2, 8))
    X = 1000 + response[:, :, None] * (np.arange(170) >= 30) + rng.normal(0, 1, (count, 8, 170))
    return X.astype(np.float32), gases, (humidity + rng.normal(0, 0.2, (count, 170)))[:, None].astype(np.float32)


def test_intervals_and_the_meter_reach_the_device(run_c, tmp_path):
    X, gases, humidity = recordings(200, 0)
    labels = pd.DataFrame(gases, columns=['C"O */', "NO₂"])
    model = CIRLRegressor(baseline=30, coverage=0.8, random_state=0).fit(X, labels, confounder=humidity)
    traced = TracedModel(model)
    prepare_onnx(traced, tmp_path / "model.onnx").write()
    export = prepare_c(CSource(traced), tmp_path).write()
    assert export.flash < 512 * 1024
    assert export.ram < 64 * 1024

    X, _, humidity = recordings(8, 1)
    X[0], humidity[1], humidity[2], humidity[3, :, 1:] = 1000 + 5 * (X[0] - 1000), np.nan, 50, np.nan
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    for given, used in ((humidity, [1, 0, 0, 1, 1, 1, 1, 1]), (None, [0] * 8)):
        table = model.assess(X, given)
        assert table["status"][0] == "beyond-calibration"
        outputs = session.run(None, {"raw": X} | ({} if given is None else {"confounder": given}))
        onnx = dict(zip(traced.outputs, outputs, strict=True))
        for found in (onnx, run_c(tmp_path, X, 2, False, given)[0]):
            for name, column in (("answer", "prediction"), ("lower", "lower"), ("upper", "upper")):
                np.testing.assert_allclose(found[name], table.filter(like=column), rtol=1e-4, atol=5e-3)
            assert found["confounder_used"].tolist() == used
            assert (
                found["status"].tolist() == table["status"].replace("out-of-range", "ok").map(STATUSES.index).tolist()
            )
