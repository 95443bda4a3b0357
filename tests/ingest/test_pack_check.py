"""`ledger pack` says what a pack would do, with no database."""

import json

import pytest
from typer.testing import CliRunner

from ledger import BadInput
from ledger.cli.app import app
from ledger.ingest.lint import rule_warnings
from ledger.ingest.pack import Pack

PACK = r"""
[source]
name = "api"
kind = "system"

[input]
entry = '(?P<timestamp>\S+) (?P<message>.*)'

[predicates]
took.args = { job = "text", seconds = "number", at = "time" }
state.args = { job = "text", state = "text" }

[[extract]]
match = '(?P<job>\S+) took (?P<seconds>\S+)'
formula = "took(?job, ?seconds, ?timestamp)"

[[extract]]
match = '(?P<job>\S+) failed'
formula = "state(?job, failed)"

[rules]
"""
LOG = """\
2026-03-01T02:00:00Z a took 12
2026-03-01T02:01:00Z nothing of \x1b[2J note
2026-03-01T02:02:00Z b took ages
2026-03-01T02:03:00Z c took 3
"""
COVERED = "covered(api, 2026-01-01T00:00:00Z, 2027-01-01T00:00:00Z)"


@pytest.fixture
def pack_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEDGER_HOME", str(tmp_path / "home"))
    (tmp_path / "pack.toml").write_text(PACK + 'slow = "took(?j, ?s) -> slow(?j)"')
    (tmp_path / "api.log").write_text(LOG)
    yield lambda *args: CliRunner().invoke(app, ["pack", *args], catch_exceptions=False)
    assert not (tmp_path / "home").exists()


def test_it_counts_and_samples_each_kind_of_entry(pack_command):
    done = pack_command("check", "pack.toml", "api.log", "--json", "--sample", "1")
    found = json.loads(done.stdout)
    assert done.exit_code == 1
    assert [found[key] for key in ("entries", "matched", "unmatched", "unreadable")] == [4, 2, 1, 1]
    assert [(extract["facts"], extract["sample"]) for extract in found["extracts"]] == [
        (2, [{"line": 1, "formula": "took(a, 12, 2026-03-01T02:00:00Z)"}]),
        (0, []),
    ]
    assert [[noted["line"] for noted in found[key]] for key in ("unmatched_sample", "problems")] == [[2], [3]]
    assert [warning["field"] for warning in found["warnings"]] == ["extract[2]", "rules.slow"]


def test_the_report_shows_lines_as_text_and_warnings_do_not_fail_it(pack_command, tmp_path):
    (tmp_path / "api.log").write_text(LOG.replace("ages", "1"))
    done = pack_command("check", "pack.toml", "api.log")
    assert done.exit_code == 0
    assert r"  line 2: 2026-03-01T02:01:00Z nothing of \x1b[2J note" in done.stdout
    assert "warning: extract[2]: matches nothing in this file" in done.stdout


def test_every_built_in_pack_is_listed_can_be_saved_and_has_no_dead_rule(pack_command, tmp_path):
    names = [json.loads(line)["name"] for line in pack_command("list", "--json").stdout.splitlines()]
    assert "syslog" in names
    for name in names:
        (tmp_path / "saved.toml").write_text(pack_command("show", name).stdout)
        assert Pack.load(tmp_path / "saved.toml").declarations == Pack.load(name).declarations
        assert list(rule_warnings(Pack.load(name))) == []
    with pytest.raises(BadInput, match="did you mean 'syslog'"):
        pack_command("show", "sislog")


def warnings(tmp_path, rules):
    (tmp_path / "pack.toml").write_text(PACK + "".join(f'r{n} = "{rule}"\n' for n, rule in enumerate(rules.split(";"))))
    return [warning.message for warning in rule_warnings(Pack.load(tmp_path / "pack.toml"))]


@pytest.mark.parametrize(
    ("rules", "reason"),
    [
        ("tok(?j, _, _) -> p(?j)", "no extract or rule of this pack gives tok; did you mean took?"),
        ("took(?j, _) -> p(?j)", "took has 3 arguments, not 2"),
        ("took(?j, '12', _) -> p(?j)", "argument 2 of took is a number, but '12' is text"),
        ("took(_, ?s, _) and state(?s, _) -> p(?s)", "argument 1 of state is text, but ?s is a number"),
        ("state(?j, fialed) -> p(?j)", "never gives fialed as argument 2 of state"),
        ("not state(?j, failed) -> p(?j)", "`not` needs a stated denial"),
        ("p(?j) -> q(?j); q(?j) -> p(?j)", "p comes only from rules that can never fire"),
        ("took(?j, ?s, _) -> p(?s * 2); p(slow) -> q(a)", "argument 1 of p is a number, but slow is text"),
        ("took(?j, _, ?t) and absent(state(?j, _), api, ?t, ?t + 1h) -> p(?j)", "needs covered(api, FROM, TO)"),
        (f"took(?j, _, ?t) and absent(state(?j, _), db, ?t, ?t) -> p(?j); {COVERED}", "needs covered(db, FROM, TO)"),
        ("took(?j, ?s, _) and ?s > 10s -> p(?j)", "it compares a number with a duration"),
        ("took(?j, _, _) and ?j > a -> p(?j)", "text has no order"),
        ("took(?j, _, ?t) and ?t + 60 > ?t -> p(?j)", "?t + 60 has no value"),
        ("took(?j, ?s, _) and ?s > 10 and ?s != 3 and ?s < 5 -> p(?j)", ": ?s > 10 and ?s < 5 cannot hold"),
        ("took(?j, _, ?a) and took(?j, _, ?b) and ?a < ?b and ?b <= ?a -> p(?j)", "cannot hold"),
        ("took(?j, _, _) and ?j = a and ?j = b -> p(?j)", "cannot hold"),
        ("took(?j, _, _) -> p(?j, ?other)", "a variable that no premise binds"),
    ],
)
def test_a_rule_that_can_never_fire_is_told_why(tmp_path, rules, reason):
    first = warnings(tmp_path, rules)[0]
    assert first.startswith("can never fire: ")
    assert reason in first


@pytest.mark.parametrize(
    "rules",
    [
        "p(?j) -> q(?j); took(?j, 12, _) -> p(?j); q(?j) -> p(?j)",
        "took(?j, ?s, _) and ?s >= 5 and ?s <= 5 and ?s != a -> p(?j)",
        "took(?j, _, ?a) and took(?j, _, ?b) and ?b - ?a > 1h and ?a < ?b -> p(?j)",
        f"took(?j, _, ?t) and absent(state(?j, _), api, ?t, ?t + 1h) -> p(?j); {COVERED}",
        f"took(?j, _, ?t) and ?n = sum(?s, took(?j, ?s, _), api, ?t, ?t + 1h) and ?n > 9 -> p(?j); {COVERED}",
        "at_least(2, state(?j, _)) -> not p(?j); not p(?j) -> q(?j)",
    ],
)
def test_a_rule_that_can_fire_draws_no_warning(tmp_path, rules):
    assert warnings(tmp_path, rules) == []


def test_a_dead_alternative_and_a_window_that_is_always_empty_are_told_apart(tmp_path):
    (partly,) = warnings(tmp_path, "state(?j, failed) or state(?j, lost) -> p(?j)")
    (empty,) = warnings(tmp_path, f"took(?j, _, ?t) and absent(state(?j), api, ?t, ?t + 1h) -> p(?j); {COVERED}")
    assert partly.startswith("can fire only in part: ")
    assert empty == "will always find its window empty: state has 2 arguments, not 1"
