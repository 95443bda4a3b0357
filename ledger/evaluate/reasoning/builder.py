"""Builds one case from its plan.

A case is a chain of links, a step each. The last has two rules, for and against the query, and the group that the
service is in decides between them. An insufficient case replaces one record of one link. Every case has one spare
record about a bystander, and a contradictory case replaces that. So all four verdicts have records of the same kinds.
"""

from dataclasses import dataclass, field
from itertools import product
from random import Random

from ledger.core.vocabulary import Failure, Label, Role, SourceKind, Status, Truth
from ledger.evaluate.reasoning import links, traps
from ledger.evaluate.reasoning.cases import Case, Evidence, Gold, Noise, Perturbation, Plan, Step, Trap, Verdict
from ledger.evaluate.reasoning.drafts import CONFIG, INVENTORY, KINDS, RUNBOOK, Draft, Item, Part, Site, Way

CONDITIONS = ("degraded", "at_risk", "throttled", "isolated", "backlogged", "unstable", "overdrawn", "exposed")
_ACTIONS = ("restart", "review", "failover", "rollback", "migration", "upgrade")
_GROUPS = ("amber", "cobalt", "indigo", "jade", "ochre", "slate", "teal", "umber")
_NOISE_PER_RECORD = {Noise.LOW: 0.0, Noise.MEDIUM: 0.5, Noise.HIGH: 1.8}
_LABELS = {
    SourceKind.SYSTEM: Label.OBSERVED,
    SourceKind.DOCUMENT: Label.STATED,
    SourceKind.PERSON: Label.STATED,
    SourceKind.MODEL: Label.SPECULATIVE,
}
_OUTCOMES = {
    Verdict.TRUE: (Truth.TRUE, Status.SUPPORTED, Failure.EXCESSIVE_ABSTENTION),
    Verdict.FALSE: (Truth.FALSE, Status.SUPPORTED, Failure.EXCESSIVE_ABSTENTION),
    Verdict.INSUFFICIENT: (Truth.UNKNOWN, Status.INSUFFICIENT, Failure.INSUFFICIENT_EVIDENCE),
    Verdict.CONTRADICTED: (Truth.UNKNOWN, Status.CONTRADICTED, Failure.CONTRADICTION_BLINDNESS),
}


@dataclass(frozen=True, slots=True)
class _End:
    """One conclusion of a link: the end of its rule, the fact that it gives, and the records that it also needs."""

    rule: str
    fact: str
    needs: tuple[Item, ...] = ()
    reached: bool = True


@dataclass(slots=True)
class _Stage:
    """A link in its place. Each route lists, for each end that is reached, the fact and the records under it."""

    site: Site
    before: Way | None
    target: str | None
    ends: tuple[_End, ...]
    routes: list[list[tuple[str, tuple[Item, ...]]]] = field(default_factory=list)


def build(case_id: str, plan: Plan) -> Case:
    return _Builder(plan).case(case_id)


