"""What the framework adapters share. It imports no framework."""

from .conversation import Conversation, Conversations
from .overflow import is_overflow
from .transcript import Codec
from .watch import Place

__all__ = ["Codec", "Conversation", "Conversations", "Place", "is_overflow"]
