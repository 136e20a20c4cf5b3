"""The options of every command that fits a model."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter
from pydantic import BaseModel, ConfigDict

from cirl.cli.data_options import DataOptions, settings_table
from cirl.errors import CirlError

if TYPE_CHECKING:
    from cirl.workflow import ModelSettings


@Parameter(name="*", group="Model")
class ModelOptions(BaseModel):
    """Declare as `model: ModelOptions | None = None`. A settings file's `[model]` table can say more."""

    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)

    preset: Literal["default", "paper"] | None = None
    """The default model, or the paper's network."""
    regression: bool | None = None
    """Predict a quantity, not a class."""
    invariant: bool | None = None
    """--no-invariant ignores the confounder, for comparison."""
    priors: str | None = None
    """How common each class is in use: equal, or shares such as sick=0.05,well=0.95. By default, as in training."""
    threshold: str | None = None
    """For two classes, the probability from which the positive one is answered; or youden, sensitivity=0.9 or
    specificity=0.9 to choose it on held-out training groups."""
    positive: str | None = None
    """Of two classes, the one to detect. By default the rarer."""
    coverage: float | None = None
    """For a quantity, the share of true values that its intervals should hold. 0.9 by default."""
    max_epochs: int | None = None
    """Train the paper preset for at most this many epochs."""
    seed: int | None = None
    """One seed gives one result. 0 by default."""

    def settings(self, data: DataOptions) -> "ModelSettings":
        """The settings file's `[model]` table under the options typed."""
        from cirl.workflow import ModelSettings

        typed = self.model_dump(exclude_none=True, exclude={"regression"})
        if self.priors:
            typed["priors"] = _priors(self.priors)
        with suppress(ValueError):
            typed["threshold"] = float(self.threshold or "")
        return ModelSettings.checked(settings_table(data.settings, "model") | typed)

    def reading(self) -> dict[str, Any]:
        """What these options mean for reading, to pass on to `DataOptions.read`."""
        return self.model_dump(include={"regression"}, exclude_none=True)


def _priors(text: str) -> str | dict[str, float] | list[float]:
    cells = [cell.rpartition("=") for cell in text.split(",")]
    try:
        shares = {name.strip(): float(share) for name, _, share in cells}
    except ValueError:
        if text.strip().lower() == "equal":
            return "equal"
        raise CirlError(f"--priors {text}: give equal, or each class's share, as in sick=0.05,well=0.95.") from None
    return [float(share) for *_, share in cells] if "" in shares else shares
