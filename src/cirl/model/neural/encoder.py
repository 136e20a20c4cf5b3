"""A trained network as fitted parts."""

from dataclasses import dataclass

from cirl.model.core.arrays import Array, Weights, part, present_mean
from cirl.model.core.parts import Encoding, Part
from cirl.model.neural.network import Network
from cirl.model.preprocessing.preprocessor import Responses


@dataclass(frozen=True, eq=False, repr=False)
class NeuralEncoder(Part):
    """The convolutional encoder, and the decoder if there is one."""

    network: Network
    weights: Weights

    def __call__(self, responses: Responses, with_errors: bool = False) -> Encoding:
        xp = responses.values.__array_namespace__()
        values, present = xp.permute_dims(responses.values, (0, 2, 1)), xp.permute_dims(responses.present, (0, 2, 1))
        task, confounder = self.network.encode(self.weights, values, xp.max(present, axis=2))
        if not (with_errors and self.network.rebuilt):
            return Encoding(task, confounder)
        error = self.network.decode(self.weights, task, confounder, xp.max(present, axis=2)) - values
        return Encoding(task, confounder, errors=present_mean(error * error * present, present, 1)[:, 0])

    def mean_response(self) -> None:
        return None


@dataclass(frozen=True, eq=False, repr=False)
class NeuralReadout(Part):
    network: Network
    weights: Weights

    def __call__(self, task: Array) -> Array:
        return self.network.answer(self.weights, task)


def as_parts(network: Network, weights: Weights) -> tuple[NeuralEncoder, NeuralReadout]:
    coding = part(weights, "encoder.") | part(weights, "decoder.")
    return NeuralEncoder(network, coding), NeuralReadout(network, part(weights, "head."))
