"""What a hook and the server say to each other in a step. See docs/hook-protocol.md."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
)

from sessions_app.engine.text import clip, storable
from sessions_app.formats import FORMATS
from sessions_app.formats.limits import MOST_MESSAGES

Json = dict[str, Any]
Run = tuple[NonNegativeInt, NonNegativeInt]
# Before, since a length cannot be checked on text with half a character in it.
Text = Annotated[str, BeforeValidator(lambda v: storable(v) if isinstance(v, str) else v)]
Tokens = Annotated[int, Field(gt=0, le=10**9)]


def _known_format(name: str) -> str:
    if name not in FORMATS:
        raise ValueError(f"the formats are {', '.join(FORMATS)}")
    return name


FormatName = Annotated[str, AfterValidator(_known_format)]


class About(BaseModel):
    """Facts about the session. One that is left out keeps its value."""

    model_config = ConfigDict(extra="forbid")

    title: Annotated[Text, AfterValidator(lambda title: clip(title, 200))] = ""
    project: Text = Field("", max_length=4096, description="The working directory.")
    parent: Text = Field("", max_length=200, description="For a subagent, its parent's id.")
    forked_from: Text = Field("", max_length=200, description="Its notes are copied, once.")
    harness: Text = Field("", max_length=100)
    model: Text = Field("", max_length=200)
    window: Tokens | None = None
    compacts_at: Tokens | None = Field(None, description="Where the harness compacts by itself.")
    offers_tools: bool = Field(default=True, description="The model is given our tools.")
    tool_prefix: str = Field("", pattern=r"^[\w.-]{0,64}$", description="Before each tool's name.")
    launch: str = Field("", pattern=r"^\w{0,64}$", description="/launches/ID/ leads to it.")
    lends_model: bool = Field(default=False, description="The hook runs summary jobs.")


class Hook(BaseModel):
    model_config = ConfigDict(extra="forbid")

    format: FormatName
    writer: Text = Field(min_length=1, max_length=64, description="Random, one per client.")
    phase: Literal["request", "turn_end", "sync"] = Field(
        "request", description="Edits land only before a request."
    )
    revision: NonNegativeInt | None = Field(None, description="From the last answer, if any.")
    base: Literal["history", "request"] | None = Field(
        None, description="The list that runs refer to: as last given, or with its splices applied."
    )
    messages: list[Annotated[Json | Run, Field(union_mode="left_to_right")]] = Field(
        description="The whole history: messages, and [start, stop] runs of the base.",
        max_length=MOST_MESSAGES,
        fail_fast=True,
    )
    continues: bool = Field(default=False, description="The next part of a history sent in parts.")
    amends: bool = Field(default=False, description="The last step's history was wrong and unsent.")
    failed: Text = Field("", max_length=2000, description="Why the last edits were not applied.")
    overflow: bool = Field(default=False, description="The provider found the request too long.")
    unmanaged: bool = Field(default=False, description="The last requests were not our answers.")
    system: str | list[Any] | None = Field(None, description="Only when it has changed.")
    tools: list[Any] | None = Field(None, description="Only when they have changed.")
    usage: Json | None = Field(None, description="The provider's figures for the newest reply.")
    about: About | None = None
    at: AwareDatetime | None = Field(None, description="For a replay: when the step was taken.")
    settings: Json = Field({}, description="A new session's own. An existing one ignores them.")


class SideCharge(BaseModel):
    """A request whose usage no step will report."""

    model_config = ConfigDict(extra="forbid")

    model: Text = Field(max_length=200)
    usage: Json
    purpose: Literal["side", "step"] = "side"


class ReadySplice(BaseModel):
    start: int
    stop: int
    messages: list[Json]


class SideRequest(BaseModel):
    """A request beside the conversation, such as the harness's own compaction."""

    format: FormatName
    messages: list[Json] = Field(max_length=MOST_MESSAGES, fail_fast=True)


class Behind(BaseModel):
    """The same job, asked so that the model reads the conversation from its cache."""

    length: int = Field(description="Send this many messages of the request,")
    message: Json = Field(description="and then this one, with the usual system prompt and tools.")


class LentJob(BaseModel):
    id: int
    system: str
    prompt: str
    model: str = Field(description="The model to ask, where not the session's own.")
    provider: str = Field(description="That model's provider, where not the session's own.")
    behind: Behind | None
    max_tokens: int
    timeout: float


class Answer(BaseModel):
    revision: int
    kept: int = Field(0, description="How many of the last answer's splices come before these.")
    splices: list[ReadySplice] = Field(description="They turn the history into the request.")
    pending: float = Field(0, description="Seconds that a summary may still take; ask again.")
    confirm: bool = Field(default=False, description="Edits landed; confirm with a sync step.")
    jobs: list[LentJob] = []
    system: str = Field("", description="For the end of a system prompt that travels apart.")
    warning: str = Field("", description="For the hook to log: a message could not be read.")


class JobResult(BaseModel):
    text: Text = ""
    error: Text = ""
    finish_reason: Text = Field(
        default="", description="The provider's. A cut-off text is not used."
    )
    usage: Json | None = None
