"""What the lists show."""

import html
import re
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from ledger import Memory
from ledger.audit.blind.samples import AuditLabel, Finding
from ledger.audit.views import lists as views_lists
from ledger.audit.views.lists import Sought
from ledger.core.vocabulary import Failure, Label
from ledger.server.pages import lists
from records import derive, fact, prose, prose_step, rule, statuses, step

HOSTILE = '<script>alert(1)</script>" onfocus="x \x1b[31mred \u202egnp.exe {{ 7*7 }}'


def claims(page):
    assert page.status_code == 200, page.text
    return [html.unescape(each) for each in re.findall(r'<a href="/ui/nodes/\d+"><bdi>(.*?)</bdi>', page.text, re.S)]


def following(page):
    found = re.search(r'rel="next" href="([^"]+)"', page.text)
    return found and html.unescape(found[1])


def walk(pages, path):
    while path:
        yield (page := pages.get(path))
        path = following(page)


def test_an_empty_ledger_says_what_to_do_next(pages):
    for path, advice in [
        ("/", "ledger ingest"),
        ("/ui?q=anything", "Try fewer words"),
        ("/ui/conflicts", "No conflicts"),
        ("/ui/refused", "Nothing has been refused"),
        ("/ui/review", "Nothing awaits review"),
    ]:
        page = pages.get(path)
        assert (page.status_code, advice in page.text) == (200, True), path


def test_words_and_filters_narrow_the_beliefs(ledger, pages):
    derive(
        ledger,
        fact("E1", "slow(db1)", excerpt="latency of nine seconds"),
        rule("R1", "slow(?h) -> down(?h)"),
        step("D1", "down(db1)", "E1", "R1"),
    )
    derive(ledger, fact("E2", "slow(db2)"))
    derive(ledger, fact("E3", "slow(db3)", source="summarizer"))
    ledger.retract(ledger.beliefs("slow(db2)")[0].node_id, reason="a bad probe")

    def listed(**query):
        return claims(pages.get("/ui", params=query))

    assert listed()[:3] == ["slow(db3)", "slow(db2)", "down(db1)"]
    assert listed(q="Is DB1 slow?") == listed(q="latency") == listed(label="observed", status="supported")
    assert listed(q="latency") == ["slow(db1)"]
    assert listed(kind="derived") == listed(assurance="exact") == listed(label="inferred") == ["down(db1)"]
    assert listed(status="retracted") == listed(q="slow", status="retracted") == ["slow(db2)"]
    assert listed(label="speculative") == listed(status="conditional") == ["slow(db3)"]
    assert listed(q="db1", kind="evidence") == ["slow(db1)"]
    assert listed(assurance="human") == listed(q="the") == []


def test_a_belief_is_filtered_by_its_best_node(ledger, pages):
    derive(ledger, fact("E1", "up(db1)"))
    derive(ledger, fact("E2", "up(db1)", source="summarizer"))
    assert claims(pages.get("/ui")) == claims(pages.get("/ui?status=supported")) == ["up(db1)"]
    assert claims(pages.get("/ui?status=conditional")) == []


def test_a_belief_that_the_clock_alone_ended_is_listed_as_expired(ledger, pages):
    end = datetime.now(UTC) + timedelta(seconds=0.5)
    derive(ledger, fact("E1", "up(db1)", valid_until=end.isoformat()))
    time.sleep(max((end - datetime.now(UTC)).total_seconds(), 0))
    assert claims(pages.get("/ui?status=expired")) == ["up(db1)"]
    assert claims(pages.get("/ui?status=supported")) == []


def test_pages_hold_each_belief_once_and_keep_their_filters(ledger, pages):
    hosts = [f"up(h{n})" for n in range(lists.ROWS + 10)]
    derive(ledger, fact("first", "slow(db1)", source="owner"))
    derive(ledger, *(fact(f"E{n}", host) for n, host in enumerate(hosts)))
    derive(ledger, *(fact(f"P{n}", host, source="probe") for n, host in enumerate(hosts)))
    for path in ("/ui?q=up", "/ui?label=observed"):
        found = [claims(page) for page in walk(pages, path)]
        assert [len(each) for each in found] == [lists.ROWS, 10]
        assert sorted(found[0] + found[1]) == sorted(hosts)


