import pytest

from ledger import limits
from ledger.core.formula import parse, show
from ledger.errors import BadInput


def facts(readings):
    return [show(fact) for reading in readings for fact in reading.facts]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_columns_are_found_whatever_the_delimiter_case_or_spaces(reader, delimiter):
    table = reader("job = 'text', n = 'number'", "p(?job_id, ?N)")
    assert facts(table(' Job ID |"n"|"x, y; z"\n a |1.50|\n'.replace("|", delimiter))) == ["p(a, 1.5)"]


def test_a_pack_may_name_the_delimiter(reader):
    assert facts(reader(settings="delimiter = '|'")("n|job\n1,2|a")) == ["p(a)"]


def test_a_row_may_span_lines_and_empty_rows_are_skipped(reader):
    first, second = reader()(';\r\n"the\r\nnote";job\r\n"one\r\n\r\n""two""";a\r\n\r\n;\r\nx;b')
    assert (first.source_ref, first.excerpt) == ("in:4", '"one\n\n""two""";a')
    assert (second.source_ref, second.excerpt) == ("in:9", "x;b")


def test_a_cell_may_be_as_long_as_an_excerpt(reader):
    assert facts(reader()("job,note\na," + "x" * (limits.EXCERPT_BYTES - 2))) == ["p(a)"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("job,n\na,1\nb\n", "line 3: the row has 1 fields, but the header has 2"),
        ("job,n\na,1,234\n", "line 2: the row has 3 fields"),
        ("\njobs,n\n", "line 2, field job: no column .* did you mean 'jobs'"),
        ('job,n\n"a,1\nb,2\n', "line 2: malformed CSV"),
        ('job,n\n"a' + "\nxxxxxxxxx" * 110_000, "line 2: .* limit"),
        ("job,a;b\n", "line 1: the delimiter may be ',' or ';'"),
        ("job,JOB\na,b\n", "line 2, field job: several fields"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_table_is_refused(reader, content, cause):
    with pytest.raises(BadInput, match=f"jobs.csv, {cause}"):
        reader()(content, "jobs.csv")


def test_json_numbers_are_exact(reader):
    readings = reader("n = 'number'", "p(?n)")('{"n": 0.1000000000000000000000000000000001}\n\n{"n": "1e3"}')
    assert facts(readings) == ["p(0.1000000000000000000000000000000001)", "p(1000)"]


def test_json_scalars_are_text_as_they_are_spelled(reader):
    assert facts(reader()('{"job": true}\n{" JOB ": 1.10, "other": null}')) == ["p(true)", "p('1.10')"]


def test_nested_keys_are_reached_by_their_paths(reader):
    lines = reader("a = 'text', b = 'text'", "p(?job_id, ?tags_1)", extract="field = 'http.status'\nmatch = '^4'")
    content = '{"job": {"id": "a"}, "tags": ["x", "y"], "http": {"status": 429}}\n{"http": null}\n{"http": {}}'
    assert [reading.facts for reading in lines(content)] == [(parse("p(a, y)"),), (), ()]


def test_a_match_searches_the_values_of_an_array(reader):
    assert facts(reader(extract="field = 'tags'\nmatch = '^job=(?P<job>.*)'")('{"tags": ["x", "job=a"]}')) == ["p(a)"]


def test_what_json_cannot_store_stays_visible(reader):
    (reading,) = reader()(b'{"job": "\xff \\u0000 \\ud800 \\\\x41 e\\u0301", "\\udc00": 1}')
    assert reading.facts[0].args[0].value == "\\xff \\u0000 \\ud800 \\x41 \u00e9"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"job": "a"', ": malformed JSON"),
        ('{"job": "a"} x', ": malformed JSON"),
        ('[{"job": "a"}, "a"]', ": malformed JSON: each entry must be an object"),
        ('{"a":' * 100_000, ": the JSON is nested too deeply"),
        ('{"' + "k" * 100_000 + '": [' + "0," * 1000 + "0]}", ": the paths"),
        ("{}", ", field job: .* missing or null"),
        ('{"job": null}', ", field job: .* missing or null"),
        ('{"job": {"id": 1}}', ", field job: .* an object or an array"),
        ('{"job": "a", "job": "b"}', ", field job: several fields"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_json_line_is_refused(reader, line, cause):
    with pytest.raises(BadInput, match=f"in, line 2{cause}"):
        reader()('{"job": "a"}\n' + line)


@pytest.mark.parametrize("content", ["a b", "Message\na b", ",\nn,message\n1,a b", '{"message": "a b"}'])
@pytest.mark.parametrize("name", ["-", "app.log", "rows.csv.1"])
def test_the_content_gives_the_format_where_the_name_does_not(reader, content, name):
    assert [reading.facts for reading in reader(extract="match = '^a (?P<job>b)$'")(content, name)] == [
        (parse("p(b)"),)
    ]


def test_the_pack_outranks_the_extension_which_outranks_the_content(reader):
    assert facts(reader()("{x},job\n1,a", "ROWS.CSV.gz")) == ["p(a)"]
    assert facts(reader(settings="format = 'jsonl'")('{"job": "a"}', "rows.csv")) == ["p(a)"]
