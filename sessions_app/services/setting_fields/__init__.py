"""The settings as one object, and the limits and prices that follow from them."""

from sessions_app.engine import cost, tokens
from sessions_app.engine.billing import HOUR, Billing
from sessions_app.engine.cost import Prices, Tariff
from sessions_app.engine.injection import Limits
from sessions_app.models import Session

from .. import price_list
from .topics import (
    Injecting,
    Keeping,
    Pricing,
    Saving,
    Searching,
    Sliding,
    Summarizing,
    Triaging,
    Windowing,
)


def _listed_window(session: Session) -> int | None:
    """A request that was larger shows that the list is out of date."""
    window = price_list.window(session.model)
    return window if window and session.meter.get("reported", 0) <= window else None


class Settings(
    Keeping, Pricing, Searching, Sliding, Saving, Triaging, Windowing, Summarizing, Injecting
):
    @property
    def injection_limits(self) -> Limits:
        return Limits(
            pins=self.max_global_injected,
            records=self.max_injected,
            chars=self.max_injection_chars,
            chars_per_record=self.max_chars_per_record,
        )

    def window_size(self, session: Session) -> int | None:
        known = self.context_window or session.window or _listed_window(session)
        return tokens.input_cap(known, session.model)

    def prices(self, session: Session) -> Prices:
        """Those of its cache, as this session really pays them."""
        billing = Billing(**session.billing)
        now = self.present_tariff(session)
        tariff = self.adjusted(now if now and now.input else cost.IN_TOKENS)
        write = tariff.hour if billing.lifetime == HOUR else tariff.write
        listed = Prices(tariff.read / tariff.input, write / tariff.input)
        return billing.as_paid(listed) if self.cache_read_price is None else listed

    def present_tariff(self, session: Session) -> Tariff | None:
        return self.tariff(
            session.model, slot=price_list.slot_of(session.last_seen), prompt=session.tokens
        )

    def limit(self, session: Session) -> int | None:
        return tokens.limit(
            setting=self.context_limit,
            window=self.window_size(session),
            compacts_at=session.compacts_at,
        )

    def hands_off(self, model: str) -> bool:
        """Whether we relieve this model's window, or leave that to its harness."""
        matching = (policy.strategy for policy in self.model_policies if policy.covers(model))
        return self.override_compaction and next(matching, self.default_strategy) == "window"
