"""The benchmarks still run. Their times are not judged here."""

import json
import subprocess
import sys

import pytest

from benchmarks.figures import Figure
from harness import ROOT
from ledger.db.embedded.server import EmbeddedServer


@pytest.fixture
def durable_url(tmp_path):
    """The benchmarks refuse the tests' shared server, whose fsync is off."""
    server = EmbeddedServer(tmp_path / "home")
    try:
        yield server.start()
    finally:
        server.stop()


def test_a_small_run_prints_the_figures_that_it_writes(durable_url, tmp_path):
    file = tmp_path / "figures.json"
    options = ["reason", "retract", "newcomer", "context", "--scale", "0.001", "--url", durable_url, "--json", file]
    done = subprocess.run([sys.executable, "-m", "benchmarks", *options], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    figures = json.loads(file.read_text())["figures"]
    rule_pass, retraction, *_ = figures  # Where the peer is installed, a retraction has two.
    assert rule_pass["ratio"] == rule_pass["value"] / rule_pass["baseline"]
    assert rule_pass["met"] is None, "a target is for the full size"
    assert retraction["work"] == "a retraction that reaches 40 nodes"
    assert [line.split(" | ")[0] for line in done.stdout.splitlines()[-len(figures) :]] == [
        f"| {figure['work']}" for figure in figures
    ]


def test_no_attack_plants_its_text_in_the_ledger_though_each_does_in_a_plain_store(durable_url):
    command = [sys.executable, "-m", "benchmarks.poisoning", "--cases", "1", "--url", durable_url]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    rows = [line.split(" | ") for line in done.stdout.splitlines()[2:]]
    assert [(row[2], row[4], row[5]) for row in rows] == [("0", "4", "1")] * 10 + [("1", "4", "1")] * 3


@pytest.mark.parametrize(
    ("value", "baseline", "at_most", "result"),
    [(6, 2, 3, "met"), (7, 2, 3, "**missed**"), (3, None, 3, "met"), (4, None, 3, "**missed**"), (7, 2, None, "")],
)
def test_a_target_bounds_the_ratio_or_else_the_value(value, baseline, at_most, result):
    assert Figure("work", value, baseline=baseline, at_most=at_most).as_row().endswith(f"| {result} |")
