"""A certificate is checked with no database: honest ones hold, and each kind of forgery is named."""

import hashlib
import json

import pytest

from ledger import BadInput, NotAllowed
from ledger.audit.certificates import replay
from ledger.audit.exports.export import export
from records import derive, fact, prose, prose_step, rule, step

T0, T1, T2 = (f"2020-03-01T0{hour}:00:00Z" for hour in range(3))
PACK = """
[source]
name = "fleet"
kind = "system"
[input]
entry = '(?P<timestamp>\\S+) (?P<message>.*)'
[predicates.replicas]
args = { service = "text", count = "number" }
says = "{service} runs {count} replicas"
[[extract]]
match = '(?P<service>\\w+) has (?P<count>\\d+)'
formula = "replicas(?service, ?count)"
"""


def exported(ledger, node_id, **options):
    return export(ledger._session, node_id, **options).content


def checked(ledger, node_id):
    return replay.check(exported(ledger, node_id, node=True))


def flaws(fields):
    return [f"{flaw.node_id}: {flaw.detail}" for flaw in replay.check(json.dumps(fields).encode()).problems]


def judge(owner, ledger, node_id, tier, **fields):
    verdict = {"node_id": node_id, "verifier_type": tier, "verifier_version": "1", "grader_tier": tier}
    owner.execute("SELECT ledger.judge(%s, %s)", [ledger.name, json.dumps(verdict | {"result": "pass"} | fields)])


def outage(ledger):
    """Nodes 1 to 5: evidence, two rules and two steps."""
    return derive(
        ledger,
        fact("E", "timeout(db1)", excerpt="db1 timed out", timestamp=T0, valid_until="2999-01-01T00:00:00Z"),
        rule("R", "timeout(?h) -> down(?h)", confidence=0.9),
        rule("S", "down(?h) -> paged(?h)"),
        step("D", "down(db1)", "E", "R"),
        step("P", "paged(db1)", "D", "S"),
    ).belief_id


@pytest.fixture
def fields(ledger):
    return json.loads(exported(ledger, outage(ledger)))


def test_the_commands_export_and_check_with_no_database(ledger, cli, tmp_path):
    file, home = tmp_path / "proof.json", tmp_path / "home"
    (printed,) = cli("export", outage(ledger), "--out", file)
    assert printed["digest"] == hashlib.sha256(file.read_bytes()).hexdigest()
    away = {"LEDGER_URL": "", "LEDGER_HOME": str(home)}

    done = cli.run("check", file, "--digest", printed["digest"], **away)
    assert done.returncode == 0
    assert "The file is unchanged" in done.stdout
    assert "2 exact steps" in done.stdout
    file.write_text(file.read_text().replace("paged(db1)", "paged(db2)"))
    done = cli.run("check", file, **away)
    assert done.returncode == 1
    assert "node 5: R-3" in done.stdout
    assert "not checked that the file is" in done.stdout
    file.write_text("{")
    done = cli.run("check", file, **away)
    assert done.returncode == 2
    assert f"{file}: line 1" in done.stderr
    assert not home.exists()


def test_an_export_replaces_a_file_only_by_force(ledger, cli, tmp_path):
    file, node_id = tmp_path / "proof.json", outage(ledger)
    file.write_text("an earlier proof")
    done = cli.run("export", node_id, "--out", file)
    assert (done.returncode, "--force" in done.stderr, file.read_text()) == (2, True, "an earlier proof")
    (printed,) = cli("export", node_id, "--out", file, "--force")
    assert replay.check(file.read_bytes(), printed["digest"]).ok


def test_a_change_to_any_byte_fails_against_the_digest(ledger):
    done = export(ledger._session, derive(ledger, fact("E", "up")).nodes["E"])
    content = done.content
    assert replay.check(content, done.digest).unchanged is True
    assert replay.check(content).unchanged is None
    flipped = (content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in range(len(content)))
    for changed in (*flipped, content + b"\n", content[:-1], b""):
        report = replay.check(changed, done.digest)
        assert not report.ok
        assert report.unchanged is False


