"""Which of a claim's words are new: they carry meaning, and no parent has them in any form."""

import re
import unicodedata
from collections.abc import Sequence

# Words that join and restate. Those that can overreach, such as "all", "not" and "because", are for the guards and the
# model to weigh: their presence in a parent would prove nothing.
_JOINING = """
    a an the this that these those it its they them their he him his she her we us our you your i my there here
    which who whom whose what when where while how why something someone itself themselves each other another
    am is are was were be been being has have had having do does did done get gets got will would can cannot could may
    might must shall should of in on at to from by for with as into onto through during about per via than then so thus
    and or but if also both either neither nor not no never any some all every least most more one kind type sort
    example because since therefore too s t ll re ve d isn aren wasn weren hasn haven hadn doesn don didn won couldn
"""
_JOINING_WORDS = frozenset(_JOINING.split())
_IRREGULAR = """
    ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break built:build came:come
    children:child chose:choose chosen:choose fell:fall found:find gave:give given:give goes:go gone:go grew:grow
    grown:grow halves:half held:hold kept:keep knew:know known:know leaves:leaf lost:lose made:make paid:pay
    people:person ran:run risen:rise rose:rise said:say saw:see seen:see sent:send sold:sell spent:spend taken:take
    told:tell took:take used:use using:use went:go written:write wrote:write
"""
_BASE_FORMS = dict(pair.split(":") for pair in _IRREGULAR.split())
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ments?|ings?|ures?|ness|ers?|est|ed|es|ly|al|(?<!s)s)$")


def new_words(claim: str, parents: Sequence[str]) -> list[str]:
    """In the claim's order. Numbers are left out, since one can be written in many ways, and a guard checks them."""
    given = {stem for parent in parents for word in _words(parent) for stem in _stems(word)}
    found = (word for word in _words(claim) if word not in _JOINING_WORDS and given.isdisjoint(_stems(word)))
    return list(dict.fromkeys(found))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", unicodedata.normalize("NFKC", text).casefold())


def _stems(word: str) -> set[str]:
    """Rough, so that "rotated" meets "rotation", and "retries" meets "retry". A miss only asks more of the model."""
    forms = {word, word.removesuffix("s"), _ENDING.sub("", word), re.sub(r"(?<=\w{3})ions?$", "", word)}
    forms.add(_BASE_FORMS.get(word, word))
    return {re.sub(r"(\w)\1$", r"\1", re.sub("y$", "i", form.removesuffix("e"))) for form in forms}
