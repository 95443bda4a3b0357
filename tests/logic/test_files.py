import itertools
import random

import pytest

from ledger.core.solver.results import Answer, Limits
from ledger.errors import BadInput
from ledger.logic.files import checks
from ledger.logic.files.checks import FileResult, check_dimacs, check_smtlib
from ledger.logic.files.smtlib import Script, read_script
from ledger.logic.files.smtlib_replay import first_false

X = "(declare-const x Int)\n"


def cnf(clauses):
    variables = max(abs(literal) for clause in clauses for literal in clause)
    return f"p cnf {variables} {len(clauses)}\n" + "".join(f"{' '.join(map(str, clause))} 0\n" for clause in clauses)


def satisfiable(clauses):
    worlds = itertools.product(*[(variable, -variable) for variable in range(1, 5)])
    return any(all(set(clause) & set(world) for clause in clauses) for world in worlds)


def pigeons(holes):
    seats = [[pigeon * holes + hole + 1 for hole in range(holes)] for pigeon in range(holes + 1)]
    return seats + [[-a, -b] for one, two in itertools.combinations(seats, 2) for a, b in zip(one, two, strict=True)]


def test_dimacs_as_it_is_found_in_the_wild():
    result = check_dimacs("\ufeffc hello\r\np cnf 3  3 \r\n 1\r\nc between\r\n 2 0 -1 0\r\n\t-2 -3 0\r\n%\r\n0\r\n\r\n")
    assert result == FileResult(
        Answer.SAT, {"1": False, "2": True, "3": False}, replayed=True, fragment="propositional", constraints=3
    )


@pytest.mark.parametrize(
    ("text", "core"),
    [
        ("p cnf 2 3\n1\n1 0\n2 0 -1", ("clause 1 (line 2)", "clause 3 (line 4)")),
        ("p cnf 1 2\n1 0\n0\n", ("clause 2 (line 3)",)),
    ],
)
def test_a_dimacs_core_names_clause_and_line(text, core):
    result = check_dimacs(text)
    assert (result.answer, result.core, result.core_is_minimal) == (Answer.UNSAT, core, True)


def test_no_clauses_are_satisfiable():
    assert check_dimacs("p cnf 0 0").replayed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected the header"),
        ("c\np wcnf 1 1\n", "line 2: expected the header"),
        ("p cnf 2 2\n1 0\n", "line 1: the header declares 2 clauses, but the file has 1"),
        ("p cnf 2 1\n1 -3 0\n", "line 2: variable 3 is past the 2"),
        ("p cnf 2 1\n1 x 0\n", "line 2: expected a literal or 0, found 'x'"),
        ("p cnf 1 1\n1 0\n%\n-1 0\n", "line 4: found '-1 0' after"),
    ],
)
def test_bad_dimacs_is_refused_by_line(text, message):
    with pytest.raises(BadInput, match=message):
        check_dimacs(text)


def test_dimacs_agrees_with_brute_force():
    rng, answers = random.Random(1), set()
    for _ in range(25):
        clauses = [[rng.choice((1, -1)) * rng.randint(1, 4) for _ in range(2)] for _ in range(9)]
        result = check_dimacs(cnf(clauses))
        answers.add(result.answer)
        assert result.answer is (Answer.SAT if satisfiable(clauses) else Answer.UNSAT)
        if core := [clauses[int(name.split()[1]) - 1] for name in result.core]:
            assert not satisfiable(core)
            assert all(satisfiable(part) for part in itertools.combinations(core, len(core) - 1))
    assert answers == {Answer.SAT, Answer.UNSAT}


def test_a_wrong_witness_is_not_served(monkeypatch):
    monkeypatch.setattr(checks, "run_to_best", lambda *_: FileResult(Answer.SAT, {"1": True}))
    result = check_dimacs("p cnf 1 1\n-1 0")
    assert (result.answer, result.witness, result.replay_failed) == (Answer.UNKNOWN, None, True)


def test_a_hard_file_ends_at_the_time_limit():
    assert check_dimacs(cnf(pigeons(16)), Limits(timeout_ms=200)).answer is Answer.TIMEOUT


