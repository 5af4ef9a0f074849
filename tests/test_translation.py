"""After changing a marked string, run scripts/translate.py."""

import re

import pytest
from django.contrib.humanize.templatetags.humanize import intcomma
from django.utils import translation

from scripts import translate
from sessions_app.services.edits import reasons

PLACEHOLDER = re.compile(r"%\(\w+\)s|\{[^{}]*\}|</?\w+[^>]*>")


@pytest.fixture(scope="module")
def catalog():
    return translate.updated()


def test_every_string_is_translated(catalog):
    assert translate.untranslated(catalog) == []


def test_the_compiled_catalog_is_current(catalog):
    assert translate.COMPILED.read_bytes() == translate.compiled(catalog)


def test_translations_keep_their_placeholders_and_markup(catalog):
    pairs = [
        (m.id[-1], m.string[0]) if m.pluralizable else (m.id, m.string) for m in catalog if m.id
    ]
    assert [ours for ours, theirs in pairs if placeholders(ours) != placeholders(theirs)] == []


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (reasons.EMPTY, "摘要模型没有返回任何内容。"),
        (reasons.TIMED_OUT.format(20), "摘要模型未在 20 秒内回答。"),
        (reasons.FAILED.format("429 {busy}"), "摘要模型出错：429 {busy}"),
        ("Delete", "Delete"),
    ],
)
def test_a_stored_reason_is_translated_when_shown(stored, shown):
    with translation.override("zh-hans"):
        assert reasons.translated(stored) == shown


def test_long_numbers_are_grouped():
    with translation.override("zh-hans"):
        assert intcomma(1_000_000) == "1,000,000"


def placeholders(text):
    return sorted(PLACEHOLDER.findall(text))
