"""A file as people save it gives the facts and origins of the clean one, or a message with the cause and the fix."""

import gzip
import io
import itertools
import json
from datetime import date

import openpyxl
import pytest

from ledger import limits
from ledger.cli.jsonfile import read_items
from ledger.cli.problemfile import read_problems
from ledger.core.formula import parse
from ledger.errors import BadInput
from ledger.ingest.pack import Pack
from ledger.ingest.reader import read

CLEAN = "job,status,cost,day\nZoë €1,429,1234.5,2026-03-04\nb,200,0.25,2026-03-15\nc,429,-7,2026-11-05\n"
FACTS = [(parse("p('Zoë €1', 1234.5, 2026-03-04T00:00Z)"),), (), (parse("p(c, -7, 2026-11-05T00:00Z)"),)]
SEMICOLONS = CLEAN.replace(",", ";")
OBJECTS = [
    {"job": "Zoë €1", "status": 429, "cost": 1234.5, "day": "2026-03-04"},
    {"job": "b", "status": 200, "cost": 0.25, "day": "2026-03-15"},
    {"job": "c", "status": 429.0, "cost": -7, "day": "2026-11-05"},
]
LINES = "".join(json.dumps(each) + "\n" for each in OBJECTS)
ROWS = [list(OBJECTS[0]), *([*list(each.values())[:3], date.fromisoformat(each["day"])] for each in OBJECTS)]


def workbook(*sheets):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


@pytest.fixture
def costs(reader):
    def costs(settings=""):
        args, extract = "job = 'text', cost = 'number', day = 'time'", "field = 'status'\nmatch = '^429$'"
        return reader(args, "p(?job, ?cost, ?day)", settings=f"timezone = 'UTC'\n{settings}", extract=extract)

    return costs


def dated(spelling):
    return SEMICOLONS.replace("2026-03-04", spelling)


SAME = {
    "bom": ("", CLEAN.encode("utf-8-sig")),
    "utf-16": ("", CLEAN.encode("utf-16")),
    "utf-16-le, no mark": ("", CLEAN.encode("utf-16-le")),
    "utf-16-be, no mark": ("", CLEAN.encode("utf-16-be")),
    "utf-32, no mark": ("", CLEAN.encode("utf-32-le")),
    "windows-1252": ("encoding = 'cp1252'", CLEAN.replace("\n", "\r\n").encode("cp1252")),
    "gzip": ("", gzip.compress(CLEAN.encode(), mtime=0)),
    "named encoding": ("encoding = 'mac-roman'", CLEAN.encode("mac-roman")),
    "mark over named encoding": ("encoding = 'mac-roman'", CLEAN.encode("utf-8-sig")),
    "sep line": ("", "sep=|\n" + CLEAN.replace(",", "|")),
    "title": ("", "Costs, March\nExported by,Ann\n,,,\n" + CLEAN),
    "title with a quote": ("", '"Q1" costs\n\n' + SEMICOLONS),
    "header row": ("header_row = 2", "a,b,c,d\n" + CLEAN),
    "empty columns": ("", "".join(f",{line},,\n,,,,,,\n" for line in CLEAN.splitlines())),
    "separator after the header": ("", CLEAN.replace("day", "day,")),
    "header twice": ("", CLEAN.replace("\nb,", "\nJOB,status,cost,day\nb,")),
    "no-break spaces": ("", CLEAN.replace(" ", "\xa0").replace("job", " JOB\xa0")),
    "fence": ("", f"```csv\n{CLEAN}```\n"),
    "whole numbers with a point": ("", CLEAN.replace("429", "429.0")),
    "decimal commas": ("", SEMICOLONS.replace("429", "429,00").replace(".", ",")),
    "thousands commas": ("", SEMICOLONS.replace("1234", "1,234")),
    "thousands points": ("", SEMICOLONS.replace("1234.5", "1.234,5")),
    "thousands spaces": ("decimal = ','", SEMICOLONS.replace(".", ",").replace("1234", "1\u202f234")),
    "minus sign": ("", CLEAN.replace("-7", "\u2212\uff17")),
    "year first": ("", dated("2026/3/4")),
    "month name": ("", dated("4-Mar-2026 00:00")),
    "month name first": ("", dated("Wednesday, March 4th, 2026 12:00 AM")),
    "day first": ("day_first = true", dated("04.03.2026")),
    "month first": ("day_first = false", dated("3/4/2026 1:00:00 +01:00")),
    "iso beside a format": ("time_format = '%d/%m/%Y'", dated("04/03/2026")),
    "json array": ("", json.dumps(OBJECTS)),
    "pretty array": ("", json.dumps(OBJECTS, indent=2).encode("utf-16")),
    "pretty objects": ("", "\n".join(json.dumps(each, indent=0) for each in OBJECTS)),
    "wrapped": ("", json.dumps({"count": 3, "data": {"tags": [{"a": 1}], "items": OBJECTS}}, indent=1)),
    "wrapped pages": ("", json.dumps({"items": OBJECTS[:2]}) + "\n" + json.dumps({"items": OBJECTS[2:]})),
    "hits": ("", json.dumps({"hits": {"hits": [{"_id": 1, "_source": each} for each in OBJECTS]}})),
    "one long line": ("", json.dumps(OBJECTS).replace("}, ", "}," + " " * 600_000)),
    "a trace among objects": (
        "format = 'jsonl'",
        "starting\n" + LINES.replace("\n", "\nError: {a}\n  at [0] {\n}\n", 1),
    ),
    "workbook": ("", workbook([["Notes"]], [["Costs"], [], *ROWS])),
    "named sheet": ("sheet = 'sheet1'", workbook([ROWS[0]], ROWS)),
    "totals left out": ("totals = true", CLEAN + "Summe,,1227.75,\n"),
    "a hole at the top": ("", "\0" * 3_000_001 + CLEAN),
    "a hole between rows": ("", CLEAN.replace("\nb", "\nb,429,12" + "\0" * 3_000_001 + "b")),
    "utf-16 after utf-8": (
        "",
        CLEAN[: CLEAN.index("c,429")].encode() + CLEAN[CLEAN.index("c,429") :].encode("utf-16-le"),
    ),
    "json under decimal commas": ("decimal = ','", LINES.replace("0.25", '"0,25"')),
}


