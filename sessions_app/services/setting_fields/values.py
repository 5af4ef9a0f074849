"""The kinds of value that settings have, and how a form spells them."""

import re
from itertools import takewhile
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from sessions_app.engine import budget
from sessions_app.engine.cost import Tariff
from sessions_app.engine.text import storable

from .. import price_list

Strategy = Literal["window", "native"]


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("not a number")
    is_grouped = isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value.strip())
    return value.replace(",", "") if is_grouped else value


def number(default: float | None, least: float, most: float, title: str, description: str) -> Any:
    field: Any = Field(default, ge=least, le=most, title=title, description=description)
    field.metadata.append(BeforeValidator(_as_number))
    return field


def option(default: object, title: str, description: str) -> Any:
    return Field(default, title=title, description=description)


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    provider: str = ""
    model: str = Field(min_length=1)
    strategy: Strategy

    def __str__(self) -> str:
        model = f"{self.provider}/{self.model}" if self.provider else self.model
        return f"{model} = {self.strategy}"

    def covers(self, model: str) -> bool:
        """Whether it is for this model. Most harnesses name no provider, so none is needed."""
        return model in (self.model, f"{self.provider}/{self.model}")


def _pairs(text: str) -> list[tuple[str, str]]:
    """From "name = value", separated by commas."""
    parted = (entry.partition("=") for entry in text.split(",") if entry.strip())
    return [(name.strip(), value.strip()) for name, _is, value in parted]


def policies(value: Any) -> Any:
    """A form gives them as "model = strategy", separated by commas."""
    if not isinstance(value, str):
        return value
    return [{"model": model, "strategy": strategy} for model, strategy in _pairs(value)]


Dollars = Annotated[float, Field(ge=0, le=100_000)]


class Price(BaseModel):
    """Dollars for a million tokens. An omitted cache price keeps its listed ratio to input."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field(min_length=1, max_length=200)
    input: Dollars
    output: Dollars
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    cache_write_hour: Dollars | None = None

    def __str__(self) -> str:
        given = takewhile(lambda price: price is not None, list(dict(self).values())[1:])
        return f"{self.model} = {'/'.join(f'{price:.10g}' for price in given)}"

    def tariff(self, listed: Tariff | None) -> Tariff:
        def price(given: float | None, like: str, otherwise: float) -> float:
            if given is None and listed and listed.input:
                return self.input * float(getattr(listed, like)) / listed.input
            return otherwise if given is None else given

        read = price(self.cache_read, "read", self.input)
        write = price(self.cache_write, "write", self.input)
        hour = price(self.cache_write_hour, "hour", write)
        prices = self.input, self.output, read, write, hour
        return Tariff(*(each / price_list.MILLION for each in prices))


def prices(value: Any) -> Any:
    """A form gives them as "model = input/output/read/write/hour", separated by commas."""
    if not isinstance(value, str):
        return value
    rows = ([model, *figures.replace("$", "").split("/")] for model, figures in _pairs(value))
    names = [*Price.model_fields, "too many"]
    return [dict(zip(names, map(str.strip, row), strict=False)) for row in rows]


Text = Annotated[str, Field(max_length=1000), BeforeValidator(lambda v: storable(str(v)))]


def _known_placeholders(text: str) -> str:
    if re.search(r"\{\w+\}", budget.PLACEHOLDER.sub("", text)):
        raise ValueError("unknown placeholder")
    return text


Notice = Annotated[Text, AfterValidator(_known_placeholders)]


def _words(value: Any) -> Any:
    return (
        [word.strip() for word in value.split(",") if word.strip()]
        if isinstance(value, str)
        else value
    )


Words = Annotated[tuple[Text, ...], Field(max_length=200), BeforeValidator(_words)]