def test_every_kind_of_exact_step_is_replayed(ledger):
    count = [fact(f"F{n}", f"failed(ip, {n})") for n in range(2)]
    outcome = derive(
        ledger,
        *count,
        rule("C", "at_least(2, failed(?ip, _)) -> attack(?ip)"),
        step("A", "attack(ip)", "F0", "F1", "C"),
        fact("W", f"covered(log, {T0}, {T2})"),
        rule("N", f"attack(?ip) and absent(blocked(?ip), log, {T0}, {T1}) -> open(?ip)"),
        step("O", "open(ip)", "A", "W", "N"),
        rule("X", "not open(ip) or alarm or drill"),
        fact("Y", "not drill"),
        step("Z", "alarm", "O", "X", "Y"),
        prose("Q", "All is well", source="operator", excerpt="All is well"),
        prose_step("S", "operator says 'All is well'", "Q", "Z"),
    )
    content = exported(ledger, outcome.belief_id)
    report = replay.check(content)
    assert (report.problems, report.replayed, report.on_word, report.status) == ((), 4, (), "conditional")
    assert len(report.on_trust) == 8
    assert any("log had no record of blocked(ip)" in limit for limit in report.not_shown)

    one_origin = json.loads(content.replace(b'"origin": "F1"', b'"origin": "F0"'))
    assert "attack(ip) is invalid" in flaws(one_origin)[0]
    assert "no checker here confirms it" in flaws(json.loads(content.replace(b"'All is well'", b"'All'")))[0]
    assert "not over when" in flaws(json.loads(content) | {"exported_at": T0})[0]


def test_steps_on_a_models_or_a_persons_word_are_named(ledger, owner):
    ids = derive(
        ledger,
        prose("E", "The disk filled up"),
        prose_step("M", "Storage ran out", "E"),
        prose_step("H", "There was no room", "M"),
    ).nodes
    judge(owner, ledger, ids["M"], "model", score=0.8)
    ledger.review(ids["H"], passed=True)
    report = checked(ledger, ids["H"])
    assert report.ok
    assert report.status == "conditional"
    assert [(each.node_id, each.grader_tier) for each in report.on_word] == [(ids["M"], "model"), (ids["H"], "human")]
    raised = json.loads(exported(ledger, ids["H"]).replace(b'"conditional"', b'"supported"'))
    assert "at best conditional: only a model has checked it" in flaws(raised)[0]
    ledger.trust_verifier("model", "1")
    report = checked(ledger, ids["H"])
    assert report.ok
    assert report.status == "supported"
    assert len(report.on_word) == 2


@pytest.mark.parametrize("tier", ["exact", "human", "model"])
def test_an_invalid_step_fails_whoever_is_said_to_have_passed_it(fields, tier):
    fields["nodes"][4] |= {"claim": "paged(db2)", "formula": "paged(db2)"}
    fields["nodes"][4]["verdict"] |= {"grader_tier": tier, "verifier": "other"}
    (found,) = flaws(fields)
    assert found.startswith("5: R-3: the step to paged(db2) is invalid")


