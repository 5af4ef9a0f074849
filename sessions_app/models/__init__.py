"""What is stored. Reads may use these directly; every write goes through a service."""

from .accounts import Token
from .charges import Charge, Review
from .edits import Edit, Job, Protection, Writer
from .imports import Deletion, Folder, LastImport
from .memory import Note, Window
from .records import Injection, Pin, Record
from .sessions import Message, Preferences, Session, Step

__all__ = [
    "Charge",
    "Deletion",
    "Edit",
    "Folder",
    "Injection",
    "Job",
    "LastImport",
    "Message",
    "Note",
    "Pin",
    "Preferences",
    "Protection",
    "Record",
    "Review",
    "Session",
    "Step",
    "Token",
    "Window",
    "Writer",
]
