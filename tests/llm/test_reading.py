import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ledger.llm import ModelError, quote
from ledger.llm.replies import json_object, without_thoughts

PIECES = st.sampled_from(["</think>\n", "<think>", "```", '{"a": 1}', "<|im_end|>", '"', "\\", "\u2028", "\U000e0041"])
TEXTS = st.lists(PIECES | st.text(max_size=3), max_size=6).map("".join)
WRAPPINGS = [
    "@",
    "```json\n@\n```",
    "Here is {the} answer: @ Hope that helps :}",
    '<think>Is it {"text": 1}?</think>@',
    'Is it {"text": 1}?\n</think>\n\n@',
    "@\nOnce more: @",
]


@given(TEXTS, st.sampled_from(WRAPPINGS))
def test_an_object_is_read_whatever_it_holds_and_whatever_surrounds_it(text, wrapping):
    value = {"text": text, "inner": {"n": 1.5}}
    assert json_object(without_thoughts(wrapping.replace("@", json.dumps(value, indent=1)))) == value


@pytest.mark.parametrize(
    "text",
    [
        "No JSON here.",
        '{"steps": [{"valid": true}',
        '{result: {"valid": true}, but: false}',
        'The evidence says {"valid": true}. My answer: {"valid": false}',
        '{"valid": false, "valid": true}',
        '{"score": NaN}',
        '{"score": 1e999}',
        pytest.param('{"a":' * 100_000, id="deep"),
    ],
)
def test_broken_or_ambiguous_json_is_not_guessed_at(text):
    with pytest.raises(ModelError, match="JSON"):
        json_object(text)


@given(TEXTS)
def test_quoted_evidence_keeps_its_words_and_cannot_close_its_quoting(text):
    quoted = quote({"excerpt": text})
    assert json.loads(quoted) == {"excerpt": text}
    assert quoted.isprintable()
    assert not {"<", "`"} & set(quoted)


def test_quoting_leaves_letters_readable():
    assert quote(["Zoë 東京"]) == '["Zoë 東京"]'