@pytest.mark.parametrize(("settings", "saved"), SAME.values(), ids=SAME)
def test_a_file_saved_another_way_gives_the_same_facts_and_origins(costs, settings, saved):
    readings = costs(settings)(saved)
    assert [reading.facts for reading in readings] == FACTS
    assert [reading.origin for reading in readings] == [reading.origin for reading in costs()(CLEAN)]


REFUSED = {
    "cyrillic": ("", CLEAN.replace("Zoë", "Привет").encode("cp1251"), "line 2: .*input.encoding"),
    "polish": ("", CLEAN.replace("Zoë", "Wrocław").encode("cp1250"), "line 2: .*input.encoding"),
    "comma": ("", SEMICOLONS.replace("1234.5", "1,234"), "line 2, field cost: '1,234' .*input.decimal"),
    "point among semicolons": ("", SEMICOLONS.replace("1234.5", "1.234"), "line 2, .*'1.234' .*input.decimal"),
    "point before commas": ("", CLEAN.replace("1234.5", "1.234").replace("-7", '"7,5"'), "line 4, .*'1.234' .*'7,5'"),
    "comma in a match": ("", SEMICOLONS.replace("429", "429,000"), "line 2, field status: .*input.decimal"),
    "other mark": ("decimal = ','", CLEAN, "line 2, field cost: '1234.5' .*input.decimal"),
    "unit": ("", CLEAN.replace("-7", "7 kg"), "line 4, field cost: '7 kg' .*bare"),
    "order": ("", dated("04/03/2026"), "line 2, field day: .*'04/03/2026'.*input.day_first"),
    "wrong order": ("day_first = true", dated("03/15/2026"), "line 2, field day: .*day first"),
    "against the format": ("time_format = '%d/%m/%Y'", dated("03/15/2026"), "line 2, field day: .*format"),
    "short year": ("day_first = true", dated("04/03/26"), "line 2, field day: .*input.time_format"),
    "serial": ("", dated("46085"), "line 2, field day: '46085' .*spreadsheet"),
    "row above the header": ("", "a,429,1,2026-01-01\n" + CLEAN, "line 1: .*input.header_row = 2"),
    "column missing under a title": ("", "Costs\n" + CLEAN.replace("cost", "price"), "line 2, field cost: no column"),
    "header past the end": ("header_row = 9", CLEAN, "line 9: input.header_row"),
    "totals": ("", CLEAN + "Total,,1227.75,\n", "line 5: .*totals"),
    "cut array": ("", json.dumps(OBJECTS)[:-1], "line 1: .*never closed"),
    "cut object": ("", LINES.replace("}", "", 1), "line 1: malformed JSON.*cut short"),
    "last comma": ("", json.dumps(OBJECTS, indent=1).replace('-15"', '-15",'), "line 8: .*remove the comma"),
    "two wrapped arrays": ("", json.dumps({"new": OBJECTS, "old": OBJECTS}), "line 1: .*'new' or 'old'"),
    "cut wrapper": ("", json.dumps({"items": OBJECTS})[:-30], "line 3: malformed JSON, after 2 objects"),
    "huge item": ("", '[{"a": "' + "x" * 8 * limits.EXCERPT_BYTES, "line 1: .*passes the limit"),
    "capitals": ("", CLEAN.replace("Zoë €", "JOÃO").encode("cp1252"), "line 2: .*not UTF-8"),
    "chinese": ("", CLEAN.replace("Zoë €", "王伟").encode("gbk"), "line 2: .*not UTF-8"),
    "a mean under the sums": ("", CLEAN + "Summe,,1227.75,2026-12-01\nMittel,,409.25,\n", "line 5: .*totals"),
    "czech": ("", CLEAN.replace("Zoë", "Lučan").encode("cp1250"), "line 2: .*not UTF-8.*--encoding"),
    "point among tabs": ("", CLEAN.replace(",", "\t").replace("1234.5", "1.250"), "line 2, .*'1.250' .*tabs"),
    "sums": ("", CLEAN + "Razem,,1227.75,\n", "line 5: .*input.totals"),
    "sums and a mean": ("", SEMICOLONS + "Ø / Σ;352.67;1227.75;\n", "line 5: .*totals"),
    "utf-8 after utf-16": ("", CLEAN.encode("utf-16") + b"d,429,1,2026-03-04T00:00:00\n", "line 5: .*UTF-16"),
    "two sheets": ("", workbook(ROWS, ROWS), "line 1: .*input.sheet"),
    "cut workbook": ("", workbook(ROWS)[:-99], "line 1: the workbook cannot be read"),
}


