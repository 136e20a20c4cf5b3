"""The options of every command that fits a model."""

from typing import TYPE_CHECKING, Any, Literal

from cyclopts import Parameter
from pydantic import BaseModel, ConfigDict

from cirl.cli.data_options import DataOptions, settings_table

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
    max_epochs: int | None = None
    """Train the paper preset for at most this many epochs."""
    seed: int | None = None
    """One seed gives one result. 0 by default."""

    def settings(self, data: DataOptions) -> "ModelSettings":
        """The settings file's `[model]` table under the options typed."""
        from cirl.workflow import ModelSettings

        typed = self.model_dump(exclude_none=True, exclude={"regression"})
        return ModelSettings.checked(settings_table(data.settings, "model") | typed)

    def reading(self) -> dict[str, Any]:
        """What these options mean for reading, to pass on to `DataOptions.read`."""
        return self.model_dump(include={"regression"}, exclude_none=True)
