import pytest

from ledger.core.formula import parse
from ledger.core.vocabulary import SourceKind
from ledger.errors import BadInput
from ledger.ingest.pack import Pack
from ledger.ingest.readings import Declarations, Predicate

DECLARED = "[predicates.p]\nargs = { job = 'text' }\n"
EXTRACT = DECLARED + "[[extract]]\n"
LOG = "[input]\nentry = '(?P<message>.*)'\n"


def test_a_pack_declares_its_source_predicates_and_rules(load):
    pack = load("""
        [predicates.state]
        args = { service = "text", up = "number" }
        says = "{service} has {up} replicas"
        latest_by = ["service"]
        [rules]
        down = "state(?s, 0) -> down(?s)"
    """)
    state = Predicate("state", (("service", "text"), ("up", "number")), "{service} has {up} replicas", ("service",))
    rules = (("down", parse("state(?s, 0) -> down(?s)")),)
    assert pack.declarations == Declarations("jobs", SourceKind.SYSTEM, (state,), rules)


@pytest.mark.parametrize(
    ("toml", "line", "field", "cause"),
    [
        ("[input]\n\ntimezon = 'UTC'", 6, "input.timezon", "unknown key"),
        ("[input]\nformat = 'xml'", 5, "input.format", "'csv'"),
        ("[input]\nyear = '2026'", 5, "input.year", "integer"),
        ("[input]\nentry = '('", 5, "input.entry", "regular expression"),
        ("[input]\nentry = '(?P<a>.)(?P<A>.)'", 5, "input.entry", "only in case"),
        ("[input]\nformat = 'csv'\nentry = '.'", 6, "input.entry", "only a log"),
        ("[input]\ndelimiter = '::'", 5, "input.delimiter", "one character"),
        ("[input]\ntimezone = 'Mars/Olympus'", 5, "input.timezone", "not a time zone"),
        ("[input]\ntimezone = 'Europe'", 5, "input.timezone", "not a time zone"),
        ("[input]\ntime_format = '%Y-%m-%d'", 5, "input.time_format", "input.timezone"),
        ("[input]\ntime_format = '%b %d %z'", 5, "input.time_format", "input.year"),
        ("[input]\ntime_format = '%H:%M %z'", 5, "input.time_format", "a month and a day"),
        ("[input]\ntime_format = '%Y-%m-%d %Z'", 5, "input.time_format", "%Z is not supported"),
        ("[input]\ntime_format = '%Y-%m-%d %H:%m'", 5, "input.time_format", "%m appears twice"),
        ("[input]\ntime_format = '%Y-%m-%d %I %z'", 5, "input.time_format", "needs %p"),
        ("[input]\ntime_format = 'unix'", 5, "input.time_format", "epoch_seconds"),
        ("[predicates.'a b']", 4, "predicates.a b", "cannot be written"),
        ("[predicates.p]\nargs = { n = 'int' }", 5, "predicates.p.args.n", "'number'"),
        (DECLARED + "says = '{jbo} ran'", 6, "predicates.p.says", "did you mean 'job'"),
        (DECLARED + "says = '{job ran'", 6, "predicates.p.says", "brace"),
        (DECLARED + "latest_by = [\n'job',\n'host',\n]", 6, "predicates.p.latest_by", "'host' is not an argument"),
        (EXTRACT + "match = 'x'", 6, "extract[1].formula", "required"),
        (EXTRACT + "formual = 'p(a)'", 7, "extract[1].formual", "unknown key"),
        (EXTRACT + "formula = 'p(a)'\n[[extract]]\nformula = 'q(a)'", 9, "extract[2].formula", "not declared"),
        (EXTRACT + "formula = 'p(a, b)'", 7, "extract[1].formula", "1 arguments, not 2"),
        (EXTRACT + "formula = 'p(1)'", 7, "extract[1].formula", "a variable or a text"),
        (EXTRACT + "formula = 'p(_)'", 7, "extract[1].formula", "a variable or a text"),
        (EXTRACT + "formula = 'p(a) and p(b)'", 7, "extract[1].formula", ""),
        (EXTRACT + "formula = 'p(a)'\nmatch = '['", 8, "extract[1].match", "regular expression"),
        (DECLARED + "[extract]\nformula = 'p(a)'", 6, "extract", "[[extract]]"),
        (LOG + EXTRACT + "formula = 'p(?job)'", 9, "extract[1].formula", "no group is named job"),
        (LOG + EXTRACT + "formula = 'p(a)'\nfield = 'level'\nmatch = 'x'", 11, "extract[1].match", "named level"),
        (LOG + DECLARED + "latest_by = []\n[[extract]]\nformula = 'p(a)'", 10, "extract[1].formula", "latest_by"),
        ("[rules]\nfine = 'a -> b'\nbroken = '''\na ->\n'''", 6, "rules.broken", ""),
    ],
)
def test_a_fault_is_named_by_file_line_and_field(load, toml, line, field, cause):
    with pytest.raises(BadInput) as refusal:
        load(toml)
    assert f"pack.toml, line {line}, field {field}: " in str(refusal.value)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "line 1, field source: this key is required"),
        (b"[source]\nname = \n", "malformed TOML.*line 2"),
        (b"[source]\nname = '\xff'\n", "line 2: .*save it as UTF-8"),
        (b"[source]\nname = 'a'\nkind = 'robot'\n", "line 3, field source.kind"),
        (b"[source]\nname = '%s'\nkind = 'system'\n" % (b"a" * 252), "line 2, field source.name: .* limit"),
    ],
)
def test_a_file_that_is_no_pack_is_refused(tmp_path, content, cause):
    (tmp_path / "pack.toml").write_bytes(content)
    with pytest.raises(BadInput, match=cause):
        Pack.load(tmp_path / "pack.toml")


def test_a_missing_pack_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match=r"gone\.toml: the pack cannot be read"):
        Pack.load(tmp_path / "gone.toml")


def test_a_pack_saved_on_windows_loads(tmp_path):
    (tmp_path / "pack.toml").write_bytes(b"\xef\xbb\xbf[source]\r\nname = 'a'\r\nkind = 'person'\r\n")
    assert Pack.load(tmp_path / "pack.toml").declarations.kind is SourceKind.PERSON


def test_repeats_within_repeats_are_refused(load):
    with pytest.raises(BadInput, match="more than 10000 repeats"):
        load("[input]\nentry = '((a{1000})x{2}){1000}'")
    assert load(r"[input]" + "\nentry = 'a{9000}[(]{9000}(b{90}){90}'").entry
