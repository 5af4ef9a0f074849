"""Reading a request's JSON, within limits."""

import json
from typing import Any

from django.http import HttpRequest
from ninja.parser import Parser

from sessions_app.formats import limits


class BoundedParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if limits.too_many_values(request.body):
            raise ValueError(f"it holds more than {limits.MOST_VALUES:,} JSON values")
        try:
            return limits.shallow(json.loads(request.body, object_hook=limits.let_others_run))
        except RecursionError:
            raise ValueError(f"it is nested more than {limits.DEEPEST} levels deep") from None
