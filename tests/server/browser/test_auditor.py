"""An auditor at a real browser."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from browsing import click, draw, follow, press, text
from ledger import Memory
from ledger.demo import scenes
from records import derive, fact, prose, prose_step, rule, statuses, step

# Every address in it is on the page's own server.
MARKUP = '"></pre></title></text></svg><script>window.ran=true</script><img id=planted src=x onerror="window.ran=true">'
AWKWARD = f"{MARKUP} \x1b[31m {'unbroken' * 40}"


@contextmanager
def another_site(body):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_a_search_leads_to_the_log_line_under_a_belief(page, ledger):
    next(scenes(ledger))
    (belief,) = ledger.beliefs("abandoned('export-4117')")
    page.get_by_role("searchbox").fill("abandoned")
    follow(page, page.get_by_role("button", name="Search"))
    follow(page, page.locator("tbody").get_by_role("link", name=belief.claim, exact=True))
    assert belief.claim in text(page, "h1")

    line = next(node for node in ledger.why(belief.node_id).nodes if "scheduler.log" in (node.source_ref or ""))
    follow(page, page.locator(f'svg a[href="/ui/nodes/{line.node_id}"]:visible'))
    assert line.excerpt.startswith("2026-03-11 02:")
    assert line.excerpt in text(page)
    assert line.source_ref in text(page)


def test_an_audit_is_completed_from_the_keyboard(page, ledger):
    ids = derive(
        ledger,
        fact("E", "timeout(db1)"),
        rule("R", "timeout(?h) -> down(?h)"),
        step("down", "down(db1)", "E", "R"),
        prose_step("flaky", "It often times out.", "E"),
        prose_step("burnt", "It caught fire.", "E"),
    ).nodes
    ledger.review(ids["flaky"], passed=True)
    ledger.review(ids["burnt"], passed=True)
    keys_and_effects = {
        "down(db1)": (["Tab", "Space", "Tab", "ArrowRight", "Enter"], "counts in the rates"),
        "It often times out.": (["Tab", "ArrowDown", "Tab", "Tab", "o", "Tab", "Enter"], "queued the step"),
        "It caught fire.": (["Tab", "ArrowDown", "ArrowDown", "Enter"], "failed the step"),
    }
    draw(page, "random")
    while keys_and_effects:
        keys, effect = keys_and_effects.pop(text(page, ".claim"))
        press(page, *keys)
        assert effect in text(page, "[role=status]")

    assert "This audit is complete" in text(page)
    assert "Supported 33% · 1 of 3 (6.1% to 79.2%)" in text(page)
    labels = ledger.sql("SELECT node_id, finding, provenance, failure, grader_tier FROM audit.labels")
    assert {tuple(label.values()) for label in labels} == {
        (ids["down"], "supported", 1, None, "human"),
        (ids["flaky"], "overstated", None, "R-5", "human"),
        (ids["burnt"], "unsupported", None, None, "human"),
    }
    assert statuses(ledger, ids["down"], ids["flaky"], ids["burnt"]) == ["supported"] * 2 + ["verification_failed"]


def test_every_page_keeps_evidence_as_text_fits_a_phone_and_asks_only_its_own_server(tab, ledger, session, service):
    page = tab("admin")
    (passage,) = Memory(session).observe(AWKWARD, role="user", ref=MARKUP).node_ids
    Memory(session).remember(f"so {MARKUP}", quotes=[MARKUP], key=MARKUP)
    ids = derive(
        ledger,
        prose("E", f"seen {AWKWARD}", excerpt=AWKWARD, source_ref=MARKUP),
        prose("F", f"denied {AWKWARD}"),
        prose("G", f"disputed {AWKWARD}"),
        prose_step("D", f"so {AWKWARD}", "E"),
        producer=MARKUP,
    ).nodes
    ledger.contradict(ids["F"], ids["G"])
    ledger.record_use(ids["E"], "alert", note=AWKWARD)
    refused = derive(ledger, prose_step("D", AWKWARD, "D"), producer=MARKUP)
    ledger.route(AWKWARD, keep_text=True)

    asked, complaints = [], []
    page.on("request", lambda request: asked.append(request.url))
    # What the page's policy blocks is never asked for, but is logged as an error.
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.set_viewport_size({"width": 390, "height": 800})

    def check(path=None, *, quotes=True):
        assert path is None or page.goto(path).ok, path
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert not quotes or "<script>window.ran=true</script>" in text(page), page.url
        assert "\x1b" not in page.content(), page.url
        assert page.locator("script, #planted").count() == 0, page.url
        assert page.evaluate("window.ran") is None, page.url
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, page.url

    for path in ("", f"/nodes/{ids['E']}", f"/nodes/{ids['D']}", f"/nodes/{ids['F']}", "/conflicts", "/review"):
        check(f"/ui{path}")
    for path in (f"/review/{ids['D']}", "/dashboard/steps", "/dashboard/refused", f"/memory/passages/{passage}"):
        check(f"/ui{path}", quotes="refused" not in path)
    check("/ui/dashboard/results")
    check("/ui/memory")
    click(page, "Erase")
    check()
    check(f"/ui/nodes/{ids['E']}/text")
    check(f"/ui/nodes/{ids['D']}/premises")
    check("/ui/refused", quotes=False)
    check(f"/ui/refused/{refused.derivation_id}")
    for kind in ("routing", "random"):
        draw(page, kind)
        check()
        press(page, "Tab", "Space", "Enter")
        check(quotes=kind == "random")
    for path in ("/ui/audits", "/ui/dashboard", "/ui/sign-in"):
        check(path, quotes=False)

    assert f"{service.url}/ui/static/site.css" in asked
    assert [address for address in asked if not address.startswith(f"{service.url}/")] == []
    assert complaints == []


def test_a_form_from_another_origin_changes_nothing(page, ledger, service):
    """Another port of the same host is the hard case: the browser sends the cookie. The copy has the token too."""
    guess = derive(ledger, prose("E", "It timed out."), prose_step("D", "It caught fire.", "E")).nodes["D"]
    draw(page, "random")
    own = page.url
    copied = page.locator("form.grading").evaluate("form => form.outerHTML")

    def send():
        page.get_by_role("radio", name="Unsupported").check()
        with page.expect_navigation() as reply:
            page.get_by_role("button", name="Label and go on").click()
        return reply.value

    with another_site(copied.replace('action="', f'action="{service.url}')) as address:
        page.goto(address)
        reply = send()
    assert (reply.status, "ledger_visit" in reply.request.all_headers()["cookie"]) == (403, True)
    assert (ledger.sql("SELECT 1 FROM audit.labels"), statuses(ledger, guess)) == ([], ["pending"])

    page.goto(own)
    assert send().ok
    assert statuses(ledger, guess) == ["verification_failed"]
