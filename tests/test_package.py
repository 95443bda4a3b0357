import os
import subprocess
import sys
import zipfile

import ledger
from harness import ROOT


def test_the_demo_runs_from_a_wheel_outside_the_checkout_on_a_server_that_it_starts(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    site = tmp_path / "site packages"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    assert (site / "ledger/py.typed").exists()
    assert {path.stem for path in site.glob("ledger/ingest/packs/*.toml")} == {"access-log", "json-log", "syslog"}

    def run(*args):
        script = f"import ledger.cli; assert ledger.cli.__file__.startswith({str(site)!r}); ledger.cli.main()"
        env = {**os.environ, "PYTHONPATH": str(site), "LEDGER_HOME": str(tmp_path / "my home")}
        return subprocess.run(
            [sys.executable, "-c", script, *args], cwd=tmp_path, env=env, capture_output=True, text=True
        )

    try:
        done = run("demo")
    finally:
        run("db", "stop")
    assert done.returncode == 0, done.stderr
    assert "R-16 circular derivation" in done.stdout


def test_every_public_name_can_be_imported():
    assert [getattr(ledger, name).__name__ for name in ledger.__all__] == ledger.__all__


def test_a_command_that_only_reads_imports_no_checker_proposer_or_file_reader(cli):
    done = cli.run("beliefs", "down(_)", "--json", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "ledger.core.beliefs" in imported
    assert not imported & {"ledger.verify", "ledger.core.solver", "ledger.rules", "ledger.ingest", "ledger.llm", "rich"}
