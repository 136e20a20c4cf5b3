from tests.study.conftest import make, stand_in

__all__ = ["make", "stand_in"]
