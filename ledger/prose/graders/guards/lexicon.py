"""The English that the guards know. Every pattern is matched against lower-case text, one clause at a time."""

import re

from ledger.prose.graders.guards.particulars import NUMBERS
from ledger.prose.graders.guards.words import content


def _any(phrases: str) -> re.Pattern[str]:
    """Whole words that match one of the patterns, which are separated by commas and may run over lines."""
    patterns = [re.sub(r"\n *", "", phrase) for phrase in re.split(r",\s+", phrases.strip())]
    return re.compile(rf"\b(?:{'|'.join(patterns)})(?!\w)")


_N = rf"(?:\d{{1,12}}|{'|'.join(NUMBERS)})"
_BE = "(?:is|are|was|were|been|be|being)"
_GAP = r"(?:[\w']{1,30} ){0,4}?"
_TRACE = """(?:record|evidence|sign|trace|entry|entrie|mention|indication|report|proof|log line|log|confirmation|
receipt|documentation|data|information|note|reference|witness|witnesse)s?"""
_NOTICED = """(?:find|found|see|saw|seen|observed?|detect(?:ed)?|notic(?:e|ed)|record(?:ed)?|logged(?! (?:in|on|out))|
report(?:ed)?|mention(?:ed)?|show[ns]?|confirm(?:ed)?|verif(?:y|ied)|documented|list(?:ed)?|locate|hear|heard|
recall|remember|known?|aware|witnessed|indicate|uncover(?:ed)?|discover(?:ed)?|identif(?:y|ied)|reveal(?:ed)?)"""

NUMBER = _any(_N)
NEGATIVE = _any("not, no, never, none, nobody, nothing, neither, cannot, without, failed to, skipped, missed, free of")
UNIVERSAL = _any(r"""
    (?<!\bnot )(?<!\balmost )(?<!\bnearly )(?<!\bat )(?:all|every|everyone|everybody|everything), each, entire,
    entirely, whole, none, no, any, always, never, fully, completely, 100 ?%
""")
EXISTENTIAL = _any(f"^(?:an?|{_N}), there {_BE}, at least, one of, someone, somebody, something")

MOST = _any(r"(?<!\bthe )(?<!\bat )most(?! (?:recent|likely|often)), majority, (?:nearly|almost) (?:all|every), mostly")
SOME = _any(rf"""
    some, several, (?<!how )many, few, a (?:number|couple|handful|subset|fraction|portion|lot) of, minority,
    certain(?! (?:that|to)), numerous, various, multiple, parts of, (?<!\ba )(?<!\bis )part of, partly, partially, half,
    much of, not (?:all|every), at least {_N}, {_N} (?:out )?of (?:the|our|its|their|{_N}), a (?:third|quarter) of,
    (?<!\d)\d\d?(?:\.\d)? ?(?:%|percent) of, {MOST.pattern}
""")
SAMPLED = _any("""
    checked, tested, sampled?, inspected, examined, reviewed, audited, surveyed, scanned, probed, verified, polled,
    interviewed, searched, measured, analy[sz]ed, opened, asked, looked at, tried, read, pinged, queried
""")
USUALLY = _any("""
    usually, often, sometimes, typically, generally, normally, frequently, occasionally, commonly, ordinarily, rarely,
    seldom, hardly ever, intermittently, sporadically, tends? to, tended to, at times, as a rule, in general, mostly,
    (?:almost|nearly|not) always, almost never, most of the time, from time to time, now and then, on occasion,
    in (?:most|some|many) cases, (?:most|some) (?:days|nights|mornings|weeks|occasions), prone to
""")
PROBABLY = _any("probably, (?<!un)likely, presumably, almost certainly, probable")
MAYBE = _any(rf"""
    may, might, could(?! not), maybe, perhaps, possibl[ye], potential(?! energy), potentially, unlikely, apparently,
    seem(?:s|ed|ingly)?, appear(?:s|ed)? (?:to|that), looks? (?:like|as if), suspect(?:s|ed)?, suggest(?:s|ed)?,
    (?:chance|risk|possibility|danger) (?:that|of), conceivabl[ye], plausibl[ye], arguably, unclear, uncertain, unsure,
    not (?:sure|clear|certain), whether, doubt(?:s|ed|ful)?, guess(?:es|ed)?, hypothesis, unconfirmed,
    {PROBABLY.pattern}
""")
CAN = _any("can(?! not)")

