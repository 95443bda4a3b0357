"""Only the core can write a node, a verdict or a status. No role has a right on a table, so it takes a function."""

import re

import pytest

from harness import ROOT

# Each of our functions, with its text. PostgreSQL prints the SQL ones with their schemas.
FUNCTIONS = """
    SELECT proname, coalesce(pg_get_function_sqlbody(oid), prosrc) FROM pg_proc
    WHERE pronamespace::regnamespace::text IN ('ledger', 'ledger_client', 'ledger_private', 'audit')"""
CORE = {
    name
    for file in (ROOT / "ledger/core/sql").glob("*.sql")
    for name in re.findall(r"FUNCTION (?:\w+\.)?(\w+)\(", file.read_text())
}


def functions_with(owner, pattern):
    return {name for name, text in owner.execute(FUNCTIONS) if re.search(pattern, text, re.IGNORECASE)}


@pytest.mark.parametrize(
    ("table", "writers"),
    [
        ("states", {"store_states"}),
        ("history", {"end_write"}),
        ("nodes", {"insert_nodes", "refresh", "erase_words"}),
        ("verdicts", {"insert_verdict", "erase_words"}),
    ],
)
def test_few_functions_write_what_is_believed_and_all_are_the_cores(owner, table, writers):
    writes = rf"\b(INSERT\s+INTO|UPDATE|DELETE\s+FROM|MERGE\s+INTO|TRUNCATE|COPY)\s+(\w+\.)?{table}\b"
    assert functions_with(owner, writes) == writers | {"delete_ledger"} <= CORE


def test_nothing_outside_the_core_calls_those_or_makes_up_a_statement(owner):
    inner = r"\b(store_states|set_marks|refresh|undermine|"
    inner += r"insert_nodes|add_nodes|store_drafts|insert_verdict|add_verdicts)\("
    assert functions_with(owner, inner) <= CORE
    reading = {name for (name,) in owner.execute("SELECT proname FROM pg_proc WHERE provolatile = 's'")}
    assert functions_with(owner, r"\bEXECUTE\b") - reading == {"store_lines", "misfit"} <= CORE
