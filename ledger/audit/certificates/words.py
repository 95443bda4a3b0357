"""A node's words: whether they agree with each other, and when two nodes say the same. PostgreSQL's rules, again."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator

from ledger.audit.certificates.format import Certificate, CertifiedInput, CertifiedNode, Wording
from ledger.core.formula import Tree, is_fact, parse, show, to_tree
from ledger.core.formula.syntax import Atom, Formula, Not, Text
from ledger.errors import BadInput

_SPACE = re.compile("[\t\n\v\f\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")
_MARK = re.compile(r"\[[ *_`]*ledger[ \\]*:[^\][]{0,255}\]", re.IGNORECASE)
_NAMING = ("var", "forall", "exists", "count", "total")


def formula_of(node: CertifiedNode) -> Formula | None:
    try:
        return None if node.formula is None else parse(node.formula)
    except BadInput as error:
        raise BadInput(f"node {node.node_id}: formula: {error}") from None


def with_used_wordings(certificate: Certificate) -> Certificate:
    worded = (node for node in certificate.nodes if node.formula and node.claim != node.formula)
    used = dict.fromkeys(wording_of(node, formula_of(node), certificate.wordings) for node in worded)
    return certificate.model_copy(update={"wordings": tuple(filter(None, used))})


def wording_of(node: CertifiedNode, formula: Formula | None, wordings: Iterable[Wording]) -> Wording | None:
    """The wording that makes a node's claim of its formula."""
    atom = formula.operand if isinstance(formula, Not) else formula
    if not (formula and isinstance(atom, Atom) and is_fact(formula)):
        return None
    values = [arg.value if isinstance(arg, Text) else show(arg) for arg in atom.args]
    denial = "it is not so that " if isinstance(formula, Not) else ""
    for wording in wordings:
        if (wording.predicate, len(wording.args)) == (atom.predicate, len(values)):
            named = dict(zip(wording.args, values, strict=True))
            pieces = re.split("[{}]", wording.says)
            if node.claim == denial + "".join(named.get(p, p) if n % 2 else p for n, p in enumerate(pieces)):
                return wording
    return None


def flaws_in_words(node: CertifiedNode, formula: Formula | None, wordings: Iterable[Wording]) -> Iterator[str]:
    excerpt = node.excerpt if isinstance(node, CertifiedInput) else None
    if node.erased:
        if (node.claim, node.formula, excerpt) != (None, None, None):
            yield "it is said to be erased, but has words"
        return
    if node.claim is None:
        yield "it has no claim, and is not erased"
    elif formula and node.claim != node.formula and not wording_of(node, formula, wordings):
        yield f"its claim is not what its formula says, which is {node.formula}"
    if isinstance(node, CertifiedInput):
        if node.excerpt_hash != (None if excerpt is None else hashlib.sha256(excerpt.encode()).hexdigest()):
            yield "its excerpt does not match its hash"
        if node.origin is None:
            yield "it is an input with no origin"


def is_echo(node: CertifiedInput) -> bool:
    words = " ".join(filter(None, (node.claim, node.formula, node.excerpt)))
    return not node.plain_marks and bool(_MARK.search(_folded(words)))


def sayings(node: CertifiedNode, formula: Formula | None) -> tuple[list[str], list[str]]:
    """Keys for what a node says, and the keys that none of a step's ancestors may have."""
    if node.claim is None or (isinstance(node, CertifiedInput) and node.passage):  # That says only who said what.
        return [], []
    text = unicodedata.normalize("NFC", _folded(node.claim).casefold())
    if formula is None:
        return [f"prose {text}"], [f"prose {text}", f"worded {text}"]
    same = f"formula {_renamed(to_tree(formula), {})}"
    return [same, f"worded {text}"], [same, f"prose {text}"]


def _folded(text: str) -> str:
    return _SPACE.sub(" ", unicodedata.normalize("NFC", text)).strip(" ")


def _renamed(tree: Tree, numbers: dict[str, int]) -> Tree:
    if tree[0] in _NAMING:
        tree = [tree[0], numbers.setdefault(tree[1], len(numbers)), *tree[2:]]
    return [_renamed(part, numbers) if isinstance(part, list) else part for part in tree]