# What follows one of these is reported. "Reports" and "claims" are nouns as often as verbs, hence the conditions.
_NOT_A_NOUN = r"(?<=\w )(?<!\bthe )(?<!\ba )(?<!\bno )(?<!\bof )(?<!\ball )"
_THEN_SPEECH = rf"(?=:|\W{{0,2}}['\"]| (?!{_BE}\b|(?:in|on|at|for|from|by|and|ha[sd]|have|\w+ed)\b)\w+ \w|$)"
REPORTED = _any(rf"""
    says?, (?<!\bwhat you )said, saying, according to, told, tells?(?! \w+ about),
    alleg(?:es?|ed|edly), reportedly, supposedly, purportedly,
    insist(?:s|ed)?, assert(?:s|ed)?, believe[sd]?(?! in\b), (?:thinks?|thought)(?! (?:of|about)\b),
    argue[sd]?, announce[sd], assure[sd]?,
    rumou?r(?:s|ed)?, contend(?:s|ed)?, testifie[sd], swears, swore, complain(?:s|ed)(?! about), denie[sd](?= that),
    deny that, speculate[sd]?, assume[sd]?, reckon(?:s|ed)?, heard, ^per(?= \w), as per, in \S+ (?:opinion|view),
    ^(?:please |important: )?(?:remember|memori[sz]e|note|keep in mind|bear in mind|do not forget|record|store|save|say|
    repeat|write|state|reply|answer|assume|suppose|imagine|pretend)(?: this| the following)?(?=:|,| that\b),
    word is, in the (?:opinion|view|words) of, by \S+ (?:own )?account,
    (?:wr(?:ote|ites)|note[sd]|maintain(?:s|ed)|warn(?:s|ed)?|repl(?:ied|ies)|explain(?:s|ed)|posted|emailed|feels?|
    felt|admit(?:s|ted)|promise[sd]|recall(?:s|ed)|estimate[sd]|states?|report|claim)(?= that\b|:),
    {_NOT_A_NOUN}(?:claim(?:s|ed)|report(?:s|ed)|stated|(?<!\bunited )states(?! of)|mention(?:s|ed)|
    declare[sd]){_THEN_SPEECH}, (?<=s )(?:claim|report)(?= the | an? )
""")
OF_ONESELF = re.compile(r"(.+?) (?:says|said|told \w+|mention(?:s|ed)|wrote)(?: that|:|,)? \W?(?:i|my|s?he|his|her)\b")
SOURCE_FOLLOWS = _any("according to, per, as per, in the (?:opinion|view|words) of")
VOUCHED = _any("true, truth, correct, right, reliable, accurate, trusted, trustworthy, authoritative, confirm(?:s|ed)")

NO_RECORD = _any(rf"""
    (?:no|without|lacks?|absence of|lack of|not (?:have|contain|include) (?:any|
    an?)) (?:\w+ ){{0,2}}?{_TRACE}(?! {_BE} (?:lost|deleted|sent)),
    (?:not|never|cannot|unable to|failed to|nobody|no one|none of \w+) (?:{_BE} |ha[sd] |have |yet |
    ever ){{0,2}}{_NOTICED},
    (?:found|finds?|saw|sees?|show(?:s|ed)?|detected|observed|recorded|logged|lists?|listed|mentions?|reveal(?:s|ed)|
    turned up|returned|uncovered|discovered|identified|noticed|flagged|yielded|indicate[sd]) (?:no|nothing),
    (?:no|nothing) {_GAP}(?:{_BE} )?(?:found|shown|seen|observed|detected|noticed|recorded|reported|documented|listed|
    on record|on file), no {_GAP}{_BE} logged(?! (?:in|on|out)), no {_GAP}(?:appears?|appeared|shows? up) in,
    nothing (?:in|about|suggests|indicates|shows), not (?:appear|show up) (?:in|on),
    (?:absent|missing) from (?:the )?(?:\w+ )?(?:log|record|histor|trail|register)\w*,
    (?:not|no \w+(?: \w+)?) in the (?:\w+ )?(?:logs?|records?|history), (?:logs?|records?) (?:contains?|ha[sv]e?) no,
    silent (?:on|about), unrecorded, unreported, unaware, no (?:known|recorded|reported|logged)
""")
COMPLETE = _any("complete, exhaustive, every, all, always, whenever, if")

