"""The help: commands by job, the everyday ones first, and an example of each."""

from collections.abc import Iterator
from typing import Any

from typer.core import TyperGroup

JOBS = {
    "Start here": ("demo", "ui", "status"),
    "An agent's memory": (
        "observe chat.txt --role user --name Ann",
        'remember "Ann is vegan" --quote "I\'m vegan" --key diet',
        "recall diet",
        'context "Where should I book dinner?"',
        "read 14",
        "hook --settings --user Ann",
        "mcp --agent assistant --memory",
    ),
    "Add evidence and reason": (
        "ingest api.log --pack api.toml",
        "pack check api.toml api.log",
        "pack list",
        "pack show syslog",
        "import old.csv --source old --label hunch=speculative",
        "derive record.json",
        "reason",
    ),
    "Read beliefs": (
        "beliefs 'down(_)'",
        "why 14",
        "ask 'down(db1)'",
        "search J-41",
        "questions 1",
        "use 14 --kind alert --tier 3",
        "feed --follow",
    ),
    "Correct them": (
        'retract 14 --reason "a replayed request" --dry-run',
        'restore 14 --reason "it was right"',
        "contradict 14 15",
        'erase 14 --reason "the user asked"',
        "review 14 --pass",
    ),
    "Logic": (
        "solve rota.toml --validate",
        "formalize - --solve",
        "abduce fox.toml --library commonsense.toml",
        'route "What is 15% of 80?"',
    ),
    "Audit": (
        'sql "SELECT claim FROM audit.beliefs"',
        "audit draw random --size 20",
        "audit list",
        "audit sheet 1 --out sheet.csv",
        "audit label 1 sheet.csv --by Ann",
        "audit judge 1",
        "audit report 1",
        "audit dismiss 14",
        "head",
        "check",
        "export 14 --out proof.json",
    ),
    "Access and trust": (
        "source add probe --kind system",
        "source list",
        "source grant probe loader",
        "source trust tool:fetch",
        "token create --role writer --source probe --name ci",
        "token list",
        "token revoke ci",
        "login add loader --role writer --source probe",
        "grant loader",
        "verifier list",
        "verifier trust judge my-model@localhost/1",
        "verifier revoke judge my-model@localhost/1",
    ),
    "Run it": (
        "serve --port 8000 --worker",
        "list user:",
        "delete user:ann --yes",
        "retry reason",
        "index",
        "dump --out ledger.jsonl",
        "load ledger.jsonl",
        "db url",
        "db upgrade",
        "db backup ledgers.gz",
        "db restore ledgers.gz",
        "db distribute",
        "db stop",
    ),
    "Measure": (
        "eval recall locomo10.json",
        "eval reasoning --seed 1",
        "eval ablations --seed 1",
        "eval drill --seed 1",
        "eval logic --seed 1",
        "eval two-sat --model --against other.jsonl",
        "eval entailment steps.jsonl",
        "eval folio folio.jsonl",
        "eval clutrr test.csv --relations relations.yaml --rules rules.yaml",
        "eval report logic.json --out report.html",
    ),
}
_ACCESS = """\b
Access has four commands:
  ledger token create  a token, for HTTP, MCP over HTTP and the pages
  ledger login add     a PostgreSQL login, for SQL, Python and commands
  ledger grant         lets a login use this ledger
  ledger source grant  lets a login, token or agent write from a source"""
_OF_ACCESS = ("token", "token create", "login", "login add", "grant", "source", "source add", "source grant")


class ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for job, examples in JOBS.items():
            names = dict.fromkeys(example.split()[0] for example in examples)
            with formatter.section(job):
                formatter.write_dl([(name.ljust(width), self.commands[name].short_help) for name in names])


def walk(command: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    for name, inner in getattr(command, "commands", {}).items():
        yield f"{path}{name}", inner
        yield from walk(inner, f"{path}{name} ")


def example(path: str) -> str:
    return next(each for job in JOBS.values() for each in job if f"{each} ".startswith(f"{path} "))


def explained(root: Any) -> Any:
    for path, command in walk(root):
        command.short_help = command.get_short_help_str(limit=200)  # Else it would be cut to fit one line.
        command.epilog = f"\b\nExample: ledger {example(path)}" + f"\n\n{_ACCESS}" * (path in _OF_ACCESS)
    return root
