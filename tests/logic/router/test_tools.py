"""The exact tools answer what they can read with certainty, and nothing else."""

from fractions import Fraction
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.logic.router.classifier import classify
from ledger.logic.router.tools import run

BAG = "A bag contains 3 red and 2 blue marbles. "


def found(text):
    return run(text, classify(text))


def chance(outcomes, event):
    outcomes = list(outcomes)
    return Fraction(sum(map(event, outcomes)), len(outcomes))


def dice(number, sides=6):
    return product(range(1, sides + 1), repeat=number)


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("0.1 + 0.2", "3/10"),
        ("What is 17.5% of 240?", "42"),
        ("Calculate (3/4 + 1/6) * 12", "11"),
        ("-2^2 + 2^3^2", "508"),
        ("what's 1,200 divided by seven", "1200/7"),
        ("3/4 divided by 1/2", "3/2"),
        ("10! / 8!", "90"),
        ("What is 10! / 8!", "90"),
        ("What is 5!", "120"),
        ("twenty-one + 3", "24"),
        ("3² + 4 squared", "25"),
        ("(2 cubed) squared", "64"),
        ("What is 20% off $80?", "64"),
        ("What percent of 80 is 20?", "25%"),
        ("What is the mean of 1, 2 and 4?", "7/3"),
    ],
)
def test_arithmetic_is_exact(text, answer):
    assert found(text).answer == answer


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("1 / (2 - 2)", "divides by zero"),
        ("9^9^9^9", "bits"),
        ("99999!", "factorial"),
        ("2^0.5", "rational"),
        ("80 + 15%", "could be"),
        ("1/2 / 3/4", "two ways"),
        ("2 cubed squared", "two ways"),
        ("2 squared to the power of 3", "two ways"),
        ("2^3 squared", "two ways"),
        ("2²³", "two ways"),
        ("3 * 0.333...", "digits go on"),
        ("2·5 + 1", "decimal point"),
        ("Calculate 7 times 3!", "end the sentence"),
        ("2024-11-12", "date"),
        ("1,5 + 2", "operator"),
        ("6 / 2(1 + 2)", "operator"),
        ("(1 + 2", "parenthesis"),
        ("(" * 200 + "1+1" + ")" * 200, "nested"),
        ("1+" * 2000 + "1", "longer"),
        ("What is 15% of 80 plus 20?", "not an expression"),
    ],
    ids=lambda value: value[:20],
)
def test_doubtful_or_huge_arithmetic_gets_no_number(text, why):
    finding = found(text)
    assert (finding.answer, finding.value) == (None, None)
    assert why in finding.detail


@pytest.mark.parametrize(
    ("text", "outcomes", "event"),
    [
        ("What is the probability of rolling a sum of 7 with two fair dice?", dice(2), lambda r: sum(r) == 7),
        ("If I roll 3 dice, what's the chance the total is at least 15?", dice(3), lambda r: sum(r) >= 15),
        ("What is the probability of rolling a 6 on a die?", dice(1), lambda r: r == (6,)),
        ("What is the probability of an even number on a 7-sided die?", dice(1, 7), lambda r: r[0] % 2 == 0),
        ("What's the probability of at least one six in four rolls of a die?", dice(4), lambda r: 6 in r),
        ("What is the probability of two sixes with two dice?", dice(2), lambda r: r == (6, 6)),
        ("What is the probability of doubles with a pair of dice?", dice(2), lambda r: r[0] == r[1]),
        ("A coin is flipped 5 times. What is the probability of exactly 3 heads?", dice(5, 2), lambda r: sum(r) == 8),
        ("What is the probability of no tails in 3 coin flips?", dice(3, 2), lambda r: 1 not in r),
        ("What is the probability of drawing a heart from a standard deck?", range(52), lambda card: card < 13),
        (
            "What is the probability of drawing two aces from a deck without replacement?",
            permutations(range(52), 2),
            lambda hand: max(hand) < 4,
        ),
        (
            BAG + "Two are drawn without replacement. What is the probability that both are red?",
            permutations("rrrbb", 2),
            lambda drawn: "b" not in drawn,
        ),
        (
            BAG + "I draw 3 marbles with replacement. What is the probability that at most one is blue?",
            product("rrrbb", repeat=3),
            lambda drawn: drawn.count("b") <= 1,
        ),
    ],
)
def test_a_probability_agrees_with_counting_every_outcome(text, outcomes, event):
    assert found(text).value == chance(outcomes, event)


@pytest.mark.parametrize(
    "text",
    [
        "What is the probability of a sum of 7 with two loaded dice?",
        "What is the probability of not rolling a 6 on a die?",
        "What is the probability of rolling a 5 or a 6 on a die?",
        "What is the probability of rolling a 6 with two dice?",
        "What is the probability of rolling a 6 on a die twice?",
        "What is the probability of a sum of 7 with two dice, given that one is a 3?",
        "What is the probability of a sum of 8 with two dice if they are doubles?",
        "What is the probability of at least 2 heads in a row in 5 coin flips?",
        "What is the probability of 3 heads in 5 coin flips?",
        "I flip a coin and get heads. What is the probability of tails?",
        "What is the probability of exactly 3 heads in 1000000 coin flips?",
        "What is the probability of rolling a total of 4 two times with a die?",
        "What is the probability of getting no 12 with 2 dice?",
        "A bag has 3 red socks and 2 blue balls. I draw a ball. What is the probability that it is red?",
        "What are the odds of rolling a 6 on a die?",
        "What is the probability of drawing a red king from a deck?",
        "What is the probability of drawing two aces from a deck?",
        BAG + "I draw a red marble. What is the probability of drawing a blue marble?",
        BAG + "I draw a marble. What is the probability of drawing a red marble when I draw 2?",
        BAG + "I draw 9 marbles without replacement. What is the probability that all are red?",
    ],
)
def test_a_probability_that_could_be_misread_gets_no_number(text):
    finding = found(text)
    assert (finding.answer, finding.detail[:10]) == (None, "No answer:")


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ('Is this valid JSON? {"a": [1, 2]}', "valid"),
        ('Is this valid JSON? {"a": [1, 2,]}', "invalid"),
        ("Is `[NaN]` valid JSON?", "invalid"),
        ("Check my TOML:\n[server]\nport = 80", "valid"),
        ("Check my TOML:\n[server]\nport = 80\nport = 81", "invalid"),
        ("Does this Python parse: def f(x) return x", "invalid"),
        ("```python\nreturn 1\n```", "invalid"),
        ('Is this valid JSON? {"a": 1} I need it for work.', None),
        ("Is this valid?\n```yaml\na: 1\n```", None),
        ("Check:\n```json\n1\n```\n```json\n{\n```", None),
    ],
)
def test_syntax_is_checked_where_the_code_and_its_language_are_plain(text, answer):
    assert classify(text).task_class == "CODE_CHECK"
    assert found(text).answer == answer


def test_code_is_never_run(tmp_path):
    assert found(f"```python\nopen({str(tmp_path / 'ran')!r}, 'w')\n```").answer == "valid"
    assert list(tmp_path.iterdir()) == []


@given(st.lists(st.sampled_from([*"0127()+-*/^!%.,:? `\n\0", "```python\n", "what is the probability of ", " dice "])))
def test_no_text_raises(pieces):
    assert found("".join(pieces)).detail
