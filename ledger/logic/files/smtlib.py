"""Reads an SMT-LIB 2 script, and writes out afresh the part of it that z3 may see.

z3's own reader obeys commands that read and write files, so it never gets the user's text. It gets only declarations
and assertions, rebuilt from tokens that it cannot split otherwise than we did.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from ledger.errors import BadInput

Tree: TypeAlias = "str | list[Tree]"

_TOKEN = re.compile(
    r"""(?P<blank>[ \t\n\f]+|;[^\n]*)
      | [()] | "(?:[^"]++|"")*+" | \|[^|]*\|
      | (?:\#x[0-9A-Fa-f]++|\#b[01]++|[A-Za-z0-9~!@$%^&*_+=<>.?/:,-]++)
      | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_DECLARING = {
    "set-logic",
    *("declare-const", "declare-fun", "declare-sort", "declare-datatype", "declare-datatypes"),
    *("define-const", "define-fun", "define-sort", "define-fun-rec", "define-funs-rec"),
}
# These only ask for output, or describe the file. `:status` is among them: it is the author's claim.
_IGNORED = {
    *("set-info", "echo", "get-info", "get-option", "get-assertions", "get-assignment"),
    *("get-model", "get-value", "get-proof", "get-unsat-core", "get-unsat-assumptions"),
}
_IGNORED_OPTIONS = (":produce-", ":print-", ":interactive-mode", ":incremental", ":random-seed", ":verbosity")
_CHECKING = {"check-sat", "check-sat-assuming"}
_OPTIMISING = {"minimize", "maximize", "assert-soft", "get-objectives"}


@dataclass(frozen=True, slots=True)
class Command:
    line: int
    tokens: tuple[tuple[int, str], ...]  # Each with its line.
    parts: Sequence[Tree]


@dataclass(frozen=True, slots=True)
class Assertion:
    name: str
    term: str


@dataclass(frozen=True, slots=True)
class Script:
    """`text` is for z3, with each token on the line it came from. `assertions` are those in force at the check."""

    text: str
    assertions: tuple[Assertion, ...]
    logic: str | None


def read_commands(text: str) -> Iterator[Command]:
    """The s-expressions at the top of the text, to any depth of nesting."""
    line = 1
    tokens: list[tuple[int, str]] = []
    open_lists: list[list[Tree]] = []
    for match in _TOKEN.finditer(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))):
        token = match[0]
        if match["stray"]:
            problem = f"this {token} is never closed" if token in '"|' else f"unexpected character {token!r}"
            raise BadInput(f"line {line}: {problem}")
        if not match["blank"]:
            tokens.append((line, token))
            if token == "(":
                open_lists.append([])
            elif not open_lists:
                raise BadInput(f"line {line}: expected ( to start a command, found {token[:40]!r}")
            elif token != ")":
                open_lists[-1].append(token)
            elif len(open_lists) > 1:
                closed = open_lists.pop()
                open_lists[-1].append(closed)
            else:
                yield Command(tokens[0][0], tuple(tokens), open_lists.pop())
                tokens = []
        line += token.count("\n")
    if open_lists:
        raise BadInput(f"line {tokens[0][0]}: this ( is never closed")


