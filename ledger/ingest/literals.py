"""Text that every match of a pattern holds. Looking for it costs a small part of what a timed search does."""

import re

# The plainest syntax only. Flags that change what a character means, fuzzy matching and nested sets are not here.
_TOKEN = re.compile(
    r"""(?P<open> \( (?: \?: | \?P<\w+> | \?<?[=!] | (?![?*]) ) )
      | (?P<close> \) )
      | (?P<repeat> [*+?] | \{ \d+ (?:,\d*)? \} )
      | (?P<either> \| )
      | (?P<other> [.^$] | \\[AZbBdDsSwWnt] | \[ \^?+ (?: [^\[\]\\] | \\. )+ \] | \A\(\?[ms]+\) )
      | (?P<literal> \\[ -/:-@\[-`{-~] | [^\\(\[\]{}] )
      | (?P<unknown> . )""",
    re.ASCII | re.DOTALL | re.VERBOSE,
)


def required_text(pattern: str) -> str:
    """Return the longest run of plain characters outside the groups of a valid pattern. In any doubt, it is empty."""
    runs, depth = [""], 0
    for token in _TOKEN.finditer(pattern):
        kind = token.lastgroup
        if kind == "unknown" or (kind == "either" and not depth):
            return ""
        if kind == "literal" and not depth:
            runs[-1] += token[0][-1]
            continue
        if kind == "repeat":
            runs[-1] = runs[-1][:-1]
        depth += (kind == "open") - (kind == "close")
        runs.append("")
    return max(runs, key=len)