FORGERIES = [
    (1, {"excerpt": "db1 is well"}, "1: its excerpt does not match"),
    (1, {"excerpt": None}, "1: its excerpt does not match"),
    (1, {"formula": "timeout(db2)", "claim": "timeout(db2)"}, "4: R-3"),
    (5, {"claim": "All is well"}, "5: its claim is not what its formula says"),
    (5, {"formula": None}, "5: the step to paged(db1) is said to have passed exactly"),
    (5, {"parent_node_ids": [3, 4, 9]}, "5: R-3: it cites node 9"),
    (4, {"parent_node_ids": [1, 2, 5]}, "4: R-16: it cites node 5"),
    (5, {"parent_node_ids": [4]}, "3: it is no part"),
    (4, {"parent_node_ids": []}, "4: R-3: it is a step with no parents"),
    (2, {"node_id": 1}, "1: it is listed twice"),
    (2, {"epistemic_label": "observed"}, "2: R-14"),
    (2, {"source": "nobody"}, "2: R-14"),
    (3, {"parent_node_ids": [1]}, "3: R-14: it is a summary"),
    (5, {"epistemic_label": "observed"}, "5: R-14"),
    (5, {"formula": "timeout(db1)", "claim": "timeout(db1)"}, "5: R-16"),
    (5, {"formula": None, "claim": "TIMEOUT(db1)"}, "5: R-16"),
    (5, {"valid_until": None}, "5: R-7: it is said to be valid for longer"),
    (5, {"valid_from": None}, "5: R-7: it is said to be valid before"),
    (2, {"valid_until": T0}, "4: R-7: it applies a document"),
    (5, {"confidence": 1}, "5: its confidence"),
    (1, {"status": "retracted"}, "5: it is said to be supported, but is at best undermined"),
    (1, {"status": "contradicted"}, "5: it is said to be supported, but is at best contradicted"),
    (1, {"epistemic_label": "speculative"}, "5: it is said to be supported, but is at best conditional"),
    (1, {"pending_until": "2998-01-01T00:00:00Z"}, "5: it is said to be supported, but is at best pending"),
    (4, {"assumptions": ["x"]}, "5: it is said to be supported, but is at best conditional"),
    (4, {"verdict": None}, "5: it is said to be supported, but is at best pending"),
    (5, {"valid_until": T1}, "5: it is said to be supported, but is at best expired"),
    (5, {"erased": True, "claim": None, "formula": None}, "5: it is said to be supported, but is at best retracted"),
    (4, {"erased": True, "claim": None, "formula": None}, "5: R-17"),
    (5, {"status": "recorded"}, "5: recorded is not a status"),
    (3, {"formula": "not timeout(db1)", "claim": "not timeout(db1)"}, "3: it and node 1 are both"),
]


def test_each_forgery_is_named(fields):
    assert flaws(fields) == []
    for node_id, change, expected in FORGERIES:
        nodes = [node | change if node["node_id"] == node_id else node for node in fields["nodes"]]
        found = flaws(fields | {"nodes": nodes})
        assert any(each.startswith(expected) for each in found), (change, found)


def test_an_aggregation_of_one_origin_fails(ledger):
    both = step("D", "a and b", "A", "B", transform_type="aggregation")
    content = exported(ledger, derive(ledger, fact("A", "a"), fact("B", "b"), both).belief_id)
    assert replay.check(content).ok
    (found,) = flaws(json.loads(content.replace(b'"origin": "B"', b'"origin": "A"')))
    assert found.startswith("3: R-15")


def test_a_malformed_file_is_bad_input_that_names_the_cause(fields):
    text = json.dumps(fields)
    for content, cause in [
        ("", "line 1"),
        ("[]", "not a certificate"),
        ("[" * 100_000, "nested too deeply"),
        (text.replace('"version": 2', '"version": 3'), "versions 1 to 2"),
        (text.replace('"erased": false', '"erased": false, "erased": true'), "erased: this field is given twice"),
        (text.replace('"confidence": 1.0', '"confidence": NaN'), r"nodes\[0\].confidence"),
        (text.replace('"role"', '"rank"'), r"nodes\[0\].r"),
        (text.replace(T0, T0[:-1]), "timezone"),
        (text.replace("paged(db1)", "paged("), "node 5: formula"),
        (text.replace("db1 timed out", "\\ud800"), "JSON"),
        (json.dumps(fields | {"nodes": []}), "nodes"),
    ]:
        with pytest.raises(BadInput, match=cause):
            replay.check(content.encode())
    with pytest.raises(BadInput, match="digest"):
        replay.check(text.encode(), "")


