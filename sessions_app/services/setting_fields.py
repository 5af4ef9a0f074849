"""Every setting, declared once for validation, the forms and the API's docs."""

import re
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import Annotated, Any, ClassVar, Literal

from django.utils.translation import gettext_noop as _
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from sessions_app.engine import budget, cost, tokens
from sessions_app.engine.billing import HOUR, Billing
from sessions_app.engine.cost import Prices, Tariff
from sessions_app.engine.injection import Limits
from sessions_app.engine.planners.triage import Rules, Screener
from sessions_app.engine.text import storable
from sessions_app.models import Session

from . import origins, price_list

LONGEST_RECORD = 4000
GLOBAL_ONLY = frozenset({"chat_origins", "model_prices", "retention_days"})
Strategy = Literal["window", "native"]


def _as_number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("not a number")
    is_grouped = isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value.strip())
    return value.replace(",", "") if is_grouped else value


def _number(default: float | None, least: float, most: float, title: str, description: str) -> Any:
    field: Any = Field(default, ge=least, le=most, title=title, description=description)
    field.metadata.append(BeforeValidator(_as_number))
    return field


def _option(default: object, title: str, description: str) -> Any:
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


def _policies(value: Any) -> Any:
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


def _prices(value: Any) -> Any:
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


class Topic(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    title: ClassVar[str]


class Injecting(Topic):
    title = _("Injection")

    enabled: bool = _option(
        True, _("Manage context"), _("When off, nothing is injected, recorded or newly folded.")
    )
    chat_origins: Annotated[list[str], BeforeValidator(origins.listed)] = _option(
        [], _("Web chats"), _("Origins whose pages may show the Context button's dialog.")
    )
    inject_into_messages: bool = _option(True, _("Inject"), _("Send the injection to the model."))
    max_injected: int = _number(5, 0, 1000, _("Records"), _("Records injected, from the top."))
    injection_place: Literal["message", "system"] = _option(
        "message", _("Place"), _("In the system prompt, each change to it costs the whole cache.")
    )
    max_global_injected: int | None = _number(
        None, 0, 1000, _("Pins"), _("Pins injected, from the top. By default, all.")
    )
    max_injection_chars: int = _number(
        800,
        100,
        200_000,
        _("Budget"),
        _("Characters in all injected records. Your text and pins are never cut."),
    )
    max_chars_per_record: int = _number(
        200,
        10,
        2 * LONGEST_RECORD,
        _("Characters per record"),
        _("An injected record is cut to this length. A pin never is."),
    )
    max_records_per_session: int = _number(
        200,
        1,
        5000,
        _("Record cap"),
        _("Past this many records, the oldest untouched automatic one is removed."),
    )
    summarize: bool = _option(
        True,
        _("Summarize with a model"),
        _("Let a model write records and folds, where one is available."),
    )


class Summarizing(Topic):
    title = _("Summaries")

    max_summary_chars: int = _number(
        400, 20, LONGEST_RECORD, _("Summary length"), _("Characters in a record's summary.")
    )
    max_description_chars: int = _number(
        200, 20, LONGEST_RECORD, _("Description length"), _("Characters in a record's description.")
    )
    summarize_timeout_ms: int = _number(
        20_000,
        100,
        300_000,
        _("Summary timeout"),
        _("Milliseconds to wait for a model before the extract is used."),
    )
    summarize_max_input_chars: int = _number(
        6000,
        200,
        1_000_000,
        _("Record input"),
        _("Characters of a turn that the model reads for its record."),
    )
    summarize_max_output_tokens: int = _number(
        300, 16, 100_000, _("Record output"), _("Tokens that the model may write for a record.")
    )
    summarize_chunk_chars: int = _number(
        60_000,
        1000,
        4_000_000,
        _("Fold chunk"),
        _("Characters of a fold's range that the model reads in one call."),
    )
    summarization_model: Text = _option(
        "", _("Summary model"), _("Ask for this model in place of the usual one.")
    )
    summarization_provider: Text = _option(
        "", _("Summary provider"), _("In DeepSeek Harness, the provider of that model.")
    )


class Windowing(Topic):
    title = _("Windows and handoffs")

    autopilot: Literal["manual", "guard", "saver", "sliding"] = _option(
        "guard", _("Autopilot"), _("The rule that queues edits unasked.")
    )
    context_window: int | None = _number(
        None,
        1000,
        100_000_000,
        _("Window size"),
        _("The model's window, if the harness does not tell it, or tells it wrongly."),
    )
    context_limit: int | None = _number(
        None,
        1000,
        100_000_000,
        _("Context limit"),
        _("Tokens that a request should stay under, if fewer than the window allows."),
    )
    tools: Literal["core", "full", "none"] = _option(
        "core", _("Model tools"), _("The tools that the model gets. A running agent keeps its set.")
    )
    budget_notices: bool = _option(
        True, _("Budget notices"), _("Tell a model that has our tools how full its window is.")
    )
    budget_notice_text: Notice = _option(
        "", _("Notice wording"), _("Your own, with {window}, {used} in percent and {remaining}.")
    )
    budget_warning_text: Notice = _option(
        "", _("Warning wording"), _("The same for the warning before a handoff.")
    )
    fallback_buffer_tokens: int = _number(
        8000,
        0,
        1_000_000,
        _("Warning margin"),
        _("The model is warned this many tokens before a handoff."),
    )
    retain_ratio: float = _number(
        0.16,
        0,
        0.6,
        _("Kept share"),
        _("The share of the limit that stays word for word when the limit is reached."),
    )
    handoff_summary: Literal["generated", "extractive"] = _option(
        "generated",
        _("Handoff summary"),
        _("Written by a model, where one is available, or extracted."),
    )
    handoff_max_chars: int = _number(
        16_000,
        8000,
        32_000,
        _("Handoff length"),
        _("Characters in a handoff, beside your words and the standing instructions."),
    )
    handoff_input_chars: int = _number(
        240_000,
        2000,
        4_000_000,
        _("Handoff input"),
        _("Characters of the window that a summary model reads in one call."),
    )
    max_overflow_retries: int = _number(
        1,
        0,
        5,
        _("Overflow retries"),
        _("Times to shorten a request that the provider refuses as too long."),
    )
    override_compaction: bool = _option(
        True,
        _("Replace the harness's compaction"),
        _("When off, only an explicit request opens a new window."),
    )
    default_strategy: Strategy = _option(
        "window",
        _("Default strategy"),
        _("Who relieves a full window, for models without a policy."),
    )
    model_policies: Annotated[tuple[Policy, ...], BeforeValidator(_policies)] = _option(
        (),
        _("Model policies"),
        _("Such as “deepseek-chat = native, gpt-5 = window”. The first match wins."),
    )


class Sliding(Topic):
    title = _("Sliding window")

    target_active_tokens: int = _number(
        35_000,
        500,
        100_000_000,
        _("Sliding target"),
        _("Tokens of messages at which the window moves."),
    )
    low_water_ratio: float = _number(
        0.5, 0.1, 0.8, _("Low-water mark"), _("The share of the target that a cut keeps.")
    )
    min_retained_nodes: int = _number(
        6, 1, 1000, _("Minimum tail"), _("Messages that a cut keeps, whatever their size.")
    )
    emergency_threshold_ratio: float = _number(
        0.85,
        0.1,
        1,
        _("Emergency mark"),
        _("At this share of the limit, the window moves whatever the target."),
    )
    emergency_summarization: bool = _option(
        True, _("Emergency summary"), _("At the emergency mark, let a model write the checkpoint.")
    )
    emergency_max_tokens: int = _number(
        8192,
        100,
        100_000,
        _("Summary output"),
        _("Tokens that a model may write for a checkpoint or handoff."),
    )


class Searching(Topic):
    title = _("Notes and search")

    search_default_limit: int = _number(
        3, 1, 50, _("Results"), _("Results of search_history, unless the model asks for more.")
    )
    max_excerpt_length: int = _number(
        1000, 50, 20_000, _("Excerpt length"), _("Characters around each match.")
    )
    search_max_scan_events: int = _number(
        20_000,
        1,
        10_000_000,
        _("Scan limit"),
        _("Messages that one search by the model reads; a cursor goes on from there."),
    )
    notes_hint: Text = _option(
        "Keep them current with update_notes.",
        _("Notes hint"),
        _("The line below the working note."),
    )
    retrieval_hint: Text = _option(
        "",
        _("Retrieval hint"),
        _("Replaces the sentence in a handoff on how to find earlier messages."),
    )


class Triaging(Topic):
    title = _("Triage")

    triage_enabled: bool = _option(
        True, _("Automatic triage"), _("Let the guard run the screeners under pressure.")
    )
    soft_ratio: float = _number(
        0.7,
        0.05,
        1,
        _("Soft pressure"),
        _("The share of the limit at which the guard starts triage."),
    )
    hard_ratio: float = _number(
        0.9,
        0.05,
        1,
        _("Hard pressure"),
        _("The share of the limit at which a report calls the pressure hard."),
    )
    min_savings_tokens: int = _number(
        2000,
        0,
        1_000_000,
        _("Least saving"),
        _("Triage and the saver do nothing for fewer tokens."),
    )
    steps_per_turn: int = _number(
        10,
        1,
        10_000,
        _("Steps per turn"),
        _("In every age below, this many steps count as one turn."),
    )
    reserve_turns: int = _number(
        3, 1, 1000, _("Reserve"), _("The newest turns, which no screener touches.")
    )
    stale_output: bool = _option(True, _("Stale output"), _("Replace old results by a stub."))
    stale_output_turns: int = _number(
        8, 0, 1000, _("Stale after"), _("Turns after which a result is stale.")
    )
    repeated_call: bool = _option(
        True, _("Repeated calls"), _("Of equal calls with equal output, keep the newest result.")
    )
    failed_call: bool = _option(
        True, _("Failed calls"), _("Fold an old failed step down to its error.")
    )
    failed_call_turns: int = _number(
        4, 0, 1000, _("Failed after"), _("Turns after which a failed step is folded.")
    )
    error_keep_chars: int = _number(
        400, 20, 100_000, _("Error length"), _("Characters of an error that stay.")
    )
    oversized_block: bool = _option(
        True, _("Oversized results"), _("Keep only both ends of a long result.")
    )
    cap_chars: int = _number(
        6000,
        100,
        10_000_000,
        _("Oversized from"),
        _("Characters past which a result is oversized."),
    )
    head_chars: int = _number(800, 0, 1_000_000, _("Head"), _("Characters kept from its start."))
    tail_chars: int = _number(400, 0, 1_000_000, _("Tail"), _("Characters kept from its end."))
    stale_reasoning: bool = _option(
        True, _("Stale reasoning"), _("Drop old reasoning, where the provider allows it.")
    )
    keep_turns: int = _number(3, 0, 1000, _("Reasoning kept"), _("Turns whose reasoning stays."))
    exempt_tools: Words = _option(
        ("task", "skill", "todowrite", "todoread", "write", "edit", "batch"),
        _("Exempt tools"),
        _("Names, separated by commas. Case and underscores do not matter."),
    )
    exempt_file_patterns: Words = _option(
        (), _("Exempt paths"), _("Patterns such as **/*.lock, separated by commas.")
    )
    summary_cap_chars: int = _number(
        20_000, 200, 1_000_000, _("Summary cap"), _("Characters in the summary of a failed step.")
    )
    summary_head_ratio: float = _number(
        0.4,
        0,
        1,
        _("Summary head"),
        _("The share of a capped summary that is taken from its start."),
    )

    @property
    def triage_rules(self) -> Rules:
        return Rules(
            screeners={screener for screener in Screener if getattr(self, screener)},
            steps_per_turn=self.steps_per_turn,
            reserve=self.reserve_turns,
            stale_after=self.stale_output_turns,
            failed_after=self.failed_call_turns,
            reasoning_kept=self.keep_turns,
            error_chars=self.error_keep_chars,
            cap_chars=self.cap_chars,
            head_chars=self.head_chars,
            tail_chars=self.tail_chars,
            summary_chars=self.summary_cap_chars,
            summary_head=self.summary_head_ratio,
            exempt_tools=self.exempt_tools,
            exempt_paths=self.exempt_file_patterns,
        )


class Saving(Topic):
    title = _("Saver")

    saver_keep_steps: int = _number(
        3, 1, 1000, _("Steps kept"), _("The newest steps, which stay whole.")
    )
    saver_keep_read_steps: int = _number(
        8, 0, 30, _("Reads kept"), _("Steps for which a source file that was read stays whole.")
    )
    guard_saves_from_tokens: int = _number(
        120_000,
        0,
        100_000_000,
        _("Guard saves from"),
        _("The size of request from which the guard too digests old steps whenever that pays."),
    )
    cache_read_price: float | None = _number(
        None,
        0,
        1,
        _("Cache read price"),
        _("As a multiple of the input price. By default, the model's."),
    )
    cache_write_price: float | None = _number(
        None,
        1,
        10,
        _("Cache write price"),
        _("As a multiple of the input price. By default, the model's."),
    )

    def adjusted(self, tariff: Tariff) -> Tariff:
        if self.cache_read_price is not None:
            tariff = tariff._replace(read=tariff.input * self.cache_read_price)
        if write := (self.cache_write_price or 0) * tariff.input:
            tariff = tariff._replace(write=write, hour=write)
        return tariff


class Pricing(Topic):
    title = _("Prices")

    model_prices: Annotated[tuple[Price, ...], BeforeValidator(_prices)] = _option(
        (),
        _("Model prices"),
        _(
            "Dollars for a million tokens, as “my-model = 3/15/0.3/3.75/6”: input, output, and if "
            "there is a cache, its reads, writes and one-hour writes. A name may have a *."
        ),
    )

    def tariff(self, model: str, *, slot: int, prompt: int) -> Tariff | None:
        listed = price_list.tariff(model, slot=slot, prompt=prompt)
        for own in self.model_prices:
            if own.model == model or fnmatchcase(model.lower(), own.model.lower()):
                return own.tariff(listed)
        return listed


class Keeping(Topic):
    title = _("Retention")

    retention_days: int | None = _number(
        None,
        1,
        36_500,
        _("Delete idle sessions"),
        _("After this many days without a step, for good. Pins stay."),
    )


TOPICS: tuple[type[Topic], ...] = (
    Injecting,
    Summarizing,
    Windowing,
    Triaging,
    Saving,
    Sliding,
    Searching,
    Pricing,
    Keeping,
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
