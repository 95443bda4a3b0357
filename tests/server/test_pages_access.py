"""Who gets into the pages, and which forms they obey."""

import os
import re
import subprocess
from contextlib import closing
from dataclasses import replace

import pytest

from harness import BIN
from ledger.agent.pool import Pool
from ledger.server.pages import visits
from records import derive, prose, prose_step, statuses


def signed_in(client):
    return client.get("/ui").url.path == "/ui"


def test_signing_in_leads_to_the_page_that_was_wanted(ledger, service):
    client, token = service.visitor(), service.token(ledger.name, "auditor").token
    asked = client.get("/ui/refused?tag=R-3")
    assert (asked.url.path, asked.url.params["next"]) == ("/ui/sign-in", "/ui/refused?tag=R-3")
    page = client.sign_in(token, next=asked.url.params["next"])
    assert page.url.raw_path == b"/ui/refused?tag=R-3"
    assert {"HttpOnly", "SameSite=lax", "Path=/ui"} <= set(page.history[0].headers["set-cookie"].split("; "))
    assert page.headers["content-security-policy"].startswith("default-src 'none'; style-src 'self';")
    assert page.headers["cache-control"] == "no-store"
    for asset in re.findall(r'(?:src|link rel="\w+" href)="([^"]+)"', page.text):
        assert service.visitor().get(asset, follow_redirects=False).status_code == 200

    client.follow_redirects = False
    assert client.sign_in(token, next="//elsewhere.invalid/ui").headers["location"] == "/ui"


def test_only_an_auditors_or_an_admins_token_signs_in(ledger, service):
    client = service.visitor()
    for token in ("", "ledger_unknown", *(service.token(ledger.name, role).token for role in ("reader", "writer"))):
        page = client.sign_in(token)
        assert page.status_code == 403
        assert not token or token not in page.text
        assert not signed_in(client)
    assert client.get("/ui/enter?key=").status_code == 403


def test_the_cookie_opens_nothing_else(pages, service):
    for name, value in pages.cookies.items():
        for header in ({"Cookie": f"{name}={value}"}, {"Authorization": f"Bearer {value}"}):
            assert service.client().get("/v1/beliefs", headers=header).status_code == 401


def test_revocation_and_signing_out_each_end_a_visit(ledger, service):
    token = service.token(ledger.name, "auditor")
    one, other, copy = service.visitor(token), service.visitor(token), service.visitor()
    copy.cookies.update(one.cookies)
    assert signed_in(copy)
    one.submit("/ui/sign-out")
    assert [signed_in(each) for each in (one, copy, other)] == [False, False, True]
    service.revoke(ledger.name, token)
    assert not signed_in(other)


def test_a_form_needs_its_token_and_its_own_origin(ledger, pages, service):
    csrf = re.search(r'name="csrf" value="([^"]+)"', pages.get("/ui").text)[1]
    for fields, headers in [
        ({}, {}),
        ({"csrf": "é" + csrf}, {"Origin": service.url}),
        ({"csrf": csrf}, {"Origin": "https://elsewhere.invalid"}),
        ({"csrf": csrf}, {"Origin": "null"}),
        ({"csrf": csrf}, {"Sec-Fetch-Site": "same-site"}),
    ]:
        assert pages.post("/ui/sign-out", data=fields, headers=headers).status_code == 403
    assert signed_in(pages)

    stranger = service.visitor()
    token = service.token(ledger.name, "auditor").token
    assert stranger.post("/ui/sign-in", data={"token": token, "csrf": ""}).status_code == 403
    assert not signed_in(stranger)


def test_visits_are_bounded_in_number_and_in_time(url, ledger):
    with closing(Pool(url, size=1)) as pool:
        kept, visitor = visits.Visits(), visits.OwnLogin(pool, ledger.name)
    begun = [kept.begin(visitor) for _ in range(visits.VISITS_OF_A_VISITOR + 1)]
    assert [kept.find(each.key) for each in begun] == [None, *begun[1:]]
    assert replace(begun[1], began=begun[1].began - visits.VISIT_SECONDS - 1).over


@pytest.fixture
def opened(url, ledger, tmp_path):
    """The link that `ledger ui` printed, once it has handed the same to a browser that only notes it."""
    browser, noted = tmp_path / "browser", tmp_path / "link"
    os.mkfifo(noted)
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > "{noted}"\n')
    browser.chmod(0o700)
    env = {**os.environ, "LEDGER_URL": url, "LEDGER_NAME": ledger.name, "BROWSER": str(browser)}
    with subprocess.Popen([BIN / "ledger", "ui"], env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = process.stdout.readline().split()[-1]
            assert noted.read_text() == link
            yield link
        finally:
            process.terminate()
    assert process.returncode == 0


def test_ledger_ui_lets_one_browser_in_as_the_login_who_may_review(ledger, service, opened):
    derive(ledger, prose("E1", "The disk is failing."), prose_step("D1", "The disk is unwell.", "E1"))
    derive(ledger, prose("E1", "The disk is failing."), prose_step("D1", "The disk is new.", "E1"))
    right, wrong = (each.node_id for each in ledger.review_queue())
    head = ledger.head()
    user, latecomer = service.visitor(), service.visitor()
    user.base_url = latecomer.base_url = opened.partition("/ui")[0]

    assert user.get(opened, headers={"Host": "rebound.invalid"}).status_code == 421
    assert user.get(opened + "x").status_code == 403
    assert user.get(opened).url.path == "/ui"
    assert latecomer.get(opened).status_code == 403
    assert not signed_in(latecomer)
    assert user.get("/v1/beliefs").status_code == 404
    assert ledger.head() == head  # No token was made.

    assert 'value="pass"' in user.get("/ui/review").text
    assert "say why" in user.submit(f"/ui/review/{wrong}", verdict="fail", tag="R-5", reason=" ").text
    assert f"Node {right}</a> is now" in user.submit(f"/ui/review/{right}", verdict="pass").text
    last = user.submit(f"/ui/review/{wrong}", verdict="fail", tag="R-5", reason="Nothing says so.")
    assert "Nothing awaits review" in last.text
    assert statuses(ledger, right, wrong) == ["supported", "verification_failed"]
    assert "<bdi>The disk is unwell." in user.get("/ui?assurance=human").text
