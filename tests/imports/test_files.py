"""Files as people save them, damaged ones, and ones that are something else."""

import codecs
import csv
import gzip
import json
from compression import zstd
from itertools import pairwise
from statistics import quantiles

import pytest

from sessions_app.formats import transcripts
from sessions_app.formats.transcripts import decoding
from sessions_app.models import Session
from sessions_app.services.imports import files
from tests.server import CHECKOUT
from tests.transcripts import SAMPLES, Claude, saved

REAL = CHECKOUT.parent / "shared" / "transcripts"
SAVED_AS = {
    "BOM": lambda data: codecs.BOM_UTF8 + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "blank lines": lambda data: b"\n \n" + data.replace(b"\n", b"\n\n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "zstd": zstd.compress,
    "gzip": gzip.compress,
    "pretty": lambda data: "\n".join(
        json.dumps(json.loads(line), indent=2) for line in data.splitlines()
    ).encode(),
    "one array": lambda data: b"[" + b",".join(data.splitlines()) + b"]",
}


@pytest.mark.parametrize("way", SAVED_AS)
@pytest.mark.parametrize("source", SAMPLES)
def test_however_it_was_saved_it_reads_the_same(source, way):
    clean = saved(SAMPLES[source])
    first, second = (transcripts.read(transcripts.unpack(d)) for d in (clean, SAVED_AS[way](clean)))
    assert [item.message for item in second.items] == [item.message for item in first.items]
    assert second.skipped == []


def test_bad_lines_are_reported_and_the_rest_imports(bring):
    lines = saved(Claude().turn("Apple").turn("Banana")).splitlines(keepends=True)
    lines[3] = lines[3][:50] + b"\n"
    deep = {"type": "user", "message": {"content": json.loads("[" * 150 + "]" * 150)}}
    lines[5:5] = [
        b'{"type": "novel", "message": {"role": "user", "content": "Hi"}}\n',
        b'"caf\xe9 au lait"\n',
        b'{"type": "user"}\n',
        saved(deep),
    ]
    session = bring(b"".join(lines))
    reasons = {skipped["line"]: skipped["reason"] for skipped in session.report["skipped_lines"]}
    assert reasons == {
        4: "It is not complete JSON.",
        6: "It is a record of an unknown type: novel",
        7: "It is not UTF-8 text.",
        8: "It lacks the fields of a message or record.",
        9: "It is nested more than 100 levels deep.",
    }
    assert len(session.rows) == 7


def test_a_log_that_is_still_being_written_imports_up_to_its_last_frame(bring):
    frames = [zstd.compress(saved(event)) for event in SAMPLES["dsh"]]
    assert len(bring(b"".join(frames)[:-9]).rows) == 3


def test_half_a_character_and_a_nul_are_survived(bring):
    session = bring(b'[{"role": "user", "content": "cut \\ud83d \\u0000"}]')
    assert session.texts == ["cut ? \ufffd"]
    assert session("GET", "/conversation/export")["messages"][0]["content"] == "cut \ud83d \0"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", ""),
        (b'{"name": "package", "messages": ["hi"]}', ""),
        (b"name,age\nAda,36\n", "Line 1: It is not complete JSON."),
        (b'[\n  {"role": "user",\n  "content": "cut', "Line 3: It is not complete JSON."),
        (b"[" * 100_000, "nested more than 100"),
        (b"\x1f\x8b" + b"nonsense" * 9, "compressed data is cut off"),
        (zstd.compress(b"")[:4] + b"nonsense" * 9, "compressed data is cut off"),
    ],
    ids=range(7),
)
def test_what_is_no_transcript_is_refused_and_stores_nothing(bring, content, cause):
    with pytest.raises(ValueError, match=f"Expected a log of Claude Code.*{cause}"):
        bring(content)
    assert not Session.objects.exists()


@pytest.mark.parametrize("limit", ["LARGEST_FILE", "MOST_LINES"])
def test_the_size_limits_hold_after_decompression(bring, monkeypatch, limit):
    monkeypatch.setattr(decoding, limit, 2**20)
    with pytest.raises(ValueError, match="over the limit"):
        bring(zstd.compress(saved(SAMPLES["codex"]) + b"\n" * 2**21))


@pytest.mark.skipif(not REAL.exists(), reason="There are no real transcripts beside the checkout.")
def test_real_transcripts_import_whole_and_the_meter_follows_them(owner):
    with (REAL / "SOURCES.tsv").open(encoding="utf-8") as table:
        listed = list(csv.DictReader(table, delimiter="\t"))
    for row in listed:
        [found] = files.import_file(owner, files.load(REAL / row["file"]))
        assert found.format == row["format"]
        assert row["messages"] in (str(found.messages), "-"), row["file"]
        assert row["tool_calls"] in (str(found.tool_calls), "-"), row["file"]
    assert Session.objects.count() == len(listed)
    steps = (pair for session in Session.objects.all() for pair in pairwise(session.steps.all()))
    errors = [abs(step.tokens / then.usage["prompt"] - 1) for step, then in steps if then.usage]
    cuts = quantiles(errors, n=20)
    assert cuts[9] <= 0.01
    assert cuts[18] <= 0.05
