"""Reading a request's JSON, within limits."""

import codecs
from typing import Any

from django.http import HttpRequest
from ninja.parser import Parser

from sessions_app.formats import limits


class BoundedParser(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        if limits.too_many_values(request.body):
            raise ValueError(f"it holds more than {limits.MOST_VALUES:,} JSON values")
        try:
            value = limits.shallow(limits.loads(request.body.removeprefix(codecs.BOM_UTF8)))
        except RecursionError:
            raise ValueError(f"it is nested more than {limits.DEEPEST} levels deep") from None
        if limits.too_much_text(value, size=len(request.body)):
            raise ValueError(f"its text takes over {limits.MOST_TEXT // 2**20} MB of memory")
        return value
