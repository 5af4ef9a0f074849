"""Retrying an overflow in the Agents SDK, whose input filter runs only once for each step."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing
from functools import partial
from typing import Any

from agents import Model, ModelProvider

# Given the error, the instructions and the input, it returns the next input or raises the error.
Recover = Callable[[Exception, str | None, Any], Awaitable[list[Any]]]


class RetryingProvider(ModelProvider):
    """For the models that are given by name."""

    def __init__(self, provider: ModelProvider, recover: Recover) -> None:
        self._provider, self._recover = provider, recover

    def __getattr__(self, name: str) -> Any:
        return getattr(self._provider, name)

    def get_model(self, model_name: str | None) -> Model:
        return retrying(self._provider.get_model(model_name), self._recover)

    async def aclose(self) -> None:
        await self._provider.aclose()


def retrying(model: Model, recover: Recover) -> Model:
    """The SDK goes by a model's class, so a wrapper around it would change the requests."""
    for name, wrapper in (("get_response", _respond), ("stream_response", _stream)):
        method = getattr(model, name)
        if getattr(method, "func", None) is not wrapper:
            vars(model)[name] = partial(wrapper, method, recover)
    return model


class Call:
    """A model's arguments, passed on as they came: by name, or with these two first."""

    def __init__(self, given: tuple[Any, ...], named: dict[str, Any]) -> None:
        self.given, self.named = list(given), named

    async def mend(self, recover: Recover, error: Exception) -> None:
        instructions = self.given[0] if self.given else self.named["system_instructions"]
        if "input" in self.named:
            self.named["input"] = await recover(error, instructions, self.named["input"])
        else:
            self.given[1] = await recover(error, instructions, self.given[1])


async def _respond(ask: Callable[..., Any], recover: Recover, *given: Any, **named: Any) -> Any:
    call = Call(given, named)
    while True:
        try:
            return await ask(*call.given, **call.named)
        except Exception as error:
            await call.mend(recover, error)


async def _stream(
    ask: Callable[..., Any], recover: Recover, *given: Any, **named: Any
) -> AsyncIterator[Any]:
    call = Call(given, named)
    while True:
        try:
            async with aclosing(ask(*call.given, **call.named)) as events:
                async for event in events:
                    yield event
            return
        except Exception as error:
            await call.mend(recover, error)
