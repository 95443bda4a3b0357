"""Tell the author of a step what is missing from it. Nothing here can pass a step."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger.core.checkers.closure import Closure
from ledger.core.checkers.findings import Finding, Result
from ledger.core.checkers.parents import Parents, Unmet
from ledger.core.checkers.premises import Count, Opaque, Plan, Test, Window
from ledger.core.checkers.terms import say
from ledger.core.checkers.values import Binding, Fact, Gap, Signed, compare, evaluate, ground


class _Attempt(NamedTuple):
    steps: Plan
    met: int
    binding: Binding

    @property
    def share(self) -> float:
        return (self.met + 1) / (len(self.steps) + 1)


def why_no_fact(fact: Fact, closure: Closure, parents: Parents) -> Finding:
    if fact.opposite() in closure.facts:
        return Finding(Result.REFUTED, f"they give {say(fact.opposite(), {})}")
    attempts = [(_attempt(rule.plan, binding, closure), rule) for rule, binding in closure.concluding(fact)]
    if not attempts:
        return Finding(Result.NOT_SHOWN, f"no parent states {say(fact, {})}, and no rule among them concludes it")
    nearest, rule = max(attempts, key=lambda each: each[0].share)
    if nearest.met == len(nearest.steps) and rule.head:
        given = ground(rule.head, nearest.binding)
        gives = f"{say(rule.head, nearest.binding)}, which has no value" if isinstance(given, Gap) else say(given, {})
        return Finding(Result.NOT_SHOWN, f"the nearest rule gives {gives}")
    return Finding(Result.NOT_SHOWN, f"in the nearest rule for {say(fact, {})}, {_obstacle(nearest, parents)}")


def why_unmet(ways: Sequence[Plan], binding: Binding, closure: Closure, parents: Parents) -> Finding:
    nearest = max((_attempt(way, binding, closure) for way in ways), key=lambda each: each.share)
    false = all(any(isinstance(step, Test) and _holds(step, {}) is False for step in way) for way in ways)
    return Finding(Result.REFUTED if false else Result.NOT_SHOWN, _obstacle(nearest, parents))


def _attempt(steps: Plan, binding: Binding, closure: Closure) -> _Attempt:
    met, furthest = max(closure.matcher.progress(steps, binding), key=lambda each: each[0])
    return _Attempt(steps, met, furthest.binding)


def _holds(test: Test, binding: Binding) -> bool | None:
    return compare(test.sign, evaluate(test.left, binding), evaluate(test.right, binding))


def _obstacle(attempt: _Attempt, parents: Parents) -> str:
    step, binding = attempt.steps[attempt.met], attempt.binding
    if isinstance(step, Signed):
        return f"no parent states {say(step, binding)}"
    if isinstance(step, Test):
        left, right = evaluate(step.left, binding), evaluate(step.right, binding)
        if _holds(step, binding) is None:
            return f"{say(step, binding)} is not known to hold for every value"
        defined = Gap.UNDEFINED not in (left, right) and (step.sign in ("=", "!=") or _ordered(step, binding))
        return f"{say(step, binding)} is {'false' if defined else 'undefined'}"
    if isinstance(step, Opaque):
        return step.why
    assert isinstance(step, Count | Window), "there is always a value to try for a variable"
    judged = parents.judge(step, binding)
    if isinstance(judged, Unmet):
        return judged.why
    assert isinstance(step, Window), "only an aggregate can be met and still be an obstacle"
    assert judged.result is not None
    return f"the {step.function} is {say(judged.result, {})}"


def _ordered(test: Test, binding: Binding) -> bool:
    return any(_holds(Test(sign, test.left, test.right), binding) for sign in ("<", ">="))