@pytest.mark.parametrize(("settings", "saved", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_would_be_a_guess_is_refused_with_the_fix(costs, settings, saved, cause):
    with pytest.raises(BadInput, match=f"^in, {cause}"):
        costs(settings)(saved)


@pytest.mark.parametrize(("decimal", "number"), [(",", "1234"), (".", "1.234")])
def test_the_pack_settles_a_doubtful_point(costs, decimal, number):
    first, *_ = costs(f"decimal = '{decimal}'")(SEMICOLONS.replace("1234.5", "1.234"))
    assert first.facts == (parse(f"p('Zoë €1', {number}, 2026-03-04T00:00Z)"),)


@pytest.mark.parametrize(
    ("match", "value", "found"),
    [
        (r"(?P<job>\d+)$", "429.0", "429"),
        (r"^(?P<job>.+)$", "2.0", "2.0"),
        (r"^(?P<job>false)$", "FALSE", "false"),
        (r"^(?P<job>1\.1)$", "1.10", None),
        (r"^(?P<job>7)$", "007", None),
        (r"^(?P<job>1000)$", "1e3", None),
        (r"^(?!200$)(?P<job>.+)", "200.0", None),
    ],
)
def test_a_match_sees_through_a_spelling_but_not_an_identifier(reader, match, value, found):
    (reading,) = reader(extract=f"field = 'v'\nmatch = '{match}'")(f"v\n{value}")
    assert [fact.args[0].value for fact in reading.facts] == ([found] if found else [])


def test_a_log_is_read_as_it_looks_and_keeps_its_repeats(reader):
    log = reader(settings="entry = 'WARN (?P<message>.*)'", extract=r"match = 'job (?P<job>\S+)'")
    saved = log(b"WARN job \xc3\xa9\nWARN job e\xcc\x81 \n\x1b[33mWARN\x1b[0m job\xc2\xa0\xc3\xa9\n")
    assert [reading.facts for reading in saved] == [(parse("p(é)"),)] * 3
    assert [reading.origin for reading in saved] == [saved[0].origin[:-1] + ordinal for ordinal in "123"]


def test_a_damaged_byte_is_kept_with_a_warning(reader):
    problems, pack = [], reader(settings="format = 'log'", extract="match = '(?P<job>.+)'").pack
    readings = read(pack, io.BytesIO(b"a\xffb\ncaf\xc3\n\x80\n\xc3\xa9\n"), "in", None, problems.append)
    assert [each.excerpt for each in readings] == ["a\\xffb", "caf\\xc3", "\\x80", "é"]
    assert [each.is_minor for each in problems] == [True] * 3


@pytest.mark.parametrize("numbers", ["1 2 3", "10 20 30", "0 5 5", "4 9 14"])
def test_a_last_row_that_is_no_sum_or_only_one_by_chance_is_data(reader, numbers):
    assert len(reader()("job,n\n" + "".join(f"a,{number}\n" for number in numbers.split()))) == 3


def test_an_array_is_streamed(costs):
    stream = io.BytesIO(json.dumps(OBJECTS * 20, indent=1).encode()[:-1] + b"\n" * 30_000_000)
    readings = itertools.islice(read(costs().pack, stream, "in"), 3)
    assert [reading.source_ref for reading in readings] == ["in:2", "in:8", "in:14"]
    assert stream.tell() < len(stream.getvalue()) / 10


@pytest.mark.parametrize(
    ("content", "read_lines", "faults"),
    [
        ('job,n\na,1\nb\n"c"x,1\nd,x\ne,1\n"f', [2, 6], [3, 4, 5, 7]),
        ('{"n":1}\n{"n":\n{"n":1}\noops\n{"n":"x"}\n{"n":1}\n{"n"', [1, 3, 6], [2, 4, 5, 7]),
    ],
    ids=["csv", "json"],
)
def test_reading_can_go_on_past_each_fault(reader, content, read_lines, faults):
    problems = []
    readings = read(reader("n = 'number'", "p(?n)").pack, io.BytesIO(content.encode()), "in", None, problems.append)
    assert [reading.source_ref for reading in readings if reading.facts] == [f"in:{line}" for line in read_lines]
    assert sorted((each.line, each.unfinished) for each in problems) == [(line, line == 7) for line in faults]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16-le"),
        lambda text: gzip.compress(text.replace("\n", "\r\n").encode()),
        lambda text: f"```text\n{text}\n```\n".encode(),
    ],
)
def test_records_problems_and_packs_may_be_saved_in_the_same_ways(tmp_path, save):
    def saved(text):
        (tmp_path / "file").write_bytes(save(text))
        return str(tmp_path / "file")

    assert [item.value for item in read_items(saved('{\n"by": "Zoë"}'))] == [{"by": "Zoë"}]
    assert Pack.load(saved("[source]\nname = 'Zoë'\nkind = 'system'")).declarations.source == "Zoë"
    with pytest.raises(BadInput, match=r"line [23]: .*zoë"):
        read_problems(saved("# a problem\n'zoë' = 1"), None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ('{\n"a":\xa01}'.encode(), "line 2: .*no-break space"),
        ("{\u201ca\u201d: 1}".encode(), "line 1: .*curly quote"),
        (b"// mine\n{}", "line 1: .*remove the comment"),
        ('{\n"a": "Привет"}'.encode("cp1251"), "line 2: .*save it as UTF-8"),
        (b'{"a": "\xff"}', "line 1: .*save it as UTF-8"),
    ],
)
def test_a_fault_that_is_hard_to_see_is_named(tmp_path, data, cause):
    (tmp_path / "record.json").write_bytes(data)
    with pytest.raises(BadInput, match=f"record.json, {cause}"):
        read_items(str(tmp_path / "record.json"))


def test_a_file_with_no_end_or_a_huge_line_is_refused(tmp_path):
    (tmp_path / "line.json").write_text("x" * (limits.RECORD_BYTES + 1))
    for file, cause in (("/dev/zero", "is a device"), (tmp_path / "line.json", "line 1: the line passes the limit")):
        with pytest.raises(BadInput, match=cause):
            read_items(str(file))


def test_an_encoding_can_be_named_for_a_record(cli, tmp_path):
    record = {"producer": "a", "evidence_nodes": [{"evidence_id": "E", "source": "log", "formula": "p('Dvořák')"}]}
    (tmp_path / "a.json").write_bytes(json.dumps(record, ensure_ascii=False).encode("cp1250"))
    assert "--encoding" in cli.run("derive", tmp_path / "a.json").stderr
    cli("derive", tmp_path / "a.json", "--encoding", "windows-1250")
    assert cli("beliefs")[0]["formula"] == "p('Dvořák')"
