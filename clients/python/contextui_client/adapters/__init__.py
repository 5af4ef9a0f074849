"""What the framework adapters share. It imports no framework."""

from .conversation import Conversation, Conversations
from .dumps import Codec, Place

__all__ = ["Codec", "Conversation", "Conversations", "Place"]