def test_unsat_stands_when_the_core_cannot_be_minimised_in_time():
    # Whether the last assertion is needed turns on a sum of three cubes.
    result = check_smtlib(
        f"{X}(declare-const y Int)(declare-const z Int)(declare-const p Bool)\n"
        "(assert (and p (= (+ (* x x x) (* y y y) (* z z z)) 114)))\n(assert (not p))",
        Limits(timeout_ms=1500),
    )
    assert (result.answer, result.core, result.core_is_minimal) == (Answer.UNSAT, ("line 3", "line 4"), False)


def test_a_hungry_file_ends_at_the_memory_limit():
    wide = "".join(f"(declare-const {name} (_ BitVec 8192))" for name in "abc")
    result = check_smtlib(f"{wide}(assert (= (bvmul a b) (bvadd (bvmul c c) (bvudiv a c))))", Limits(60_000, 100))
    assert result.answer is Answer.UNKNOWN
    assert "memory" in result.reason


def test_a_script_gets_a_replayed_witness_whatever_its_status_says():
    result = check_smtlib(
        "(set-logic QF_LIRA)(set-info :status unsat)(set-option :produce-models true) ; (include nothing)\n"
        f"{X}(declare-const |a b| Bool)(declare-fun r () Real)(define-fun twice ((n Int)) Int (* 2 n))"
        "(assert (and |a b| (= (twice x) (- 6)) (= (* 3 r) 1)))(check-sat)(get-model)(exit)(assert false)"
    )
    witness = {"a b": True, "r": "(/ 1.0 3.0)", "x": "(- 3)"}
    assert result == FileResult(Answer.SAT, witness, replayed=True, fragment="QF_LIRA", constraints=1)


def test_functions_and_arrays_are_replayed():
    result = check_smtlib(
        "(declare-fun f (Int Bool) Int)(declare-const a (Array Int Int))"
        "(assert (and (= (f 1 true) 4) (= (f 2 false) 5) (= (select a (f 1 true)) 9) (distinct a (store a 0 1))))"
    )
    assert result.replayed
    assert result.witness["f"].startswith("(lambda ((x!0 Int) (x!1 Bool))")


@pytest.mark.parametrize(
    "text",
    [
        "(declare-const b (_ BitVec 4))(assert (= (bvadd b #x1) #b0000))",
        f"{X}(assert (forall ((n Int)) (=> (> n x) (> n 0))))",
        f"{X}(assert (= (div x 0) 3))",
        "(declare-const r Real)(assert (= (* r r) 2))",
        "(declare-sort S 0)(declare-fun f (S) S)(declare-const s S)(assert (distinct s (f s)))",
        "(declare-datatype Colour ((red) (blue)))(declare-const c Colour)(assert (distinct c red))",
        '(declare-const s String)(assert (and (= s "é""\\") (= (str.len s) 3)))',
    ],
)
def test_a_witness_that_only_z3_vouches_for_says_so(text):
    result = check_smtlib(text)
    assert (result.answer, result.replayed) == (Answer.SAT, False)
    assert "z3 alone: the replay cannot evaluate" in result.reason


def test_the_replay_finds_the_assertion_that_a_model_breaks():
    script = read_script(f"{X}(assert (> x 0))\n(assert (let ((x (+ x 1)) (y x)) (= (* x y) 6)))")
    assert [first_false(script, f"(define-fun x () Int {x})") for x in (0, 1, 2)] == ["line 2", "line 3", None]


@pytest.mark.parametrize(
    "term",
    [
        *(
            f"(and (= (div {a} {b}) {q}) (= (mod {a} {b}) 1))"
            for a, b, q in [("(- 7)", 2, "(- 4)"), (7, "(- 2)", "(- 3)")]
        ),
        "(= (to_int (- 1.5)) (- 1 2 1))",
        "(and (=> false true false) (xor true true true) (not (< 1 3 2)) (not (distinct 1 2 1)))",
        "(= (store ((as const (Array Int Int)) 0) 1 0) ((as const (Array Int Int)) 0))",
    ],
)
def test_the_replay_and_z3_agree_on_the_corners(term):
    assert check_smtlib(f"(assert {term})").replayed
    assert first_false(read_script(f"(assert (not {term}))"), "") == "line 1"


