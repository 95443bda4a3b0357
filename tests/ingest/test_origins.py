import csv
import hashlib
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

ROW = "job,n,timestamp\na,1,2026-03-01T02:03:00Z\n"


def origins(readings):
    return [reading.origin for reading in readings]


def digest(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def test_a_log_entry_is_known_by_its_first_line_and_its_ordinal(reader):
    log = reader("", "p", settings=r"entry = '\w'")
    expected = [f"entry:{digest('a')}#1", f"entry:{digest('b')}#1", f"entry:{digest('a')}#2", f"entry:{digest('a')}#3"]
    assert origins(log("a\nb\na\n more\na")) == expected
    assert origins(log("a\nb\na", "rotated.1")) == expected[:3]


def test_what_is_hashed_of_a_row_never_changes(reader):
    fields = '[["job", "a"], ["n", "1"], ["timestamp", "2026-03-01T02:03:00"]]'
    assert origins(reader()(ROW)) == [f"entry:{digest(fields)}#1"]


@pytest.mark.parametrize(
    "saved",
    [
        ' N ;TIMESTAMP;Job\r\n1.0;2026-03-01 03:03:00.000+01:00;"a"',
        "job\tn\ttimestamp\t\n a \t+1e0\t2026-03-01T02:03Z\t\n".encode("utf-16"),
        '{"timestamp": "2026-03-01T02:03:00+00:00", "n": 1.00, "note": null, "job": "a"}',
    ],
)
def test_a_row_saved_another_way_keeps_its_origin(reader, saved):
    assert origins(reader()(saved, "other")) == origins(reader()(ROW))


def test_editing_the_extracts_or_correcting_the_zone_keeps_origins(reader):
    content = "job,n,timestamp\na,1.0,2026-03-01 02:03\n"
    before = reader(settings="timezone = 'UTC'")(content)
    after = reader("n = 'number'", "p(?n)", settings="timezone = 'Asia/Tokyo'")(content)
    unmatched = reader(extract="field = 'job'\nmatch = 'never'")(content)
    assert origins(before) == origins(after) == origins(unmatched)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("2026-03-01 03:03", "2026-03-01T02:03Z", True),
        ("1.3.2026 3:03", "2026-03-01T02:03Z", True),
        ("2:03", "02:03:00.000", True),
        ("TRUE", "true", True),
        ("e\u0301", "\u00e9", True),
        ("2026-10-25T02:30+02:00", "2026-10-25T02:30+01:00", False),
        ("007", "7", False),
        ("a", "A", False),
        ("1" * 40 + "1", "1" * 40 + "2", False),
    ],
)
def test_values_share_an_origin_only_if_they_mean_the_same(reader, one, other, same):
    table = reader(settings="timezone = 'Europe/Berlin'\ntime_format = '%d.%m.%Y %H:%M'")
    assert (origins(table(f"job\n{one}")) == origins(table(f"job\n{other}"))) is same


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(*[st.text('a1.,;"\t\n é', max_size=4)] * 2), max_size=6))
def test_origins_are_distinct_and_survive_any_csv_dialect(reader, rows):
    def saved(order, **dialect):
        text = io.StringIO()
        csv.writer(text, **dialect).writerows(row[::order] for row in [("job", "note"), *rows])
        return origins(reader()(text.getvalue()))

    plain = saved(1)
    assert len(set(plain)) == sum(1 for row in rows if "".join(row).strip())
    assert plain == saved(-1, delimiter=";", quoting=csv.QUOTE_ALL) == saved(1, delimiter="\t", lineterminator="\n")
