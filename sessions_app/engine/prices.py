"""What a prompt cache charges, as multiples of the model's input price."""

import re
from typing import NamedTuple


class Prices(NamedTuple):
    read: float
    write: float

    def of(self, *, cached: float, fresh: float) -> float:
        return self.read * cached + self.write * fresh


USUAL = Prices(0.1, 1.25)
BY_MODEL = (
    (r"deepseek.*pro", Prices(0.033, 1)),
    (r"deepseek", Prices(0.02, 1)),
    (r"fable-5[.-][12]\b", Prices(0.025, 1.25)),
    (r"(?:opus|sonnet)-5[.-][56]\b|gpt-6\.[1-3]", Prices(0.05, 1.25)),
    (r"gpt-4o", Prices(0.5, 1)),
    (r"gpt-4\.1", Prices(0.25, 1)),
    (r"gpt-5(?!\.6)", Prices(0.1, 1)),
)


def of_model(model: str) -> Prices:
    return next((found for name, found in BY_MODEL if re.search(name, model.lower())), USUAL)
