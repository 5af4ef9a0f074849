"""The pre-step hook that puts an agent's context under contextui."""

from .asynchronous import AsyncContext
from .context import Context
from .jobs import Summary, SummaryJob

__all__ = ["AsyncContext", "Context", "Summary", "SummaryJob"]
