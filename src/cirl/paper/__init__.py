"""The paper's study, run by its own protocol."""

from cirl.paper.reproduction import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
