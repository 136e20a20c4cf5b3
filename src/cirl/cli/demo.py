"""`cirl demo`."""

from dataclasses import replace
from pathlib import Path

from cirl.cli.console import progress, say
from cirl.cli.data_options import DataOptions
from cirl.cli.evaluate import check_report_folder, evaluate_and_report
from cirl.output import MODEL, check_writable

_TIE, _STRENGTH = 0.8, 2.0


def demo(*, out: Path = Path("cirl-demo")) -> None:
    """Simulate recordings, then evaluate, train and write the report.

    Parameters
    ----------
    out
        The folder for the recordings, the model and the report.
    """
    from sklearn.metrics import f1_score

    from cirl import simulation, workflow
    from cirl.recordings import DataProblem

    check_report_folder(out, [])
    check_writable(out / "peppermint.cirl", replaces=MODEL)
    say("Simulating breath before and after a peppermint capsule. By bad luck, the later breaths are also wetter.")
    folder = out / "recordings"
    with progress("Simulating"):
        simulation.write_recordings(simulation.simulate("peppermint", tie=_TIE, strength=_STRENGTH), folder)
    data = DataOptions(settings=folder / simulation.SETTINGS)
    recordings = data.read([folder])

    with progress("Training"):
        model, plain = (workflow.train(recordings, workflow.ModelSettings(invariant=on)) for on in (True, False))
        model.save(out / "peppermint.cirl")
    print("Macro F1 on new simulated subjects:")
    print(f"  {'':<32}{'CIRL':>6}{'without invariance':>21}")
    for tie, words in ((_TIE, "wetter after, as in training"), (-_TIE, "wetter before")):
        new = simulation.simulate("peppermint", tie=tie, strength=_STRENGTH, seed=1)
        ours, theirs = (f1_score(new.y, fitted.predict(new.X), average="macro") for fitted in (model, plain))
        print(f"  {words:<32}{ours:>6.2f}{theirs:>21.2f}")
    print(flush=True)
    origin = DataProblem("simulated", "These recordings are simulated, and say nothing about a real sensor.")
    evaluate_and_report(replace(recordings, problems=(origin, *recordings.problems)), workflow.ModelSettings(), out)
