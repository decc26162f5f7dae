from tests.training.conftest import gpu

__all__ = ["gpu"]
