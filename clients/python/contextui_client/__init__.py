"""The pre-step hook that puts an agent's context under contextui."""

from .asynchronous import AsyncContext
from .context import Context
from .jobs import Summary, SummaryJob
from .overflow import is_overflow

__all__ = ["AsyncContext", "Context", "Summary", "SummaryJob", "is_overflow"]
