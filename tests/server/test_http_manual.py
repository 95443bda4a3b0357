"""Runs the examples of docs/clients.md, with a free port in place of the page's."""

import json
import os
import re
import subprocess
import sys

from harness import BIN, ROOT
from records import derive, fact

PAGE = (ROOT / "docs" / "clients.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


def test_the_first_example_stores_a_fact_and_reads_it_back(serving, own_url):
    starting, calling = blocks("sh")
    setup, flags = re.fullmatch(r"(.*)ledger serve --port 8000 (.*) &\n", starting, re.DOTALL).groups()
    env = {**os.environ, "LEDGER_URL": own_url, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "no_proxy": "*"}
    with serving(own_url, *flags.split()) as service:
        calls, count = re.subn(r"http://127\.0\.0\.1:8000", service.url, calling)
        assert count == calling.count("curl")
        script = setup + calls.replace("curl", "echo; curl")
        done = subprocess.run(["sh", "-ec", script], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    outcome, page = map(json.loads, done.stdout.splitlines()[-2:])
    assert outcome["status"] == "recorded"
    assert [(belief["formula"], belief["status"]) for belief in page["items"]] == [("down(db1)", "supported")]


def test_the_async_client_uses_a_belief_and_sees_it_fall(service, ledger):
    derive(ledger, fact("E1", "down(db1)"))
    (script,) = blocks("py")
    env = {**os.environ, "LEDGER_TOKEN": service.token(ledger.name, "admin").token}
    command = [sys.executable, "-c", script.replace("http://127.0.0.1:8000", service.url)]
    recalled, event = subprocess.check_output(command, env=env, text=True).splitlines()
    assert (recalled.startswith("[ledger:1] supported"), event) == (True, "down(db1) is now retracted")


def test_the_error_is_as_shown(http):
    (shown,) = blocks("json")
    assert http("reader").get("/v1/beliefs?patern=down(_)").json() == json.loads(shown)
