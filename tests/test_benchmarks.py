"""The benchmarks still run. Their times are not judged here."""

import json
import subprocess
import sys

from harness import ROOT


def test_a_small_run_prints_the_figures_that_it_writes(server, tmp_path):
    file = tmp_path / "figures.json"
    options = ["reason", "retract", "--scale", "0.001", "--url", server.url, "--json", file]
    done = subprocess.run([sys.executable, "-m", "benchmarks", *options], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    rule_pass, retraction = json.loads(file.read_text())["figures"]
    assert rule_pass["ratio"] == rule_pass["value"] / rule_pass["baseline"]
    assert rule_pass["met"] == (rule_pass["ratio"] <= 30)
    assert retraction["work"] == "a retraction that reaches 40 nodes"
    assert [line.split(" | ")[0] for line in done.stdout.splitlines()[-2:]] == [
        f"| {figure['work']}" for figure in (rule_pass, retraction)
    ]