def test_nodes_of_every_status_export_honestly(ledger):
    outage(ledger)
    ledger.retract(2, reason="wrong")
    derive(ledger, prose("E", "The disk filled up"), prose_step("P", "Storage ran out", "E"))
    derive(ledger, fact("A", "a"), fact("N", "not a"), step("B", "a or b", "A"))
    derive(ledger, fact("O", "old", timestamp=T0, valid_until=T1), step("X", "old or new", "O"))
    lapsed = rule("L", "hot -> fan", valid_from=T0, valid_until=T2)
    derive(ledger, fact("H", "hot", timestamp=T1), lapsed, step("F", "fan", "H", "L"))
    derive(ledger, prose("S", "It was [ledger:1]"), fact("U", "soon", valid_from="2999-01-01T00:00:00Z"))
    secret = derive(ledger, fact("K", "key(hunter2)"), step("J", "key(hunter2) or b", "K")).nodes
    ledger.erase(secret["K"], reason="private")

    stored = {row["node_id"]: row["status"] for row in ledger.sql("SELECT node_id, status FROM audit.nodes")}
    assert len(set(stored.values())) == 7
    for node_id, status in stored.items():
        report = checked(ledger, node_id)
        assert (report.status, report.problems) == (status, ())
    assert b"hunter2" not in exported(ledger, secret["J"])
    assert f"what node {secret['K']} said: it was erased" in checked(ledger, secret["J"]).not_shown


def test_a_beliefs_id_gives_its_best_node_and_a_failed_step_fails(ledger):
    failed = derive(ledger, fact("A", "a"), step("B", "b", "A")).belief_id
    report = replay.check(exported(ledger, failed))
    assert report.status == "verification_failed"
    assert "invalid, as the file says" in report.problems[0].detail
    better = derive(ledger, fact("C", "b and c"), step("B", "b", "C")).nodes["B"]
    report = replay.check(exported(ledger, failed))
    assert report.ok
    assert (report.node_id, report.status) == (better, "supported")
    assert checked(ledger, failed).status == "verification_failed"


def test_a_packs_wording_is_checked_even_after_the_pack_has_changed(ledger, tmp_path):
    pack, log = tmp_path / "fleet.toml", tmp_path / "fleet.log"
    log.write_text(f"{T0} api has 3\n")
    for text in (PACK, PACK.replace("runs", "has")):
        pack.write_text(text)
        ledger.ingest(log, pack=pack)
    content = exported(ledger, 1)
    report = replay.check(content)
    assert report.ok
    assert report.claim == "replicas(api, 3)"
    assert b"has {count}" not in content
    assert "its claim is not what" in flaws(json.loads(content.replace(b"api runs 3", b"api runs 4")))[0]


def test_only_an_auditor_of_the_ledger_exports(ledger, login):
    node_id = outage(ledger)
    assert replay.check(exported(login("auditor").ledger(), node_id)).ok
    with pytest.raises(NotAllowed):
        exported(login("writer").ledger(), node_id)
    with pytest.raises(NotAllowed):
        exported(login("auditor", granted=False).ledger(), node_id)
    for missing in (99, -1, 2**63):
        with pytest.raises(BadInput, match="no such node"):
            exported(ledger, missing)


def test_stacked_diamonds_deeper_than_the_stack_are_replayed_once_a_step(fields):
    first, rule, like = fields["nodes"][0], fields["nodes"][1], fields["nodes"][3] | {"confidence": 1}
    stacking = "(timeout(db1) -> a(0) and b(0)) and (a(?x) and b(?x) -> a(?x + 1) and b(?x + 1))"
    nodes = [first, rule | {"claim": stacking, "formula": stacking, "confidence": 1}]
    for number in range(3, 2202):
        layer = (number - 3) // 2
        text = f"{'ba'[number % 2]}({layer})"
        parents = [2, 2 * layer + 1, 2 * layer + 2] if layer else [1, 2]
        nodes.append(like | {"node_id": number, "claim": text, "formula": text, "parent_node_ids": parents})
    report = replay.check(json.dumps(fields | {"nodes": nodes, "node_id": 2201}).encode())
    assert (report.problems, report.replayed) == ((), 2199)
