"""Every setting, declared once for validation, the forms and the API's docs."""

from fnmatch import fnmatchcase
from typing import Annotated, ClassVar, Literal

from django.utils.translation import gettext_noop as _
from pydantic import BaseModel, BeforeValidator, ConfigDict

from sessions_app.engine.cost import Tariff
from sessions_app.engine.planners.triage import Rules, Screener

from .. import origins, price_list
from .values import Notice, Policy, Price, Strategy, Text, Words, number, option, policies, prices

LONGEST_RECORD = 4000
GLOBAL_ONLY = frozenset({"chat_origins", "model_prices", "retention_days"})


class Topic(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    title: ClassVar[str]


class Injecting(Topic):
    title = _("Injection")

    enabled: bool = option(
        True, _("Manage context"), _("When off, nothing is injected, recorded or newly folded.")
    )
    chat_origins: Annotated[list[str], BeforeValidator(origins.listed)] = option(
        [], _("Web chats"), _("Origins whose pages may show the Context button's dialog.")
    )
    inject_into_messages: bool = option(True, _("Inject"), _("Send the injection to the model."))
    max_injected: int = number(5, 0, 1000, _("Records"), _("Records injected, from the top."))
    injection_place: Literal["message", "system"] = option(
        "message", _("Place"), _("In the system prompt, each change to it costs the whole cache.")
    )
    max_global_injected: int | None = number(
        None, 0, 1000, _("Pins"), _("Pins injected, from the top. By default, all.")
    )
    max_injection_chars: int = number(
        800,
        100,
        200_000,
        _("Budget"),
        _("Characters in all injected records. Your text and pins are never cut."),
    )
    max_chars_per_record: int = number(
        200,
        10,
        2 * LONGEST_RECORD,
        _("Characters per record"),
        _("An injected record is cut to this length. A pin never is."),
    )
    max_records_per_session: int = number(
        200,
        1,
        5000,
        _("Record cap"),
        _("Past this many records, the oldest untouched automatic one is removed."),
    )
    summarize: bool = option(
        True,
        _("Summarize with a model"),
        _("Let a model write records and folds, where one is available."),
    )


class Summarizing(Topic):
    title = _("Summaries")

    max_summary_chars: int = number(
        400, 20, LONGEST_RECORD, _("Summary length"), _("Characters in a record's summary.")
    )
    max_description_chars: int = number(
        200, 20, LONGEST_RECORD, _("Description length"), _("Characters in a record's description.")
    )
    summarize_timeout_ms: int = number(
        20_000,
        100,
        300_000,
        _("Summary timeout"),
        _("Milliseconds to wait for a model before the extract is used."),
    )
    summarize_max_input_chars: int = number(
        6000,
        200,
        1_000_000,
        _("Record input"),
        _("Characters of a turn that the model reads for its record."),
    )
    summarize_max_output_tokens: int = number(
        300, 16, 100_000, _("Record output"), _("Tokens that the model may write for a record.")
    )
    summarize_chunk_chars: int = number(
        60_000,
        1000,
        4_000_000,
        _("Fold chunk"),
        _("Characters of a fold's range that the model reads in one call."),
    )
    summarization_model: Text = option(
        "", _("Summary model"), _("Ask for this model in place of the usual one.")
    )
    summarization_provider: Text = option(
        "", _("Summary provider"), _("In DeepSeek Harness, the provider of that model.")
    )


class Windowing(Topic):
    title = _("Windows and handoffs")

    autopilot: Literal["manual", "guard", "saver", "sliding"] = option(
        "guard", _("Autopilot"), _("The rule that queues edits unasked.")
    )
    context_window: int | None = number(
        None,
        1000,
        100_000_000,
        _("Window size"),
        _("The model's window, if the harness does not tell it, or tells it wrongly."),
    )
    context_limit: int | None = number(
        None,
        1000,
        100_000_000,
        _("Context limit"),
        _("Tokens that a request should stay under, if fewer than the window allows."),
    )
    tools: Literal["core", "full", "none"] = option(
        "core", _("Model tools"), _("The tools that the model gets. A running agent keeps its set.")
    )
    budget_notices: bool = option(
        True, _("Budget notices"), _("Tell a model that has our tools how full its window is.")
    )
    budget_notice_text: Notice = option(
        "", _("Notice wording"), _("Your own, with {window}, {used} in percent and {remaining}.")
    )
    budget_warning_text: Notice = option(
        "", _("Warning wording"), _("The same for the warning before a handoff.")
    )
    fallback_buffer_tokens: int = number(
        8000,
        0,
        1_000_000,
        _("Warning margin"),
        _("The model is warned this many tokens before a handoff."),
    )
    retain_ratio: float = number(
        0.16,
        0,
        0.6,
        _("Kept share"),
        _("The share of the limit that stays word for word when the limit is reached."),
    )
    handoff_summary: Literal["generated", "extractive"] = option(
        "generated",
        _("Handoff summary"),
        _("Written by a model, where one is available, or extracted."),
    )
    handoff_max_chars: int = number(
        16_000,
        8000,
        32_000,
        _("Handoff length"),
        _("Characters in a handoff, beside your words and the standing instructions."),
    )
    handoff_input_chars: int = number(
        240_000,
        2000,
        4_000_000,
        _("Handoff input"),
        _("Characters of the window that a summary model reads in one call."),
    )
    max_overflow_retries: int = number(
        1,
        0,
        5,
        _("Overflow retries"),
        _("Times to shorten a request that the provider refuses as too long."),
    )
    override_compaction: bool = option(
        True,
        _("Replace the harness's compaction"),
        _("When off, only an explicit request opens a new window."),
    )
    default_strategy: Strategy = option(
        "window",
        _("Default strategy"),
        _("Who relieves a full window, for models without a policy."),
    )
    model_policies: Annotated[tuple[Policy, ...], BeforeValidator(policies)] = option(
        (),
        _("Model policies"),
        _("Such as “deepseek-chat = native, gpt-5 = window”. The first match wins."),
    )


class Sliding(Topic):
    title = _("Sliding window")

    target_active_tokens: int = number(
        35_000,
        500,
        100_000_000,
        _("Sliding target"),
        _("Tokens of messages at which the window moves."),
    )
    low_water_ratio: float = number(
        0.5, 0.1, 0.8, _("Low-water mark"), _("The share of the target that a cut keeps.")
    )
    min_retained_nodes: int = number(
        6, 1, 1000, _("Minimum tail"), _("Messages that a cut keeps, whatever their size.")
    )
    emergency_threshold_ratio: float = number(
        0.85,
        0.1,
        1,
        _("Emergency mark"),
        _("At this share of the limit, the window moves whatever the target."),
    )
    emergency_summarization: bool = option(
        True, _("Emergency summary"), _("At the emergency mark, let a model write the checkpoint.")
    )
    emergency_max_tokens: int = number(
        8192,
        100,
        100_000,
        _("Summary output"),
        _("Tokens that a model may write for a checkpoint or handoff."),
    )


class Searching(Topic):
    title = _("Notes and search")

    search_default_limit: int = number(
        3, 1, 50, _("Results"), _("Results of search_history, unless the model asks for more.")
    )
    max_excerpt_length: int = number(
        1000, 50, 20_000, _("Excerpt length"), _("Characters around each match.")
    )
    search_max_scan_events: int = number(
        20_000,
        1,
        10_000_000,
        _("Scan limit"),
        _("Messages that one search by the model reads; a cursor goes on from there."),
    )
    notes_hint: Text = option(
        "Keep them current with update_notes.",
        _("Notes hint"),
        _("The line below the working note."),
    )
    retrieval_hint: Text = option(
        "",
        _("Retrieval hint"),
        _("Replaces the sentence in a handoff on how to find earlier messages."),
    )


class Triaging(Topic):
    title = _("Triage")

    triage_enabled: bool = option(
        True, _("Automatic triage"), _("Let the guard run the screeners under pressure.")
    )
    soft_ratio: float = number(
        0.7,
        0.05,
        1,
        _("Soft pressure"),
        _("The share of the limit at which the guard starts triage."),
    )
    hard_ratio: float = number(
        0.9,
        0.05,
        1,
        _("Hard pressure"),
        _("The share of the limit at which a report calls the pressure hard."),
    )
    min_savings_tokens: int = number(
        2000,
        0,
        1_000_000,
        _("Least saving"),
        _("Triage and the saver do nothing for fewer tokens."),
    )
    steps_per_turn: int = number(
        10,
        1,
        10_000,
        _("Steps per turn"),
        _("In every age below, this many steps count as one turn."),
    )
    reserve_turns: int = number(
        3, 1, 1000, _("Reserve"), _("The newest turns, which no screener touches.")
    )
    stale_output: bool = option(True, _("Stale output"), _("Replace old results by a stub."))
    stale_output_turns: int = number(
        8, 0, 1000, _("Stale after"), _("Turns after which a result is stale.")
    )
    repeated_call: bool = option(
        True, _("Repeated calls"), _("Of equal calls with equal output, keep the newest result.")
    )
    failed_call: bool = option(
        True, _("Failed calls"), _("Fold an old failed step down to its error.")
    )
    failed_call_turns: int = number(
        4, 0, 1000, _("Failed after"), _("Turns after which a failed step is folded.")
    )
    error_keep_chars: int = number(
        400, 20, 100_000, _("Error length"), _("Characters of an error that stay.")
    )
    oversized_block: bool = option(
        True, _("Oversized results"), _("Keep only both ends of a long result.")
    )
    cap_chars: int = number(
        6000,
        100,
        10_000_000,
        _("Oversized from"),
        _("Characters past which a result is oversized."),
    )
    head_chars: int = number(800, 0, 1_000_000, _("Head"), _("Characters kept from its start."))
    tail_chars: int = number(400, 0, 1_000_000, _("Tail"), _("Characters kept from its end."))
    stale_reasoning: bool = option(
        True, _("Stale reasoning"), _("Drop old reasoning, where the provider allows it.")
    )
    keep_turns: int = number(3, 0, 1000, _("Reasoning kept"), _("Turns whose reasoning stays."))
    exempt_tools: Words = option(
        ("task", "skill", "todowrite", "todoread", "write", "edit", "batch"),
        _("Exempt tools"),
        _("Names, separated by commas. Case and underscores do not matter."),
    )
    exempt_file_patterns: Words = option(
        (), _("Exempt paths"), _("Patterns such as **/*.lock, separated by commas.")
    )
    summary_cap_chars: int = number(
        20_000, 200, 1_000_000, _("Summary cap"), _("Characters in the summary of a failed step.")
    )
    summary_head_ratio: float = number(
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

    saver_keep_steps: int = number(
        3, 1, 1000, _("Steps kept"), _("The newest steps, which stay whole.")
    )
    saver_keep_read_steps: int = number(
        8, 0, 30, _("Reads kept"), _("Steps for which a source file that was read stays whole.")
    )
    guard_saves_from_tokens: int = number(
        120_000,
        0,
        100_000_000,
        _("Guard saves from"),
        _("The size of request from which the guard too digests old steps whenever that pays."),
    )
    cache_read_price: float | None = number(
        None,
        0,
        1,
        _("Cache read price"),
        _("As a multiple of the input price. By default, the model's."),
    )
    cache_write_price: float | None = number(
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

    model_prices: Annotated[tuple[Price, ...], BeforeValidator(prices)] = option(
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

    retention_days: int | None = number(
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
