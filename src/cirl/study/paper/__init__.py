"""The paper's study, run by its own protocol."""

from cirl.study.paper.reproduction import Reproduction, reproduce

__all__ = ["Reproduction", "reproduce"]