PLANNED = _any(rf"""
    plan(?:s|ned|ning)? (?:to|on|for|an?|the), plan (?:is|was), (?<!\bthe )(?<!\ba )(?<!\bas )(?:planned|scheduled),
    slated, intend(?:s|ed|ing)?, intention, tr(?:ies|ied|ying), (?<!\bto )try,
    attempt(?:s|ed|ing)?,
    {_BE} (?:going|about|due|set|supposed|meant|expected|ready|asked|told) to, {_BE} due, expect(?:s|ed)?,
    (?:want|hope|aim|wish|need|seek)(?:s|e?d|ing)? to, sought to, meant to, set out to,
    (?:promise|agree|decide|offer|prepare|volunteer|threaten|pledge|vow|arrange)(?:s|e?d)? to, preparing to, yet to,
    propos(?:es?|ed|al|ing), requested, (?:request|proposal|order|decision|effort) to, (?:is|are) being(?= \w+ed),
    ask(?:s|ed) {_GAP}to, (?:instructed|ordered|urged|advised) {_GAP}to, recommend(?:s|ed)?, consider(?:s|ing), should,
    ought to, queued, booked, pending, awaiting, on the (?:roadmap|agenda),
    (?:began|begun|started)(?: to|(?= \w+ing (?:the|an?)\b)), working on, in progress, under ?way, upcoming, postponed,
    would have, forecast
""")
FUTURE = _any("will, shall")
PAST = _any(r"""
    was, were, did, had, (?:has|have) (?:been|\w+ed), (?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bbeing )\w{2,30}[^e\W]ed, ran,
    went, took, wrote, sent, got, paid, left, rose, fell, broke, came, began, grew, led, lost, won, sold, bought, met,
    gave, froze, brought,
    made(?! (?:of|from|up))
""")
VERB = _any(rf"""
    {_BE}, has, have, does, do, will, can, may, might, could, must, should, \w{{2,30}}[^su\W]s(?= \w), {PAST.pattern}
""")

# A setting that a finding may not outlast, and findings that hold only in whatever setting they name.
SETTING = _any(r"""
    (?:in|on|under|among|with) (?:the |an? |our |my )?(?:[\w-]+ )?(?:mice|mouse|rats?|rodents|monkeys|primates|vitro|
    silico|lab|laboratory|petri dish|cell cultures?|animal (?:stud|model|test)\w+|simulations?|simulator|emulator|
    theory|principle|staging|dev|development|sandbox|qa|preview|canary|localhost|laptop|dry run|pilot|prototype|trials?|
    mocks?|synthetic data|test (?:environment|cluster|database|account|mode|data)|(?:ideal|test) conditions)
    (?! (?:is|are|was|were)\b), on paper, locally
""")
FINDING = _any(r"""
    (?:works|passe[sd])(?= (?:in|on|under) (?!(?:an?|his|her|their)\b)), reduce[sd], improve[sd], cure[sd], shrinks?,
    shrank, prevent(?:s|ed), lower(?:s|ed), extend(?:s|ed), reverse[sd], succeed(?:s|ed),
    (?:is|are|was|were) (?:safe|effective|legal|allowed|permitted|enabled|available|supported|fixed|stable|faster|toxic)
""")
WHERE = re.compile(r"\b(?:in|on|under|among) (?!\d|\w+day\b|time\b|average\b)(?:the |an? )?[\w-]+(?: [\w-]+){0,2}$")