def test_a_rare_filter_stops_at_its_reach_and_goes_on_from_there(ledger):
    derive(ledger, fact("first", "slow(db1)", source="owner"))
    derive(ledger, *(fact(f"E{n}", f"up(h{n})") for n in range(4)))
    first = views_lists.beliefs(ledger._session, Sought(label=Label.STATED), None, 10, reach=4)
    assert (first.items, first.before) == ((), 2)
    second = views_lists.beliefs(ledger._session, Sought(label=Label.STATED), first.before, 10, reach=4)
    assert ([each.claim for each in second.items], second.before) == (["slow(db1)"], None)


def test_a_conflict_is_listed_once_until_it_is_settled(ledger, pages):
    derive(ledger, fact("E0", "not up(db2)", source="summarizer"))
    for number, formula in enumerate(["up(db2)", "up(db1)", "not up(db1)"]):
        derive(ledger, fact(f"F{number}", formula))
    assert claims(pages.get("/ui/conflicts")) == ["not up(db1)", "up(db1)", "not up(db2)", "up(db2)"]
    ledger.retract(ledger.beliefs("up(db1)", all=True)[0].node_id, reason="a bad probe")
    assert claims(pages.get("/ui/conflicts")) == ["not up(db2)", "up(db2)"]


def test_a_refusal_shows_its_tag_its_reason_and_its_record(ledger, pages):
    derive(ledger, fact("E1", "up(db1)"))
    rejected = derive(ledger, fact("E1", "up(db1)"), step("D1", "up(db9)", "E1", "missing"))
    failed = derive(ledger, fact("E1", "up(db1)"), step("D1", "up(db9)", "E1"))
    assert (rejected.status, failed.status) == ("rejected", "verification_failed")

    def listed(**query):
        return list(map(int, re.findall(r'href="/ui/refused/(\d+)"', pages.get("/ui/refused", params=query).text)))

    assert listed() == listed(tag="R-3") == [failed.derivation_id, rejected.derivation_id]
    assert listed(tag="R-16") == []
    for outcome in (rejected, failed):
        text = html.unescape(pages.get(f"/ui/refused/{outcome.derivation_id}").text)
        assert f"{outcome.failure} {outcome.failure.description}" in text
        assert outcome.reason in text
        assert '"formula": "up(db9)"' in text
    path = f"/ui/refused/{rejected.derivation_id}"
    assert pages.get(f"{path}/record").json()["derived_nodes"][0]["parent_node_ids"] == ["E1", "missing"]
    assert pages.get("/ui/refused/1").status_code == 404

    ledger.erase_derivation(rejected.derivation_id, reason="personal data")
    assert "erased" in pages.get(path).text
    assert "db9" not in pages.get(path).text + pages.get(f"{path}/record").text


def test_a_token_sees_the_queue_and_is_told_how_to_review(ledger, service):
    for n in range(lists.CARDS + 1):
        claim = prose_step("D1", f"The disk is {'very ' * n}slow.", "E1")
        derive(ledger, prose("E1", "The disk is failing."), claim, consequence_tier=n % 3)
    waiting = [each.node_id for each in ledger.review_queue()]
    admin = service.visitor(service.token(ledger.name, "admin"))
    found = [page.text for page in walk(admin, "/ui/review")]
    assert [int(each) for page in found for each in re.findall(r'id="step-(\d+)"', page)] == waiting
    assert len(found) == 2
    assert "--role reviewer" in found[0]
    assert 'value="pass"' not in found[0]
    assert admin.submit(f"/ui/review/{waiting[0]}", verdict="pass").status_code == 403


def test_an_exact_step_that_a_label_queued_can_be_dismissed(ledger, pages):
    derive(ledger, fact("E1", "slow(db1)"), rule("R1", "slow(?h) -> down(?h)"), step("D1", "down(db1)", "E1", "R1"))
    (packet,) = ledger.sample_packets(ledger.draw_sample("random").sample_id)
    ledger.label([AuditLabel(packet.item_id, Finding.UNSUPPORTED)])
    (action,) = re.findall(r'action="(/ui/review/\d+)"', pages.get("/ui/review").text)
    assert "Nothing awaits review" in pages.submit(action, verdict="dismiss").text


