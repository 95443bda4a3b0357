"""The routes, as a client meets them."""

import json
from concurrent.futures import ThreadPoolExecutor

from ledger import Ledger
from ledger.plain import plain
from records import add_sources, believed, derive, fact, prose, record, rule, step

DOWN = record(fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"), step("D", "down(db1)", "E", "R"))


def get(client, path, **query):
    reply = client.get(f"/v1/{path}", params=query)
    assert reply.status_code == 200, reply.text
    return reply.json()


def post(client, path, body=None, **query):
    reply = client.post(f"/v1/{path}", json=body, params=query)
    assert reply.is_success, reply.text
    return reply.json() if reply.content else None


def pages(client, path, **query):
    found = [get(client, path, **query)]
    while cursor := found[-1]["next_cursor"]:
        found.append(get(client, path, **query, cursor=cursor))
    return [page["items"] for page in found]


def test_a_belief_is_derived_explained_retracted_restored_and_erased(http, ledger):
    writer, admin = http("writer"), http("admin")
    outcome = post(writer, "derivations", DOWN)
    evidence, conclusion = outcome["nodes"]["E"], outcome["nodes"]["D"]
    assert outcome["status"] == "supported"
    assert get(writer, "beliefs", pattern="down(_)")["items"] == plain(ledger.beliefs("down(_)")) != []
    assert get(writer, f"nodes/{conclusion}/why") == plain(ledger.why(conclusion))
    assert post(writer, "ask", {"query": "down(db1)"}) == plain(ledger.ask("down(db1)"))
    assert "[ledger:" in get(writer, "recall", query="db1")["text"]

    rehearsed = post(writer, f"nodes/{evidence}/retract", {"reason": "a test", "dry_run": True})
    assert believed(ledger, "down(_)") == ["down(db1)"]
    assert post(writer, f"nodes/{evidence}/retract", {"reason": "a test"}) == rehearsed
    assert get(writer, "beliefs", pattern="down(_)") == {"items": [], "next_cursor": None}
    assert len(get(writer, "beliefs", pattern="down(_)", all=True)["items"]) == 1

    post(admin, f"nodes/{evidence}/restore", {"reason": "it was real"})
    assert believed(ledger, "down(_)") == ["down(db1)"]
    post(admin, f"nodes/{evidence}/erase", {"reason": "asked to"})
    assert ledger.why(conclusion).nodes[0].claim is None

    auditor = http("auditor")
    report = post(auditor, "check", {"head": get(auditor, "head")["head"]})
    assert (report["ok"], report["kept_head"]) == (True, ledger.head())
    assert post(auditor, "check")["kept_head"] is None


def test_a_refused_record_is_an_outcome(http):
    writer = http("writer", sources=["log"])
    failed = post(writer, "derivations", record(fact("E", "slow(db1)"), step("D", "down(db1)", "E")))
    assert (failed["status"], failed["failed_node"]) == ("verification_failed", "D")
    rejected = post(writer, "derivations", record(step("D", "down(db1)", "nowhere")))
    assert (rejected["status"], rejected["failure"]) == ("rejected", "R-3")
    assert post(writer, "derivations", record(fact("E", "up(db1)", source="probe")))["status"] == "rejected"
    post(http("admin"), f"derivations/{rejected['derivation_id']}/erase", {"reason": "asked to"})


def test_an_admin_manages_sources_and_conflicts(http, ledger):
    admin = http("admin")
    assert post(admin, "sources", {"name": "a/b", "kind": "person"})["kind"] == "person"
    derive(ledger, fact("E", "late(bob)", source="a/b"))
    assert believed(ledger) == []
    post(admin, "sources/trust", {"name": "a/b"})
    assert believed(ledger) == ["late(bob)"]
    post(admin, "sources/retract", {"name": "a/b", "reason": "mistaken"})
    one, other = derive(ledger, fact("A", "up(db1)"), fact("B", "down(db1)")).nodes.values()
    assert len(post(admin, "conflicts", {"node_id": one, "other_id": other})["items"]) == 2
    assert believed(ledger) == []


def test_rules_are_applied_and_questions_queued(http, ledger):
    writer = http("writer")
    derive(ledger, fact("E", "slow(db1)"), rule("R", "slow(?h) -> down(?h)"))
    assert post(writer, "reason")["derived"] == 1
    queued = writer.post("/v1/questions", json={"question": "Is db1 down?"})
    assert writer.get(queued.headers["location"]).json()["question"] == "Is db1 down?"
    assert get(writer, "status")["queued_questions"] == 1


def test_pages_hold_each_item_once(http, ledger):
    reader = http("reader")
    derive(ledger, *(fact(f"E{n}", f"down(db{n})", excerpt=f"outage of db{n}") for n in range(6)))
    by_id = pages(reader, "beliefs", limit=3)
    assert [len(items) for items in by_id] == [3, 3]
    assert by_id[0] + by_id[1] == plain(ledger.beliefs())
    assert get(reader, "search", query="outage", limit=4) == plain(ledger.search("outage", limit=4))


def test_numbers_stay_exact(http):
    reader, large = http("reader"), 10**30 + 1
    problem = {"variables": {"x": [large, 5]}, "constraints": [{"id": "c", "source_span": "big", "formula": "x > 5"}]}
    assert post(reader, "solve", problem)["witness"] == {"x": large}
    assert post(reader, "route", {"text": "What is 1 / 3?"})["value"] == "1/3"


def test_nul_and_lone_surrogates_are_stored_as_the_library_stores_them(http, ledger):
    writer, body = http("writer"), json.dumps(record(prose("E", "a\x00b \ud800 é")))
    assert writer.post("/v1/derivations", content=body, headers={"Content-Type": "application/json"}).status_code == 200
    assert believed(ledger) == ["a\\u0000b \\ud800 é"]


def test_two_tenants_making_200_interleaved_writes_never_see_each_other(service, url, ledger):
    with Ledger.open(url, name=f"{ledger.name}-other") as other:
        add_sources(other)
        tenants = {"ours": ledger, "theirs": other}
        tokens = {word: service.token(each.name, "writer", ["log"]) for word, each in tenants.items()}
        with service.client(tokens["ours"]) as ours, service.client(tokens["theirs"]) as theirs:
            clients = {"ours": ours, "theirs": theirs}

            def write(number):
                word = list(tenants)[number % 2]
                outcome = post(clients[word], "derivations", record(fact(f"E{number}", f"{word}({number})")))
                seen = get(clients[word], "beliefs", all=True)["items"]
                assert {(each["ledger"], each["formula"].split("(")[0]) for each in seen} == {
                    (tenants[word].name, word)
                }
                return outcome["nodes"][f"E{number}"]

            with ThreadPoolExecutor(12) as threads:
                nodes = list(threads.map(write, range(200)))
            assert get(ours, "search", query="theirs", all=True)["matches"] == []
            for node_id in nodes[1:20:2]:
                assert "theirs" not in ours.get(f"/v1/nodes/{node_id}/why").text
            for start, (word, each) in enumerate(tenants.items()):
                assert believed(each) == sorted(f"{word}({number})" for number in range(start, 200, 2))
            # Ids count within a ledger, so theirs can only name a node of ours.
            post(ours, f"nodes/{nodes[1]}/retract", {"reason": "a test"})
        assert (len(ledger.beliefs()), len(other.beliefs())) == (99, 100)
