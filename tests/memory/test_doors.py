"""Memory at the command line, in a dump and in a certificate."""

import json

from ledger import Memory


def test_a_file_is_a_document_whose_later_saves_are_versions(cli, tmp_path):
    config = tmp_path / "app.conf"
    config.write_bytes("retries = 3\r\nregion = zürich\r\n".encode("utf-16"))
    (first,) = cli("observe", config, "--role", "document")
    config.write_text("retries = 3\nregion = zürich\n")
    assert cli("observe", config, "--role", "document") == [first]
    config.write_text("retries = 5\nregion = zürich\n")
    cli("observe", config, "--role", "document")
    assert [match["claim"][:11] for match in cli("recall", "retries")[0]["matches"]] == ["retries = 5"]


def test_a_bad_line_is_named_and_nothing_is_stored(cli, ledger):
    lines = [{"text": "Hello.", "role": "user"}, {"text": "Hello.", "role": "boss"}]
    done = cli.run("observe", "-", stdin="\n".join(map(json.dumps, lines)))
    assert (done.returncode, ledger.beliefs(all=True)) == (2, [])
    assert "standard input, line 2: role: expected" in done.stderr
    assert "give --role" in cli.run("observe", "-", stdin="Hello.").stderr


def test_a_refused_memory_exits_1(cli):
    assert cli.run("remember", "Ann approves", "--quote", "I approve").returncode == 1


def test_a_dump_and_a_certificate_keep_passages_copies_versions_and_keys(talk, cli, url, tmp_path):
    guess = "The staging database is safe to drop, since nobody has used it for anything since early spring."
    talk.say(guess, "assistant")
    talk.publish(guess, "Refunds take 14 days.")
    talk.publish(guess, "Refunds take 30 days.", day=2)
    talk.lives("Lisbon", 1, thread="a"), talk.lives("Berlin", 2, thread="a")
    kept = talk.remember("Refunds take 30 days.", "Refunds take 30 days.")
    talk.ledger.review(kept, passed=True)
    (tmp_path / "proof.json").write_bytes(talk.ledger.export(kept).content)
    assert cli.run("check", tmp_path / "proof.json").returncode == 0

    (tmp_path / "dump").write_text(cli.run("dump").stdout)
    loaded = cli.run("load", tmp_path / "dump", LEDGER_NAME=f"{talk.ledger.name}-copy")
    assert loaded.returncode == 0, loaded.stderr
    with Memory.open(f"{talk.ledger.name}-copy", url=url) as copy:
        assert copy.context("refunds on staging") == talk.memory.context("refunds on staging")
        copy.observe("Refunds take 7 days.", role="document", name="handbook", ref="handbook.md")
        assert copy.ledger.why(kept).status == "undermined"