def test_stored_text_stays_text(ledger, pages):
    derive(ledger, prose("E1", HOSTILE, excerpt=HOSTILE + "!"), prose_step("D1", "It is red.", "E1"))
    derive(ledger, prose("E2", "w" * 16_384))
    ledger.contradict(1, 3)
    refused = derive(ledger, prose("E1", HOSTILE), prose_step("D1", "So.", "missing"), producer=HOSTILE[:40])
    for path in ("/ui", "/ui/conflicts", "/ui/review", "/ui/refused", f"/ui/refused/{refused.derivation_id}"):
        page = pages.get(path, params={"q": HOSTILE})
        assert "&lt;script&gt;" in page.text, path
        assert not re.search('<script|" onfocus|\x1b|\u202e', page.text), path
    text = pages.get("/ui").text
    assert r"\x1b[31mred \u202egnp.exe {{ 7*7 }}" in text
    assert "w" * 299 + "…" in text


def test_a_token_sees_no_other_ledger(ledger, service):
    derive(ledger, fact("E1", "up(db1)"), fact("E2", "not up(db1)"))
    refused = derive(ledger, fact("E1", "up(db1)"), step("D1", "up(db9)", "missing"))
    other = service.visitor(service.token(f"{ledger.name}-other", "admin"))
    for path in ("/ui", "/ui?q=up", "/ui/conflicts", "/ui/refused"):
        assert 'class="empty"' in other.get(path).text
    assert other.get(f"/ui/refused/{refused.derivation_id}/record").status_code == 404


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("/ui/nowhere", 404, "there is no such page"),
        ("/ui/static/site.py", 404, "there is no such file"),
        ("/ui?status=true", 422, "status: expected one of supported"),
        (f"/ui?before={2**63}", 422, "before: expected less than"),
        ("/ui/refused/x", 422, "derivation_id: expected a valid integer"),
    ],
)
def test_an_error_is_a_page_that_names_its_cause(pages, path, status, cause):
    page = pages.get(path)
    assert (page.status_code, page.headers["content-type"]) == (status, "text/html; charset=utf-8")
    assert cause in page.text


def test_a_list_has_its_count_and_a_way_back(ledger, pages):
    derive(ledger, *(fact(f"E{n}", f"p({n})") for n in range(120)))

    def turn(page, way):
        return pages.get(html.unescape(re.search(f'rel="{way}" href="(.*?)"', page.text)[1]))

    second = turn(first := pages.get("/ui"), "next")
    assert "120 beliefs" in first.text
    assert turn(turn(second, "next"), "prev").text == second.text
    assert turn(second, "prev").text == first.text


def test_a_refusal_explains_its_tag_links_its_nodes_and_says_what_to_do(ledger, pages):
    node_id = derive(ledger, fact("E", "p")).nodes["E"]
    ledger.retract(node_id, reason="wrong")
    page = pages.get(f"/ui/refused/{derive(ledger, step('D', 'p or q', node_id)).derivation_id}").text
    assert Failure("R-17").meaning in page
    assert f'<a href="/ui/nodes/{node_id}">node {node_id}</a>' in page
    assert "<code>recall</code>" in page


def test_only_a_reviewers_token_gives_a_verdict_and_it_writes_nothing(ledger, service):
    guess = derive(ledger, prose("E", "It failed."), prose_step("D", "It broke.", "E")).nodes["D"]
    for role, status in (("auditor", 403), ("admin", 403), ("reviewer", 200)):
        with closing(service.visitor(service.token(ledger.name, role))) as visitor:
            assert statuses(ledger, guess) == ["pending"]
            assert visitor.submit(f"/ui/review/{guess}", verdict="pass").status_code == status
    assert statuses(ledger, guess) == ["supported"]
    with service.client(service.token(ledger.name, "reviewer")) as client:
        assert [client.post(path, json={}).status_code for path in ("/v1/derivations", "/mcp")] == [403, 403]


def test_a_refused_memory_names_the_quote_that_nobody_said(session, pages):
    refused = Memory(session).remember("Ann approved it", quotes=["I approve"])
    page = pages.get(f"/ui/refused/{refused.derivation_id}").text
    assert "Nobody said “<bdi>I approve</bdi>”" in page
    assert "<code>remember</code>" in page
