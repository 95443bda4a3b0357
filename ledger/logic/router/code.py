"""Finds the code in a task, and checks the syntax of Python, JSON or TOML. Nothing is ever executed."""

import json
import re
import sys
import tomllib
import warnings
from typing import NoReturn

from ledger.logic.router.readings import Finding, Unreadable

_FENCED = re.compile(r"```(?:([\w+#-]*)[ \t]*\r?\n)?(.*?)```", re.DOTALL)
_INLINE = re.compile(r"`([^`]+)`")
_INTRODUCED = re.compile(r"([A-Za-z][^\n:?{}\[\]=]{0,200})[:?](?:[ \t]*\r?\n|[ \t]+)(.*\S.*)", re.DOTALL)
_NAMED = re.compile(r"\b(python3?|py|json|toml)\b", re.IGNORECASE)
_LANGUAGES = {"python": "Python", "python3": "Python", "py": "Python", "json": "JSON", "toml": "TOML"}


def check_syntax(text: str) -> Finding:
    language, source, delimited = _extract(text)
    name = f"Python {sys.version_info.major}.{sys.version_info.minor}" if language == "Python" else language
    try:
        _parse(language, source)
    except (RecursionError, MemoryError):
        raise Unreadable("the code is nested too deeply to parse") from None
    except (SyntaxError, ValueError) as error:
        if "integer string conversion" in str(error):
            raise Unreadable("a number in the code is too long to parse") from None
        problem = f"{error.msg} (line {error.lineno or 1})" if isinstance(error, SyntaxError) else str(error)
        if not delimited and re.search(r"(?:\s[A-Za-z']+,?){2}[?.!]\s*$|\?\s*$|(?i:thanks|please)\W*$", source[-200:]):
            raise Unreadable("it is not plain where the code ends. Put it between ``` lines") from None
        return Finding("invalid", f"Not valid {name}: {problem}.")
    return Finding("valid", f"Valid {name} syntax. It was not run, and nothing else was checked.")


def _extract(text: str) -> tuple[str, str, bool]:
    """The language, the code, and whether the text marks where the code ends."""
    blocks = _FENCED.findall(text)
    spans = blocks or [("", span) for span in _INLINE.findall(text)]
    if len(spans) > 1:
        raise Unreadable("it has several pieces of code. Send one at a time")
    if spans:
        ((tag, source),) = spans
        prose = (_FENCED if blocks else _INLINE).sub(" ", text)
    elif introduced := _INTRODUCED.fullmatch(text.strip()):
        tag, prose, source = "", introduced[1], introduced[2]
    else:
        raise Unreadable("it is not plain where the code is. Put it between ``` lines, and name its language")
    named = {_LANGUAGES.get(name.lower()) for name in ([tag] if tag else _NAMED.findall(prose))}
    if len(named) != 1 or (language := named.pop()) is None:
        raise Unreadable("it does not name just one of Python, JSON and TOML, the languages that can be checked")
    if language == "Python" and re.search(r"(?i)\bpython ?2", prose):
        raise Unreadable("only this interpreter's version of Python can be checked")
    return language, source, bool(spans)


def _parse(language: str, source: str) -> None:
    if language == "JSON":
        json.loads(source, parse_constant=_not_json, parse_int=str, parse_float=str)
    elif language == "TOML":
        tomllib.loads(source)
    else:
        with warnings.catch_warnings(action="ignore"):
            # Compiling finds what parsing alone lets through, such as `return` outside a function.
            compile(source, "<task>", "exec", dont_inherit=True)


def _not_json(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")
