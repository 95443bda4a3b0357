"""What a secret looks like, for captures and for the packs that ask. Each pattern's group `secret` is taken out.

Every secret becomes the same mark, so that neither its length nor a digest of it is left to test a guess against.
"""

from collections.abc import Sequence
from functools import cache

import regex

MARK = "[redacted]"
Span = tuple[int, int]

SECRETS = (
    # In the query of a URL, or of a URL inside one.
    r"""(?ix)
    (?:[?&;]|%3F|%26) (?: [\w.%\[\]-]{0,64}?
                          (?:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|signature|credential|session(?:_?id)?|sessid)
                          (?:\]|%5D)?
                        | auth | code | sig | sid | otp | jwt )
    (?:=|%3D) (?P<secret>(?:[^&\s"\\]|\\.)+)""",
    # Elsewhere: password=..., "api_key": "...", in Markdown, code, YAML or XML, and as an option of a command.
    # PWD in capitals is the working directory, and "my secret: I sing" is a sentence.
    r"""(?ix)
    (?: (?: pass(?:word|wd|phrase) | _pass | _pwd | (?-i:[Pp]wd)
          | (?:secret|token)(?!:[ ][a-z']{1,12}[ ][a-z]+\b[^=:])
          | (?:api|access|private|secret)[_-]?key(?:_base)? | (?-i:[A-Z]_KEY) )
        (?! (?<=[?&][\w.%\[\]-]{1,80}) =[^&\s"\\'] ) \\?["'`]? \*{0,2} [ \t]*
        (?::[ ]?str(?:ing)?[ ]?=|:=|=>?|:(?:\*\*)?)
        (?: [ \t]*(?:[|>]-?)?\n[ \t]*(?=[^\s:=]+[ \t]*(?:\n|\Z)) | [ \t]* )
      | --(?:[a-z]+-){0,3} (?: password | passphrase | secret | token | api-?key ) [ ]+ (?!-) )
    (?P<secret> \\".*?\\" | "(?:[^"\\\n]|\\.)*" | '[^'\n]*' | \S+ )""",
    r"(?i)<(?:[\w:-]{0,40}?)(?:password|secret|token|api-?key)>(?P<secret>[^<]{1,4096})</",
    # In a sentence, where only a digit tells "my password is hunter2" from "my password is wrong".
    r"""(?ix) \b(?:pass(?:word|phrase|code)|api[ ]key|(?-i:PIN)) (?:[ ](?:for|to|on)(?:[ ]\S+){1,3}?)? [ ]is:?[ ]
    (?P<secret>[^\s\d]{0,200}\d\S*?) (?=[.,;]?(?:\s|\Z))""",
    r"""(?ix)
    (?: authorization\\?["']?[ \t]*[:=][ \t]*\\?["']?
        (?:(?:basic|bearer|token|negotiate|ntlm|api-?key)[ ] | (?&NO_WORD))
      | bearer[ ] (?&NO_WORD) )
    (?P<secret>[^\s"']+) (?(DEFINE)(?P<NO_WORD>(?!(?-i:[A-Za-z][a-z]{0,9})[.,;!?]?(?:\s|\Z))))""",
    r"(?i)(?:\bcookie:(?= +[^\s=]+=)|authorization: *(?:digest|oauth|aws4-[\w-]+)) +(?P<secret>.+)",
    r"\bcurl .{0,512}?(?<= )(?:-u ?|--user[ =])[^\s:]+:(?P<secret>\S+)",
    # A key runs to its end or, if that was cut off, for as long as it looks like one.
    r"""(?sx) -----BEGIN[ ][A-Z ]*PRIVATE[ ]KEY(?:[ ]BLOCK)?-----
    (?P<secret> (?:(?!-----).){1,20000}+(?=-----END) | (?:(?:\s|\\[rn]|\#012)*+[\w+/=]{16,}+)++\S* )""",
    r"""://[^\s/:@"]*:(?P<secret>[^\s/]+)@""",
    r"""(?x) \b(?P<secret> (?<!eyJ[\w-]{0,64})eyJ[\w-]{8,4096}+\.[\w-]+\.[\w-]* | (?:AKIA|ASIA)[A-Z0-9]{16}
    | (?:gh[pousr]_|github_pat_|xox[abprs]-|sk-|sk_live_|AIza|glpat-)[\w-]{20,}
    | hf_[A-Za-z0-9]{30,} | ledger_(?=[\w-]{0,42}[A-Z])[\w-]{43}(?![\w-]) )""",
)


def redacted(text: str) -> str:
    # Every pattern sees the original, so none can hide from another the words that announce a secret.
    spans = [found.span("secret") for pattern in _compiled() for found in pattern.finditer(text)]
    return masked(text, spans) if spans else text


def masked(text: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]`, with one mark for each run of spans that touch."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    for first, last in sorted(spans):
        if max(first, start) < min(last, end):
            if first > start or not pieces:
                pieces += [text[start:first], MARK]
            start = last
    return "".join(pieces) + text[start:end]


@cache
def _compiled() -> list[regex.Pattern[str]]:
    return [regex.compile(pattern) for pattern in SECRETS]
