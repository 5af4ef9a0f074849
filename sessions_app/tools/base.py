import inspect
import json
from abc import abstractmethod
from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from sessions_app.formats import Json
from sessions_app.models import Session


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def page_of(text: str, *, offset: int, limit: int, **about: object) -> str:
    """A line of JSON that says where the next page starts, and then the text as it is."""
    stop = offset + limit
    header = {"total_chars": len(text), "next_offset_chars": stop if stop < len(text) else None}
    return f"{as_json(about | header)}\n{text[offset:stop]}"


class Tool(BaseModel):
    """A tool's fields are its arguments, and its docstring is what the model is told."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    name: ClassVar[str]

    @abstractmethod
    def run(self, session: Session) -> str: ...

    @classmethod
    def definition(cls) -> tuple[str, str, Json]:
        schema = cls.model_json_schema()
        # Every token of a definition is paid for at every step.
        properties = {
            name: {key: value for key, value in field.items() if key != "title" and value != ""}
            for name, field in schema["properties"].items()
        }
        required = schema.get("required", [])
        parameters = {"type": "object", "properties": properties, "required": required}
        return cls.name, " ".join((inspect.getdoc(cls) or "").split()), parameters