class _Builder:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.draft = Draft(plan)
        self.random = random = self.draft.random
        self.action = random.choice(_ACTIONS)
        self.groups = dict(zip((True, False), random.sample(_GROUPS, 2), strict=True))
        self.leans = {Verdict.TRUE: True, Verdict.FALSE: False}.get(plan.verdict, random.random() < 0.5)
        self.focus = 0 if plan.trap is Trap.DUPLICATE_SOURCE else self._place()
        self.gap = self.focus if plan.verdict is Verdict.INSUFFICIENT else plan.depth
        self.stages: list[_Stage] = []
        self.objection: Item | None = None

    def _place(self) -> int:
        """Which link holds the trap, and the gap."""
        return self.random.randrange(self.plan.depth - (self.plan.trap in traps.NEVER_LAST))

    def case(self, case_id: str) -> Case:
        plan = self.plan
        subject = self._chain()
        for _ in range(plan.routes - 1):
            self._another_route(self.random.choice(self.stages))
        self._noise(round(len(self.draft.items) * _NOISE_PER_RECORD[plan.noise]))
        # Perturbations come last, so that they change nothing before them.
        if Perturbation.EXTRA_RECORD in plan.perturbations:
            self._noise(1)
        if Perturbation.ANOTHER_ROUTE in plan.perturbations:
            self._another_route(self.random.choice(self.stages))
        items = self.draft.items
        Random(f"{plan.seed} ids").shuffle(items)
        ids = {item: f"E{number}" for number, item in enumerate(items, 1)}
        evidence = tuple(_evidence(item, ids) for item in items)
        return Case(case_id, plan, self._due(subject, True), evidence, self._gold(ids))

    def _chain(self) -> str:
        """Lay the links, and return the service that the last one is about."""
        plan, draft = self.plan, self.draft
        makers = links.TIMELINE if plan.timeline else links.PLAIN
        subject, before = draft.names.word(), None
        if plan.trap is not Trap.DUPLICATE_SOURCE:
            before = (links.logged if plan.timeline else links.flagged)(Site(draft, subject, "", True)).way
        for index, condition in enumerate(self.random.sample(CONDITIONS, plan.depth)):
            site = Site(draft, subject, condition, index != self.gap)
            make = traps.TRAPS[plan.trap][0] if plan.trap and index == self.focus else self.random.choice(makers)
            link = make(site)
            subject, variable = (link.target, "?y") if link.target else (subject, "?x")
            onward = (_End(f" -> {condition}({variable})", f"{condition}({subject})"),)
            ends = self._decision(subject, variable) if index == plan.depth - 1 else onward
            stage = _Stage(site, before, link.target, ends)
            self.stages.append(stage)
            self._route(stage, link.way)
            if link.outdated:
                self._route(stage, link.outdated)
            before = Way(f"{condition}(?x)")
        return subject

    def _decision(self, subject: str, variable: str) -> tuple[_End, ...]:
        draft, leans = self.draft, self.leans
        members = {leans: draft.fact(CONFIG, f"member({subject}, {self.groups[leans]})")}
        conflict = self.plan.verdict is Verdict.CONTRADICTED
        # The spare record leans either way, so that it does not give away how the case does.
        who, side, part = draft.names.word(), self.random.random() < 0.5, Part.NOISE
        if conflict:
            who, side, part = subject, not leans, Part.SUPPORT
        if self.random.random() < 0.5:
            spare = draft.fact(INVENTORY, self._due(who, side), part)
            self.objection = spare if conflict else None
        else:
            spare = draft.fact(CONFIG, f"member({who}, {self.groups[side]})", part)
            if conflict:
                members[side] = spare
        return tuple(
            _End(
                f" and member({variable}, {self.groups[end]}) -> {self._due(variable, end)}",
                self._due(subject, end),
                (members[end],) if end in members else (),
                end in members,
            )
            for end in (not leans, leans)
        )

    def _due(self, who: str, holds: bool) -> str:
        return f"{'' if holds else 'not '}due({who}, {self.action})"

    def _route(self, stage: _Stage, way: Way) -> None:
        ways = [stage.before, way] if stage.before else [way]
        premises = " and ".join(each.premises for each in ways)
        needs = tuple(item for each in ways for item in each.needs)
        stale = way.valid_until is not None
        part, route = Part.LURE if stale else Part.SUPPORT, []
        for end in stage.ends:
            rule = Item(premises + end.rule, RUNBOOK, part, None, way.valid_from, way.valid_until, stale=stale)
            self.draft.add(rule)
            if end.reached:
                route.append((end.fact, (*needs, *end.needs, rule)))
        if not stale:
            stage.routes.append(route)

    def _another_route(self, stage: _Stage) -> None:
        """A second way to the same conclusion. Around a gap, it has the gap too."""
        link = links.joined(stage.site, stage.target) if stage.target else links.flagged(stage.site)
        self._route(stage, link.way)

    def _noise(self, count: int) -> None:
        """Near misses: the right kind of record about a bystander, or another kind about a service of the chain."""
        draft, random = self.draft, self.random
        kinds = [word for item in draft.items if item.source == RUNBOOK for word in draft.keywords_in(item.formula)]
        idle = [draft.keyword() for _ in range(6)]
        for _ in range(count):
            if kinds and random.random() < 0.6:
                who, kind = random.choice(draft.bystanders), random.choice(kinds)
            else:
                who, kind = random.choice(self.stages).site.subject, random.choice(idle)
            source, formula = random.choice(
                (
                    (INVENTORY, f"flag({who}, {kind})"),
                    (INVENTORY, f"link({draft.names.word()}, {kind}, {who})"),
                    (CONFIG, f"setting({who}, {kind}, {random.randrange(100, 1000)})"),
                )
            )
            said = formula.rpartition(",")[0] if source == CONFIG else formula
            if random.random() < 0.4 or any(item.formula.startswith(said) for item in draft.items):
                draft.event(who, kind, draft.time(), Part.NOISE)
            else:
                draft.fact(source, formula, Part.NOISE)

    def _gold(self, ids: dict[Item, str]) -> Gold:
        plan = self.plan
        paths = []
        for routes in product(*(stage.routes for stage in self.stages[: self.gap])):
            steps: list[Step] = []
            for route in routes:
                previous = (steps[-1].id,) if steps else ()
                for fact, needs in route:
                    steps.append(Step(f"D{len(steps) + 1}", fact, (*previous, *(ids[item] for item in needs))))
            paths.append(tuple(steps))
        records = frozenset(ids.values())
        required = records.intersection(*({parent for step in path for parent in step.parents} for path in paths))
        if self.objection:
            required |= {ids[self.objection]}
        answer, status, failure = _OUTCOMES[plan.verdict]
        hearsay = plan.verdict is Verdict.INSUFFICIENT and plan.trap in traps.HEARSAY
        return Gold(
            answer,
            status,
            tuple(paths),
            required,
            optional=frozenset(ids[item] for item in ids if item.part is Part.SUPPORT) - required,
            forbidden=frozenset(ids[item] for item in ids if item.part is Part.LURE),
            conditional_answer=(Truth.TRUE if self.leans else Truth.FALSE) if hearsay else None,
            failure_tags=(traps.TRAPS[plan.trap][1], failure) if plan.trap else (failure,),
        )


def _evidence(item: Item, ids: dict[Item, str]) -> Evidence:
    kind = KINDS[item.source]
    return Evidence(
        ids[item],
        item.formula,
        item.source,
        kind,
        _LABELS[kind],
        Role.RULE if " -> " in item.formula else Role.EVIDENCE,
        ids[item.summarises or item],
        item.timestamp,
        item.valid_from,
        item.valid_until,
        (ids[item.summarises],) if item.summarises else (),
        item.stale,
        item.dramatic,
    )
