"""What the framework adapters share. It imports no framework."""

from .conversation import Conversation, Conversations
from .dumps import Codec, Place
from .overflow import is_overflow

__all__ = ["Codec", "Conversation", "Conversations", "Place", "is_overflow"]
