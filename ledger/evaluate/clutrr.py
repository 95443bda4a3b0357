"""Measures abduction on CLUTRR: given a story's relations and no rules, which relations hold between two people?

Every relation is asked. They share one search, which goes on until it finds no more rules or reaches a bound.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from ledger import progress
from ledger.audit.blind.rates import Rate
from ledger.core.formula.syntax import Formula, Not
from ledger.core.solver import Answer
from ledger.errors import BadInput
from ledger.evaluate.clutrr_files import Kinship, Problem, Relation, Story
from ledger.evaluate.results import Basis, Figure, Plot, Result, Table
from ledger.llm import Model
from ledger.logic.abduction.library import FromLibrary, Shelf
from ledger.logic.abduction.literals import Literal
from ledger.logic.abduction.prompts import FromModel
from ledger.logic.abduction.results import AbductionOptions, Library, LibraryRule, Stop
from ledger.logic.abduction.search import RuleSearch
from ledger.logic.compiler import Compiled, compile
from ledger.logic.decisions import premises
from ledger.logic.problems import Constraint, Contract
from ledger.logic.search import Search
from ledger.logic.witnesses import all_of

Searcher = Callable[[Compiled, Sequence[Formula]], RuleSearch]

LIBRARY = "library"


@dataclass(frozen=True, slots=True)
class Measurement:
    """Each problem is in one of the four rates. An answer that the solver left `unconfirmed` counts as none."""

    run: str
    simulated: bool
    label_only: Rate
    label_and_others: Rate
    wrong_only: Rate
    no_answer: Rate
    unconfirmed: int
    at_a_bound: int
    rules_kept: int


def predicate(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", name.lower())


def composition(first: str, second: str, result: str) -> str:
    return f"{_kind(first)}(?x, ?y) and {_kind(second)}(?y, ?z) and ?x != ?z -> {_kind(result)}(?x, ?z)"


def _kind(name: str) -> str:
    return f"kin_{predicate(name)}"


def library_of(kinship: Kinship, relations: Sequence[Relation]) -> Library:
    formulas = dict.fromkeys(_formulas(kinship, relations))
    return Library(rules=tuple(LibraryRule(id=f"clutrr-{n}", formula=text) for n, text in enumerate(formulas, 1)))


def _formulas(kinship: Kinship, relations: Sequence[Relation]) -> Iterator[str]:
    for relation in relations:
        named, kind = f"{predicate(relation.name)}(?x, ?y)", f"{_kind(relation.kind)}(?x, ?y)"
        yield f"{named} -> {kind}"
        yield f"{kind} and {relation.gender}(?y) -> {named}"
    for first, second in kinship.inverses:
        yield f"{_kind(first)}(?x, ?y) -> {_kind(second)}(?y, ?x)"
        yield f"{_kind(second)}(?x, ?y) -> {_kind(first)}(?y, ?x)"
    yield from (composition(*each) for each in kinship.compositions)


def with_library(library: Library, options: AbductionOptions) -> Searcher:
    shelf = Shelf(library)
    return lambda compiled, queries: RuleSearch(compiled, queries, FromLibrary(shelf), options)


def with_model(model: Model, options: AbductionOptions) -> Searcher:
    return lambda compiled, queries: RuleSearch(
        compiled, queries, FromModel(model, compiled, queries, options.max_tries), options
    )


def contract_of(story: Story) -> Contract:
    facts = [(f"{predicate(name)}(p{a}, p{b})", f"p{b} is the {name} of p{a}.") for a, name, b in story.edges]
    facts += [(f"{gender}(p{person})", f"p{person} is {gender}.") for person, gender in enumerate(story.genders)]
    return Contract(
        constraints=tuple(
            Constraint(id=f"fact-{number}", formula=formula, source_span=words)
            for number, (formula, words) in enumerate(facts, 1)
        )
    )


def measure(
    run: str, problems: Sequence[Problem], relations: Sequence[Relation], searcher: Searcher, *, simulated: bool = False
) -> Measurement:
    found = [_answer(problem.story, relations, searcher) for problem in progress.each("searching", problems)]
    marks = [(each.label in got.answers, len(got.answers)) for each, got in zip(problems, found, strict=True)]
    return Measurement(
        run,
        simulated,
        label_only=Rate.of(right and answers == 1 for right, answers in marks),
        label_and_others=Rate.of(right and answers > 1 for right, answers in marks),
        wrong_only=Rate.of(not right and answers > 0 for right, answers in marks),
        no_answer=Rate.of(answers == 0 for _, answers in marks),
        unconfirmed=sum(got.unconfirmed for got in found),
        at_a_bound=sum(got.stopped is not Stop.NO_MORE_RULES for got in found),
        rules_kept=sum(got.rules for got in found),
    )


def result(runs: Sequence[Measurement], seed: int | None) -> Result:
    """The first run is the measured one, and names the system."""
    tables: list[Table] = []
    for basis in (Basis.MEASURED, Basis.SIMULATED):
        if chosen := [run for run in runs if run.simulated == (basis is Basis.SIMULATED)]:
            tables += _tables(chosen, basis)
    unmeasured = Figure("a model as the proposer", Basis.NOT_MEASURED, note="omit --rules to measure it")
    figures = (unmeasured,) if runs[0].run == LIBRARY else ()
    return Result("clutrr", seed, runs[0].run, {"runs": runs}, figures, tuple(tables))


def _tables(runs: Sequence[Measurement], basis: Basis) -> tuple[Table, Table]:
    answers = Table(
        "Answers",
        basis,
        ("run", "the label and no other", "the label and others", "only wrong answers", "no answer"),
        tuple((run.run, run.label_only, run.label_and_others, run.wrong_only, run.no_answer) for run in runs),
        Plot.BARS,
        "Wrong rules are mixed in, and the scores are noisy." if basis is Basis.SIMULATED else None,
    )
    searches = Table(
        "Searches",
        basis,
        ("run", "rules kept", "stopped at a bound", "not confirmed by the solver"),
        tuple((run.run, run.rules_kept, run.at_a_bound, run.unconfirmed) for run in runs),
    )
    return answers, searches


@dataclass(frozen=True, slots=True)
class _Found:
    answers: frozenset[str]
    unconfirmed: bool
    stopped: Stop
    rules: int


def _answer(story: Story, relations: Sequence[Relation], searcher: Searcher) -> _Found:
    compiled = compile(contract_of(story))
    if not compiled.ok:
        raise BadInput(f"a relation's name cannot be a predicate: {compiled.diagnostics[0].message}")
    people = tuple(f"p{person}" for person in story.query)
    queries = {relation.name: Literal(predicate(relation.name), people).formula for relation in relations}
    search = searcher(compiled, list(queries.values()))
    while not (stopped := search.step()):
        pass
    answers = frozenset(name for name, query in queries.items() if search.theory.decides(query))
    assumed = [*premises(compiled), *(rule.formula for rule in search.rules)]
    refuted = bool(answers) and not _follows(all_of([queries[name] for name in sorted(answers)]), assumed, compiled)
    return _Found(frozenset() if refuted else answers, refuted, stopped, len(search.kept))


def _follows(claim: Formula, assumed: Sequence[Formula], compiled: Compiled) -> bool:
    """As the Logic Gate judges a query: it must be able to hold, and unable to fail."""
    search = Search(compiled.problem.timeout_ms)
    return [search.check(assumed, [side]).answer for side in (claim, Not(claim))] == [Answer.SAT, Answer.UNSAT]