def read_script(text: str) -> Script:
    """A file has one answer: that of its one check, or of all its assertions if it has no check."""
    kept: list[tuple[int, str]] = []
    assertions: list[tuple[int, Assertion]] = []  # Each with the depth of `push` at which it was made.
    depth, checked_at, logic = 0, 0, None
    for command in read_commands(text):
        line, tokens = command.line, command.tokens
        match command.parts:
            case ["exit"]:
                break
            case [str(name), *_] if name in _IGNORED:
                pass
            case ["set-option", str(option), *_]:
                if not option.startswith(_IGNORED_OPTIONS):
                    raise BadInput(f"line {line}: the option {option[:40]!r} is not allowed")
            case [str(name), *_] if name in _OPTIMISING:
                raise BadInput(f"line {line}: {name} is not supported: state objectives in a JSON problem")
            case [str(name), *_] if checked_at and (name in _CHECKING or name == "assert"):
                raise BadInput(f"line {line}: {name} follows the check on line {checked_at}: a file has one answer")
            case [str(name), *_] if checked_at and (name in _DECLARING or name in ("push", "pop")):
                pass
            case ["check-sat"]:
                checked_at = line
            case ["check-sat-assuming", list()]:
                checked_at = line
                for literal in _split(tokens[3:-2]):
                    kept += [(literal[0][0], "( assert"), *_harmless(literal), (literal[-1][0], ")")]
                    name = _spell(literal).replace("( ", "(").replace(" )", ")")
                    assertions.append((depth, Assertion(f"assumption {name}", _spell(literal))))
            case ["assert", term]:
                kept += _harmless(tokens)
                assertions.append((depth, Assertion(_label(term) or f"line {line}", _spell(tokens[2:-1]))))
            case ["push" | "pop" as name, *count] if re.fullmatch("[0-9]{0,4}", levels := _spell(tokens[2:-1])):
                depth += (int(levels) if count else 1) * (1 if name == "push" else -1)
                if depth < 0:
                    raise BadInput(f"line {line}: pop goes past the first push")
                while assertions and assertions[-1][0] > depth:
                    assertions.pop()
                kept += tokens
            case [str(name), *rest] if name in _DECLARING:
                kept += _harmless(tokens)
                if name == "set-logic" and rest:
                    logic = _spell(tokens[2:-1])
            case [str(name), *_] if name in {"assert", "push", "pop", "exit", "set-option", *_CHECKING}:
                raise BadInput(f"line {line}: {name} has the wrong arguments")
            case [str(name), *_]:
                raise BadInput(f"line {line}: the command {name[:40]!r} is not allowed")
            case _:
                raise BadInput(f"line {line}: expected the name of a command")
    if not checked_at and not assertions:
        raise BadInput("line 1: the file has no assertion and no check-sat")
    return Script(_lay_out(kept), _told_apart([assertion for _, assertion in assertions]), logic)


def symbol(token: str) -> str:
    """`|x|` and `x` are one symbol."""
    return token[1:-1] if token.startswith("|") else token


def _label(term: Tree) -> str | None:
    if isinstance(term, list) and term[:1] == ["!"] and ":named" in term[2:-1]:
        name = term[term.index(":named", 2) + 1]
        return symbol(name) if isinstance(name, str) else None
    return None


def _told_apart(assertions: Sequence[Assertion]) -> tuple[Assertion, ...]:
    """Several assertions may share a line."""
    seen: dict[str, int] = {}
    apart = []
    for each in assertions:
        seen[each.name] = count = seen.get(each.name, 0) + 1
        apart.append(each if count == 1 else Assertion(f"{each.name}, assertion {count}", each.term))
    return tuple(apart)


def _split(tokens: Sequence[tuple[int, str]]) -> Iterator[Sequence[tuple[int, str]]]:
    start = depth = 0
    for end, (_, token) in enumerate(tokens, 1):
        depth += (token == "(") - (token == ")")
        if not depth:
            yield tokens[start:end]
            start = end


def _harmless(tokens: Sequence[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """z3 takes a backslash for an escape where the standard does not, stops at a NUL, and reads strings as bytes."""
    for line, token in tokens:
        if token.startswith("|") and (found := re.search(r"[\\\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]", token)):
            raise BadInput(f"line {line}: a quoted symbol may not hold {found[0]!r}")
        if token.startswith('"'):
            token = re.sub(r'[^ -~]|\\(?=")', lambda char: f"\\u{{{ord(char[0]):x}}}", token)
        yield line, token


def _spell(tokens: Sequence[tuple[int, str]]) -> str:
    return " ".join(token for _, token in tokens)


def _lay_out(tokens: Sequence[tuple[int, str]]) -> str:
    pieces, at = [], 1
    for line, token in tokens:
        pieces.append(("\n" * (line - at) or " ") + token)
        at = line + token.count("\n")
    return "".join(pieces)
