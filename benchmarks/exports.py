"""How closely ONNX and C agree with the library on real recordings, and the memory that the C needs.

usage: python benchmarks/exports.py FOLDER [NAME ...]   (with the extra `export` and a C compiler)

FOLDER holds a NAME.npz for each data set, with X, y, confounder, groups and perhaps baseline. A model is fitted to
every other recording, at most 300, and the exports answer for as many of the rest.
"""

import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnxruntime

import cirl
from cirl.deploy.export.c.source import CSource
from cirl.deploy.export.onnx.file import prepare_onnx
from cirl.deploy.export.traced import TracedModel
from cirl.simulation import simulate

MOST = 300


def compare(file):
    data = dict(np.load(file))
    order = np.random.default_rng(0).permutation(len(data["y"]))
    seen, new = order[::2][:MOST], order[1::2][:MOST]
    kind = cirl.CIRLRegressor if data["y"].dtype.kind == "f" else cirl.CIRLClassifier
    model = kind(baseline=int(data.get("baseline", 0)) or None, random_state=0)
    model.fit(data["X"][seen], data["y"][seen], confounder=data["confounder"][seen], groups=data["groups"][seen])

    traced = TracedModel(model)
    source, raw = CSource(traced), data["X"][new, :, : model.pipeline_.steps].astype(np.float32)
    with TemporaryDirectory() as folder:
        (content,) = prepare_onnx(traced, Path(folder, "model.onnx")).files.values()
    inputs = {name: np.full((len(raw), *shape[1:]), np.nan, np.float32) for name, shape in traced.inputs.items()}
    inputs["raw"] = raw
    expected = model.pipeline_.verdict(raw.astype(float))
    scale = np.maximum(np.abs(expected.answer), data["y"][seen].std()) if kind is cirl.CIRLRegressor else 1
    in_onnx, in_c = onnxruntime.InferenceSession(content).run(None, inputs), source.answers(inputs)
    differences = [np.max(np.abs(answer - expected.answer) / scale) for answer in (in_onnx[0], in_c["answer"])]
    others = (in_onnx[1] != expected.status) | (in_c["status"].ravel() != expected.status)
    return [
        file.stem,
        "{} × {}".format(*raw.shape[1:]),
        len(raw),
        *(f"{each:.0e}" for each in differences),
        others.sum(),
        *kilobytes(source),
    ]


def simulated_sizes():
    data = simulate("acetone", n=200)
    print("| simulated model of 170 steps | flash | RAM |\n|---|---|---|")
    for preset, channels, classes in (("default", 8, 6), ("default", 8, 50), ("default", 32, 6), ("paper", 8, 6)):
        y = data.y if classes == 6 else np.arange(len(data)) % classes
        model = cirl.CIRLClassifier(preset=preset, baseline=30, max_epochs=1, random_state=0)
        source = CSource(TracedModel(model.fit(np.array(data.X)[:, :channels], y, confounder=data.confounder)))
        print(f"| {preset}, {channels} channels, {classes} classes | {' | '.join(kilobytes(source))} |", flush=True)


def kilobytes(source):
    return [f"{-(-size // 1024)} KB" for size in (source.flash, source.ram)]


def main(folder, *names):
    warnings.simplefilter("ignore")
    simulated_sizes()
    print()
    print("| data | channels × steps | recordings | ONNX | C | other statuses | flash | RAM |\n" + "|---" * 8 + "|")
    for file in [Path(folder, f"{name}.npz") for name in names] or sorted(Path(folder).glob("*.npz")):
        try:
            print("| " + " | ".join(map(str, compare(file))) + " |", flush=True)
        except cirl.CirlError as error:
            print(f"| {file.stem} | refused: {error} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