@pytest.mark.parametrize(
    ("text", "core"),
    [
        ("(assert (! (> x 5) :named |too big|))\n(assert (> x 0))\n(assert (< x 3))", ("too big", "line 4")),
        ("(assert (> x 1))(assert (< x 1))", ("line 2", "line 2, assertion 2")),
        (
            "(push 2)(assert false)(pop 1)\n(assert (> x 1))(push)\n(assert (< x 1))(check-sat)(pop)",
            ("line 3", "line 4"),
        ),
        ("(declare-const p Bool)(check-sat-assuming (p (not p)))", ("assumption p", "assumption (not p)")),
        ("(declare-const p Bool)(assert p)\n(check-sat-assuming ((not p)))", ("line 2", "assumption (not p)")),
    ],
)
def test_a_scripts_core_is_named_by_label_or_line(text, core):
    result = check_smtlib(X + text)
    assert (result.answer, result.core_is_minimal) == (Answer.UNSAT, True)
    assert result.core == core


def test_what_is_popped_no_longer_holds():
    assert check_smtlib(f"{X}(push 1)(assert false)(pop 1)(assert (= x 2))").witness == {"x": "2"}


def test_nesting_has_no_limit_of_its_own():
    assert check_smtlib(f"(assert {'(not ' * 20_000}true{')' * 20_000})").answer is Answer.SAT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no assertion and no check-sat"),
        ("(assert (> x 1)", r"line 2: this \( is never closed"),
        ("(assert true))", r"line 2: expected \("),
        ('(echo "a\nb)', 'line 2: this " is never closed'),
        ("(set-info :source |a\nb|)\n(assert\n(> y 1))", "line 5: unknown constant y"),
        ("(assert (+ x 1))", "line 2: .*not Boolean"),
        ("(assert true false)", "line 2: assert has the wrong arguments"),
        ("(assert \0)", "line 2: unexpected character"),
        ("(check-sat)\n(check-sat)", "line 3: check-sat follows the check on line 2"),
        ("(check-sat)\n(assert false)", "line 3: assert follows the check"),
        ("(minimize x)", "line 2: minimize is not supported"),
        ("(pop 1)", "line 2: pop goes past"),
        ("(push)(declare-const y Int)(pop)\n(assert (= y 1))", "line 3: unknown constant y"),
        ("(())", "line 2: expected the name of a command"),
    ],
)
def test_a_bad_script_is_refused_by_line(text, message):
    with pytest.raises(BadInput, match=message):
        check_smtlib(X + text)


@pytest.mark.parametrize(
    "command",
    [
        '(include "{given}")',
        '(|include| "{given}")',
        '(set-option :regular-output-channel "{new}")(echo "x")',
        '(set-option :diagnostic-output-channel "{new}")',
        '(set-option :solver.smtlib2_log "{new}")',
        '(check-sat-using (with sat :drat.file "{new}"))',
        '(declare-const y Int (include "{given}"))',
        '(assert (and nonsense (set-option :regular-output-channel "{new}")))',
        '(declare-const |a\\| |Int) (include "{given}") (declare-const b| Int)',
        '(assert #| |# true)(include "{given}")',
    ],
)
def test_a_script_cannot_read_or_write_other_files(tmp_path, command):
    given = tmp_path / "given.smt2"
    given.write_text("(assert private_words)")
    with pytest.raises(BadInput, match="line 1: ") as refusal:
        check_smtlib(command.format(given=given, new=tmp_path / "new") + "(check-sat)")
    assert "private_words" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == [given]


def test_z3_could_open_no_file_even_if_a_command_got_through(tmp_path):
    script = Script(f'(set-option :regular-output-channel "{tmp_path / "new"}")(echo "x")', (), None)
    assert checks._solve(script, Limits()).answer is Answer.UNKNOWN
    assert not list(tmp_path.iterdir())
    (tmp_path / "given").write_text("(assert true)")
    with pytest.raises(BadInput, match="line 1: failed to open"):
        checks._solve(Script(f'(include "{tmp_path / "given"}")', (), None), Limits())
