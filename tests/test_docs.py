"""Runs the examples of the README and the manual, each page from top to bottom in a database of its own.

A `python` block must not raise, and an `sql` block that is a query must return a row. In a `console` block each `$`
command must print what follows it, where `...` stands for anything. A block with `file=NAME` is saved under that name.
"""

import doctest
import os
import re
import subprocess
import sys

import psycopg
import pytest

from harness import BIN, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|sql|console|\w+ file=\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def run_console(block, env, folder):
    for command, expected in COMMAND.findall(block):
        if setting := re.fullmatch(r"export (\w+)=(\S+)", command):
            env[setting[1]] = setting[2]
            continue
        done = subprocess.run(
            command, shell=True, env=env, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert done.returncode in (0, 1), f"$ {command}\n{done.stdout}"
        assert doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS), (
            f"$ {command}\n{done.stdout}"
        )


def run_sql(block, env):
    with psycopg.connect(env["LEDGER_URL"], autocommit=True) as connection:
        connection.execute("SELECT set_config('ledger.name', %s, false)", [env.get("LEDGER_NAME", "default")])
        cursor = connection.execute(block)
        assert cursor.description is None or cursor.fetchall(), block


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run_as_shown(page, own_url, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    env = {**os.environ, "LEDGER_URL": own_url, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}
    text = page.read_text()
    if page.stem == "tutorial":  # Its reader has just run the README's examples, and then its `export`.
        text = f"{PAGES[0].read_text()}```console\n$ {re.search(r'export [A-Z_]+=[a-z]+', text)[0]}\n```\n{text}"
    for language, block in BLOCK.findall(text):
        if name := language.partition(" file=")[2]:
            (tmp_path / name).write_text(block)
        elif language == "python":
            subprocess.run([sys.executable, "-c", block], env=env, cwd=tmp_path, check=True)
        elif language == "sql":
            run_sql(block, env)
        else:
            run_console(block, env, tmp_path)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []
