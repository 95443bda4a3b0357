import pytest

from ledger.errors import BadInput
from ledger.llm import Settings


def judge(**changes):
    values = {"URL": "http://127.0.0.1/v1", "MODEL": "small"} | changes
    return {f"LEDGER_JUDGE_{name}": value for name, value in values.items()}


def test_there_is_no_default_and_no_role_borrows_from_the_other():
    environ = judge(RETRIES="0") | {"OPENAI_API_KEY": "ambient", "LEDGER_PROPOSER_URL": " "}
    assert Settings.from_env("proposer", environ) is None
    assert Settings.from_env("judge", environ) == Settings("judge", "http://127.0.0.1/v1", "small", retries=0)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("URL", ""),
        ("URL", "localhost:8080"),
        ("URL", "http://localhost:port/v1"),
        ("URL", "http://me:secret@localhost/v1"),
        ("URL", "http://localhost/v1?key=secret"),
        ("URL", "http://[::1/v1"),
        ("MODEL", ""),
        ("MODEL", "m" * 300),
        ("KEY", "secret\nkey"),
        ("TIMEOUT", "0"),
        ("TIMEOUT", "nan"),
        ("TIMEOUT", "secret"),
        ("RETRIES", "1.5"),
        ("MAX_TOKENS", "inf"),
        ("PRICE_IN", "1"),
        ("PRICE_OUT", "-1"),
        ("CAP_COST", "5"),
        ("CAP_TOKENS", "-1"),
        ("CAP_TOKEN", "1000"),
    ],
)
def test_a_bad_setting_is_named_and_its_value_is_not_shown(name, value):
    with pytest.raises(BadInput, match=f"LEDGER_JUDGE_{name} ") as raised:
        Settings.from_env("judge", judge(**{name: value}))
    assert "secret" not in str(raised.value)


def test_prices_of_zero_cannot_enforce_a_cap_on_cost():
    with pytest.raises(BadInput, match="cannot be enforced"):
        Settings.from_env("judge", judge(CAP_COST="5", PRICE_IN="0", PRICE_OUT="0"))