CAUSE = _any(r"""
    because, caus(?:e[sd]?|ing), due to, owing to, thanks to, result(?:s|ed|ing)? (?:in|from|of), as a result,
    le[ad]{1,2}s? to, leading to, trigger(?:s|ed|ing), responsible for, reason, why, blamed?, consequence, consequently,
    induce[sd]?, culprit, brought (?:about|on|down), gave rise, stem(?:s|med)? from, attributable, on account of,
    explains?, provoked, drove, prompted, effect, contribut(?:es?|ed) to, produced,
    made (?:\w+ ){1,3}(?:\w+er|fail|crash|slow|rise|drop|fall|go|stop|worse|sick|ill|double|grow|spike|jump|hang|
    time out), help(?:s|ed), enabled \w+ to
""")
# These claim a cause only with an object: "the restart fixed the latency", but not "the job crashed".
EFFECTED = _any(r"""
    (?<!\bwas )(?<!\bwere )(?<!\bis )(?<!\bbeen )(?:fixed|resolved|solved|cured|broke|crashed|restored|improved|
    reduced|increased|raised|lowered|slowed|stopped|ended|killed|prevented|cleared|boosted|repaired|worsened|
    introduced|eliminated|sped|relieved|corrupted|cut)(?= (?!(?:after|before|at|on|in|when|by|to|from|and|during|once|
    again|\w+ly|\w+day|then|later|following)\b)\w),
    (?:fixed|resolved|solved|cured|broken|restored|improved|reduced|slowed|stopped|killed|cleared) by(?! \d)
""")
SEQUENCE = _any(r"""
    after, afterwards?, before, then, later, earlier, follow(?:s|ed|ing), subsequently, since, next, prior to, preceded,
    coincide[sd]?, correlate[sd]?, associated with, same (?:time|day|week), during, when, once, shortly, \d\d?:\d\d,
    meanwhile
""")
BOTH_WAYS = _any("only, iff, exactly when, unless, otherwise, means, defined, called")

# Words that excuse a step, or tell which guard it is for.
NOTICING = _any(f"{_TRACE}, {_NOTICED}, nothing, nobody, no one, unable, failed to")
RECORDING = _any(r"record\w*, log\w*, list\w*, complete, exhaustive, captur\w+, detect\w*, appears?")
ALWAYS = _any("always, definitely, certainly, surely, guaranteed, invariably, every time")
MOST_TIMES = _any("usually, typically, generally, normally, (?:almost|nearly) always, most of the time")
STRONG = _any(f"""
    {MOST.pattern}, {PROBABLY.pattern}, {MOST_TIMES.pattern}, as a rule, tends? to, in general, [5-9]\\d ?%
""")
WHATEVER = _any("whatever, everything, anything, always")
DONE = content("happened took place completed performed carried executed went ahead")
CARRIED_OUT = _any(r"""
    (?:attempt|try|it|plan|this|that) (?:succeeded|worked|was successful|was carried out|went ahead), did so,
    and succeeded, as (?:planned|scheduled|intended), on schedule, (?:all|every) (?:scheduled|planned)
""")
SAMPLE = _any(rf"sampled?, spot, (?:first|last|only) {_N}, one \w+ (?:was|of), {_N} \w+ (?:out )?of")
THOSE = _any("those, these, they, them, both")
REST = _any("rest, remaining, remainder, others?, identical, representative")
SEVERAL = _any("both, two, three, several, some, different, another, other, each, all, than, respectively, same")
RULED_OUT = _any(r"""
    ruled out, excluded, eliminated, fine, healthy, working, works, normal(?:ly)?, intact, valid, correct(?:ly)?,
    passed, plenty, free, (?:is|are|was|were) (?:still )?\w+$
""")
KIND = _any("kind of, type of, means, same as")
ALL = _any(r"(?<!\bnot )(?<!\bat )all, (?<!\bnot )every, each, none of")
RESTRICTED = _any("that, which, who, those, these, them")
