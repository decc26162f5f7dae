import inspect
import math
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import pytest
from pydantic import Field

from cosgnn.errors import InputError
from cosgnn.options import Count, Dropout, Flag, NonNegative, check_fields, checked


@dataclass(frozen=True, kw_only=True, slots=True)
class Base:
    cost: Annotated[float, Field(ge=0.5, le=1000)] | Literal["auto"] = "auto"
    normalize: bool = True
    intersects: ClassVar[bool] = False

    def __post_init__(self):
        check_fields(self)


@dataclass(frozen=True, kw_only=True, slots=True)
class Settings(Base):
    depth: Count = 1
    dropout: Dropout = 0
    weight: NonNegative = 0
    norm: Flag = False
    readout: Literal["mean", "sum"] = "mean"


@pytest.mark.parametrize(
    ("name", "value", "rule"),
    [
        ("cost", "high", "a number from 0.5 to 1,000 or auto"),
        ("normalize", 1, "true or false"),
        ("norm", "yes", "true or false"),
        ("readout", "max", "one of mean, sum"),
        ("dropout", 1, "a number of at least 0 and below 1"),
        *(("depth", value, "a whole number of at least 1") for value in (0, 2.0, True, "2")),
        *(("weight", value, "a number of at least 0") for value in (math.nan, math.inf, True)),
    ],
)
def test_a_refusal_gives_the_option_the_rule_and_the_value(name, value, rule):
    with pytest.raises(InputError) as refusal:
        Settings(**{name: value})
    assert str(refusal.value) == f"{name} must be {rule}, got {value!r}."


def test_allowed_values_are_not_converted():
    settings = Settings(cost=2, norm=1)
    assert (type(settings.cost), type(settings.norm)) == (int, int)


def test_a_checked_constructor_keeps_its_signature_and_checks_only_stated_rules():
    class Network:
        @checked
        def __init__(self, channels: int, depth: Count = 3, *sizes, hops: Count = 1):
            pass

    assert list(inspect.signature(Network).parameters) == ["channels", "depth", "sizes", "hops"]
    Network("any", 2, 0, 0)
    with pytest.raises(InputError, match="depth must"):
        Network(1, 0)
    with pytest.raises(InputError, match="hops must"):
        Network(1, hops=0)
