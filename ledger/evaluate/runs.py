"""The files of a run: the cases that another system may see, and the journal from which a model's run resumes."""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ledger.errors import BadInput
from ledger.llm import ModelError
from ledger.llm.calls import ModelFault
from ledger.plain import plain

# After so many errors in a row the provider is taken to be down, and the remaining cases are left for the next run.
_PATIENCE = 5
# These come from a provider that is up. They may recur at every try, and must not hold up the later cases.
_OF_ONE_CASE = frozenset({ModelFault.CUT_OFF, ModelFault.REFUSAL, ModelFault.UNREADABLE})


def write_cases(file: str, cases: Iterable[object]) -> int:
    """One JSON object a line. Returns how many."""
    lines = [json.dumps(plain(case)) + "\n" for case in cases]
    try:
        Path(file).write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"{file}: {error.strerror}") from None
    return len(lines)


class Journal:
    """Saves each of a model's results as it arrives. A provider's error is no result: its case is asked again.

    With no file, results last as long as the object. `errors` holds the reason for each case that has no result.
    """

    def __init__(self, file: str | None, *, suite: str, seed: int | None, system: str) -> None:
        self.errors: dict[str, str] = {}
        self._file = file
        self._results: dict[tuple[str, str], Any] = {}
        self._errors_in_a_row = 0
        if file is not None:
            try:
                self._resume(Path(file), {"journal": suite, "seed": seed, "system": system})
            except OSError as error:
                raise BadInput(f"{file}: {error.strerror}") from None

    def answer(self, case: str, ask: Callable[[], object], *, seen: object = None) -> Any:
        """The saved result, or else what `ask` returns, as JSON has it. None if the provider failed.

        `seen` is what the model is shown: a result is reused only while that is the same.
        """
        key = case, hashlib.sha256(json.dumps(plain(seen)).encode()).hexdigest()[:16]
        if key in self._results:
            return self._results[key]
        if self._errors_in_a_row >= _PATIENCE:
            self.errors[case] = f"not asked, after {_PATIENCE} errors in a row"
            return None
        try:
            result = plain(ask())
        except ModelError as error:
            self.errors[case] = str(error)
            self._errors_in_a_row = 0 if error.fault in _OF_ONE_CASE else self._errors_in_a_row + 1
            return None
        self._errors_in_a_row = 0
        self.errors.pop(case, None)
        self._results[key] = result
        self._append({"id": case, "seen": key[1], "result": result})
        return result

    def _resume(self, path: Path, run: dict[str, object]) -> None:
        data = path.read_bytes() if path.exists() else b""
        if not data:
            self._append(run)
            return
        *lines, torn = data.split(b"\n")
        first = _entry(lines[0]) if lines else {}
        if first.keys() != run.keys():
            raise BadInput(f"{path}: this is not a journal. Name a new file.")
        if first != run:
            raise BadInput(
                f"{path}: this is the journal of {first['journal']}, seed {first['seed']}, by {first['system']}. "
                "Name a new file."
            )
        for number, line in enumerate(lines[1:], 2):
            entry = _entry(line)
            if entry.keys() != {"id", "seen", "result"}:
                raise BadInput(f"{path}, line {number}: this is not a saved result. Delete the line to ask again.")
            self._results[str(entry["id"]), str(entry["seen"])] = entry["result"]
        if torn:  # The last run was killed as it wrote.
            os.truncate(path, len(data) - len(torn))

    def _append(self, entry: dict[str, object]) -> None:
        if self._file is None:
            return
        try:
            with Path(self._file).open("a", encoding="utf-8") as stream:
                stream.write(json.dumps(entry) + "\n")
                stream.flush()
                os.fsync(stream.fileno())
        except OSError as error:
            raise BadInput(f"{self._file}: {error.strerror}") from None


def _entry(line: bytes) -> dict[str, Any]:
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
