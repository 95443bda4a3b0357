"""Content words, reduced so that "rotation", "rotated" and "rotates" are one."""

import re
from functools import lru_cache

_FUNCTION_WORDS = """
    a an the this that these those it its they them their he she him his her we us our you your i me my who whom whose
    which what there here is are was were be been being am has have had having do does did done will would shall must
    can cannot of in on at to for from by with as into onto about under than then and or but nor so if when while
    because also too very just only still already now yet indeed really actually certainly definitely always not no
    never all every each both any either neither s out up whether something successfully therefore thus since
"""
# Irregular forms, and the few synonyms that reports of work are full of. The first word of a group stands for it.
_SAME = """
    run ran; write wrote written; send sent; go went gone; take took taken; make made; get got; give gave given;
    build built; pay paid payment; buy bought purchase; sell sold; lose lost loss; leave left; meet met; break broke
    broken; steal stole stolen; rise rose risen increase grow grew grown climb spike; fall fell fallen decrease;
    begin began begun start; complete finish succeed successful success; fail failure; fix repair resolve; hold held;
    delete remove erase removal; come came arrive arrival; see saw seen; find found; freeze froze frozen; fly flew;
    win won; eat ate eaten; speak spoke; drive drove driven; keep kept; bring brought; choose chose; tell told;
    deploy deployment; ship shipment; replace replacement; approve approval; renew renewal; deliver delivery;
    recover recovery; install installation; restart reboot; login log; down offline; withdraw withdrew; die dead;
    person people; child children; expire expiry; rebuild rebuilt; hire recruit; happen occur;
    end over; cancel cancellation
"""
_SUFFIX = re.compile(r"(?<=\w{3})(?:ing|ed|(?<=[ts])ion|ly)$")
WORD = re.compile(r"[^\W_]+(?:[.:]\d+)*")
_STOPPED = frozenset(_FUNCTION_WORDS.split())


def _root(word: str) -> str:
    word = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    word = re.sub(r"(?<=\w\w[^su])s$", "", word)
    word = _SUFFIX.sub("", word)
    return re.sub(r"(?<=\w{3})e$|(?<=\w([^\W\d]))\1e?$", "", word)


_STANDS_FOR = {_root(word): _root(group.split()[0]) for group in _SAME.split(";") for word in group.split()}


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    root = _root(word)
    return _STANDS_FOR.get(root, root)


def stems(text: str) -> list[str]:
    """The content words of lower-case text, in order."""
    return [_stem(word[:60]) for word in WORD.findall(text) if word not in _STOPPED]


def content(text: str) -> frozenset[str]:
    return frozenset(stems(text))


def can_read(text: str) -> bool:
    """Words that have no digit, and none that joins English, are taken for another language."""
    words = WORD.findall(text.lower())
    return any(word in _STOPPED - {"a", "no", "me"} or not word.isalpha() for word in words)
