"""The wordings that the router knows, in families. They match `plain` text, where number words are digits."""

import re

from ledger.logic.router.routes import RouteReason as Reason


def _any(*phrases: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{'|'.join(phrases)})(?!\w)")


_DAY = (
    r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?s?|weekends?|mornings?|afternoons?|nights?"
    r"|evenings?"
)
_PLACE = r"first|second|third|fourth|fifth|last|\d+(?:st|nd|rd|th)"
_ARRANGE = r"(?:assign|seat|arrange|allocate|split|schedule|divide|order|pair|pack|group|place)"
_GAP = r"\b[^.?]{0,60}\b"

# What a clause can state.
CONSTRAINTS = {
    Reason.CONDITIONAL_RULES: _any(
        r"if|unless|whenever|iff|only (?:when|after|while|with|where|on|to|for|by|in)|provided|as long as|implies"
        r"|otherwise",
        r"except|^when|(?:is|are) \w+ when|triggers|overrides?|inherits?|takes precedence",
    ),
    Reason.QUANTIFIED_RULES: _any(
        r"every(?:one|body|thing)?|each|none|nobody|nothing|any(?:one|body|thing)|whoever|all|^(?:some|any|only)",
        r"no \w+|always|\w+s (?:who|that|with|over|under|above|below) ",
    ),
    Reason.CARDINALITY: _any(
        r"(?:exactly|precisely|at least|at most|only|just|up to|no more than|no fewer than|(?:max"
        r"|min)(?:imum)?(?: of)?) [$£€]?\d+\w*",
        r"\d+ (?:\w+ ){0,2}(?:per|each|apiece)|(?:exactly|at most|at least|only|more than) (?:once|twice)"
        r"|1 of (?:them|the|us)",
        r"(?:seats?|holds?|fits?|sleeps?|takes?|carry|carries|room for|capacity(?: of| is)?) \d+\w*|\d+ max",
    ),
    Reason.EXCLUSION: _any(
        r"can't|cannot|can not|won't|will not|may not|mustn't|must not|shouldn't|should not|never|neither|either"
        r"|not both|refuses?",
        r"(?:is|are|was|were|does|do|did|has|have)(?: not|n't)|not (?:in|on|at|with|be)|incompatible"
        r"|mutually exclusive|conflicts? with",
        r"forbid(?:s|den)?|prohibit\w*|banned|barred|bans|disallow\w*|den(?:y|ies|ied)|excludes?|rules out|disables?"
        r"|blocks|blocked",
        r"apart|separate\w*|away from|different|distinct|the same|together|overlap\w*|clash\w*|allergic|not speaking"
        r"|hates?|repeats?",
    ),
    Reason.REQUIREMENTS: _any(
        r"must|shall|(?:has|have|got) to|needs?|needing|requir(?:es?|ed|ing)|depends? on|prerequisites?|prereqs?"
        r"|mandatory",
        r"insists?|demands?|(?:can|may|will) only|only (?:\w+s|\w+ (?:can|may|is|has))|allow(?:s|ed)|permit(?:s|ted)"
        r"|eligible",
        r"(?:rule|policy|handbook|spec) (?:is|says|states)|pin(?:s|ned)|supports|entitled|qualif(?:y|ies|ied)"
        r"|certified|grants?|exempt|wants|accepts",
    ),
    Reason.ORDERING: _any(
        r"before|after|ahead of|behind|next to|beside|adjacent|opposite|across from|between"
        r"|(?:left|right|north|south|east|west) of",
        r"(?!other|rather)\w+er than|(?:more|less) (?:\w+ )?than|precedes?|follows|followed by|consecutive\w*"
        r"|in a row|back[- ]to[- ]back",
        rf"(?:is|was|be|comes?|came|go(?:es)?|went|finish\w*|arriv\w*|runs?|not|n't) (?:the )?(?:{_PLACE})|above"
        rf"|below|until",
        r"(?:at|on) (?:an|the|either|1) end|in the middle|beat|borders?|touch(?:es)?|waits? (?:for|on)"
        r"|to (?:the|his|her) (?:left|right)|outranks",
    ),
    Reason.AVAILABILITY: _any(
        r"(?:un)?available|(?:is|are|'s|'m|only) (?:only )?(?:free|busy|off|away|out|booked|closed)"
        r"|on (?:leave|holiday|vacation)",
        rf"(?:can|only|off|covers?|works?|do|does|free|no|not|by) (?:\w+ )?(?:{_DAY})"
        rf"|(?:leaves|arrives|lands|opens|closes|starts|ends|departs) at",
        r"\d\d?(?::\d\d)? ?(?:am|pm)? ?(?:-|–|to) ?\d\d?(?::\d\d ?(?:am|pm)?| ?[ap]m)|from \d[\d:]* to \d+"
        r"|can (?:do|work|cover|make|take|teach)",
    ),
    Reason.NUMERIC_BOUNDS: _any(
        r"(?:under|over|within|exceeds?|exceeding|(?:budget|limit|cap|deadline)(?: of| is)?|capped at"
        r"|limited to) [$£€]?\d+\w*",
        r"\d+\w* or (?:more|less|fewer|later|newer|higher|lower|above|below|older)|(?:sums?|adds? up) to|divisible"
        r"|multiple of|(?:is|are|an) (?:even|odd|prime)",
        r"(?:integers?|digits?|whole numbers?)|twice (?:as|the)",
    ),
    Reason.FORMAL_NOTATION: re.compile(
        r"[<>!]=|[≤≥≠∧∨¬→↔∀∃⊆∈]|->|=>|&&|\|\||\w ?[<>] ?\w|\b\d*[a-z] ?[-+*] ?\d*[a-z] ?=|\b(?:xor|nand)\b"
        r"|\b(?:not|or|and) [b-hj-z]\b"
    ),
    Reason.PUZZLE: _any(
        r"knights?|knaves?|liars?|lying|lies|(?:tells?|telling) the truth|truth-?tell\w*|(?:is|are) (?:true|false)"
        r"|mislabell?ed",
        r"sudoku|latin square|magic square|queens|cryptarithm\w*|kenken|clues?"
        r"|\d+ ?(?:x|by|×) ?\d+ (?:grid|board|chessboard|square)",
    ),
}

# What a request can ask of constraints.
EXACT_REQUESTS = {
    Reason.ASKS_FEASIBILITY: _any(
        r"(?:im)?possible|(?:in)?feasible|feasibility|doable|achievable|(?:un)?satisf\w+|solvable|workable"
        r"|(?:is|are) there (?:an?|any|some|enough)",
        rf"(?:can|could) (?!you){_GAP}(?:all|both|every\w*|be \w+ed|fit|at once|be met|be done)|any way|exists?"
        rf"|enough|that works|(?:does|will|would) {_GAP}(?:work|fit)",
    ),
    Reason.ASKS_ENTAILMENT: _any(
        r"follows?|entail\w*|impl(?:y|ies|ied)|conclude|deduce|infer(?:red)?|necessarily|logically|guaranteed?|forced"
        r"|prove|tautology",
        r"(?:must|has to|have to) (?:\w+ ){0,3}(?:be|hold)|^must|(?:in)?valid|true or false|for (?:sure|certain)"
        r"|equivalent|determined?|(?:does|would) (?:that|this|it) mean",
        r"allowed|permitted|eligible|entitled|qualify|required|compl(?:y|ies|iant)|violat\w+|break (?:any|a|the)|true"
        r"|redundant",
    ),
    Reason.ASKS_CONSISTENCY: _any(
        r"(?:in)?consistent|contradict\w*|conflicts?|conflicting|(?:in)?compatible|coexist|clash\w*|simultaneously"
        r"|at the same time",
        r"(?:all|both) (?:hold|be)|deadlock|cycle|resolv(?:e|able)",
    ),
    Reason.ASKS_ARRANGEMENT: _any(
        r"^(?:assign|schedule|seat|arrange|allocate|place|order|rank|sort|split|divide|pair|match|fill|colou?r|pack"
        r"|solve|plan|put|fit|group|distribute|sequence|slot|book|organi[sz]e|lay out)",
        rf"(?:find|give|build|make|create|produce|propose|suggest|draft|design|list|need|want|generate|show|pick"
        rf"|choose|recommend|work out|figure out|sort out|come up with|draw up|put together|what|what's|which"
        rf"|help){_GAP}"
        r" (?:schedules?|rota|roster|timetable|assignments?|arrangements?|seating|order(?:ing)?s?|allocation|line-?up"
        r"|pairings?|itinerary|sequence|combinations?|solutions?|slots?|layout|rotation|groupings?|agenda|menu|split"
        r"|values|versions?|plan)",
        r"who (?:\w+ ){1,3}(?:where|when|what|which|whom)|which \w+ (?:\w+ ){1,3}(?:where|which)",
        r"(?:(?:how|help) (?:\w+ ){1,3}|way to )" + _ARRANGE,
    ),
    Reason.ASKS_OPTIMUM: _any(
        r"minimi[sz]\w+|maximi[sz]\w+|fewest|cheapest|shortest|earliest|latest|smallest|largest|minimum|maximum"
        r"|optimal|lowest|highest"
    ),
}

JUDGEMENT = _any(
    r"^(?:why|explain|describe|discuss|summari[sz]e|write|rewrite|reword|rephrase|draft|compose|translate|compare"
    r"|critique|review|brainstorm|define|argue|assess|outline|edit|polish|proofread|imagine|recommend|suggest|advise"
    r"|teach)",
    r"^should|(?:what|how|which \w+|which|when) should (?:i|we)"
    r"|(?:do|would) you (?:think|recommend|suggest|make|say|feel|\w+ (?:it|this|that))"
    r"|your (?:view|take|opinion|thoughts)",
    r"^how (?:do|does|can|could|would|might|did|to|has|is|are|worried|important)|advice|tips|ideas|thoughts"
    r"|trade-?offs?|pros and cons|opinion|difference between|tell me about",
    r"what (?:makes|causes|caused|would happen|would|might|are some|are the (?:main|key|risks|benefits|arguments"
    r"|implications))|what (?:do|does|did) (?!that|this|it).{1,80} mean|meant by",
    r"(?:is|was|are|am|would) (?:\w+ ){1,4}(?:wise|worth\w*|ethical|moral\w*|right to|wrong to|rude|normal|healthy"
    r"|okay to|ok to|bad|overreacting|justified|really|realistic)",
    r"matters?|important|effective|useful|helpful|improve|affect|influence\w*|impact|explains?|reasons?|lessons?"
    r"|approach|strateg\w+|handle|deal with|cope",
    r"red flag|a sign|(?:it|that|this) common|a mistake|easier|harder|typical|going on|suit|motivat\w+|convince"
    r"|persuade|risks?|benefits?|downsides?|themes?|symboli\w+|meaning|slogans?|names for",
    r"persuasive|convincing|unstated|hidden assumptions?|tone|better|philosoph\w+|history of|essay|poem|story"
    r"|announcement|feel\w*|interpret\w*|in what sense|to what extent|what (?:can|do) (?:i|we) do",
)
# These open like a request for judgement, but ask only for an arrangement, a ruling or the working.
PROCEDURAL = _any(
    rf"how (?:do|can|should) (?:i|we) {_ARRANGE}|should (?:\w+ ){{1,3}}be (?:approved|allowed|granted|denied|rejected)",
    r"(?:draft|write)(?: up)? an? (?:\w+ )?(?:schedule|rota|roster|timetable)",
    r"(?:explain|why)(?: why| not| briefly| your \w+| the (?:steps|reasoning))?\W*$",
)
VAGUE = _any(
    r"(?:un)?reasonabl[ey]|(?:un)?fair(?:ly|est|ness)?|sensibl[ey]|good|best|nice\w*|similar|(?:in)?appropriate\w*"
    r"|suitabl[ey]|balanced?|pleasant|comfortabl[ey]",
    r"ideally|prefer\w*|would rather|(?:where|if|as \w+ as) possible|try to|happy|happiest|morale|enjoy\w*|fun"
    r"|interesting|lively|engaging|natural\w*|humane",
    r"too (?:\w+)|roughly|decent|adequate\w*|excessive\w*|meaningful|relaxed|relaxing|varied|variety|great"
    r"|burn(?:ing|ed)?[ -]?out|get along|awkward\w*|equitabl[ey]",
    r"promptly|timely|significant\w*|substantial\w*|tactful\w*|polite\w*|friendly|elegant|smooth\w*|personalit\w+"
    r"|chemistry|vibe|mood|atmosphere|creative|thoughtful\w*|gentle|welcoming|cohesive|exciting|tasty|stress\w*"
    r"|resent\w*|upset|tired|anxious|worried|frustrat\w+|as (?:far|much) as you can|judge?ment|respectful"
    r"|professional\w*|offensive|serious|careful\w*|appealing|exhaust\w+|spirit|generally|usually|feels?",
)
# A rule that binds, as against a report of how things have been.
BINDING = _any(
    r"must(?! have)|(?:has|have|needs?|got) to|needs|requires?|required|compulsory|mandatory|non-negotiable|forbids?",
    r"can't|cannot|may not|won't|(?:can|may) (?:\w+ )?only|only (?:if|when|on)|at (?:most|least)|no more than|exactly",
    r"\d+ (?:\w+ )?(?:each|apiece|per)|consecutive|adjacent|in a row|before|(?:is|are|'s) (?:free|away|off|out)",
)
# An order to work something out, wherever it stands in the task.
WORK = re.compile(
    r"(?:^|[.?!:;,] |\band |\bthen |please |you |help me |to )(?:arrange|assign|allocate|schedule|seat|pair|match|order"
    r"|split|divide|place|put|fit|fill|pack|route|plan|build|find|list|enumerate|identify|establish|determine"
    r"|check|flag|solve|select|choose|pick|nominate|draft"
    r"|give me|tell me (?:who|which|what|whether|if)|make (?:me|an?|1|the)"
    r"|(?:work|sort|figure|set|lay) (?:\w+ ){0,2}out|draw up)\b"
    r"|\b(?:rota|roster|timetable|schedule|line-?up|seating|slots?|running order|agenda|itinerary|options"
    r"|combinations?|layouts?|patterns?)\b"
    r"|\b(?:an order|who (?:goes|gets|sits|does|takes|works|can)|where do(?:es)?|which \w+ (?:work|fit|can|qualif))"
)
# Causes, the future, what might have been, and right and wrong: no constraint settles these.
OPEN_QUESTION = _any(
    r"why|caus\w+|because|blame|reason|explain\w*|coincidence|behind|driving|due to|effects?|lead to|led to|what if",
    r"attribut\w+|responsible|triggers?|mechanism|account for|bring about|produc\w+|making|doing|evidence|confident",
    r"(?:would|might|could) (?:\w+ ){0,6}(?:have|still)|(?:would|will|won't)(?! you| work| fit)|going to|likely|think",
    r"right|wrong|(?:un)?fair|ethical\w*|moral\w*|acceptable|justif\w+|defensible|wise\w*|worth|ought|should",
    r"owed?|duty|values|decent|prudent|unreasonable|principle|purpose|weigh|balance|the line|the case|deserves?",
    r"(?:does|would) (?:that|this|it) (?:mean|prove|show|make)|or (?:is|am|are|was|just|did|do|does|could)|really",
    r"good idea|(?:is|was) (?:it|that|this) (?:ever|just)",
)
# Whether something can be, or what follows.
MODAL_QUESTION = _any(r"^(?:can|could|may) (?!you)\w+|^is there|deduce|logic\w*|argument|valid|true|rules|able|within")
NARRATIVE = _any(r"was|were|had|did|didn't|been|went|said|saw|took|got|came|rose|fell|since|\w{3,}[^e\W]ed")
# A dilemma or a habit, which sounds like a rule.
DILEMMA_OR_HABIT = _any(
    r"either \w+(?: \w+){0,8} or|(?:only|exactly) 1 (?:of|for)|(?:pick|choose|decide) between|whenever"
    r"|(?:every|each) time|if (?:i|we)|always|everyone (?:says|likes|thinks)"
)
# A request may point at rules that it does not state.
GIVEN_RULES = _any(
    r"(?:these|those|following|attached|our|hard|given|the|all|their|everyone's) (?:\w+ ){0,2}(?:constraints"
    r"|requirements|restrictions|rules|availabilit\w+|clauses|premises|conditions|dependencies|prerequisites|limits)"
)

PROBABILITY = _any(r"probabilit(?:y|ies)|chances?|odds|how likely|likelihood|expected (?:\w+)|on average|p\(.{1,30}\)")
RANDOM_THING = _any(
    r"die|dice|d\d+|coins?|cards?|deck|urn|marbles?|random\w*|lottery|poker|roulette|birthday|monty hall"
)
STATISTIC = _any(
    r"(?:(?:the|a) (?:\w+ )?|^)(?:mean|median|mode|average|variance|percentile|correlation)"
    r"|standard (?:deviation|error)|confidence interval|[pz]-(?:value|score)"
)
AMOUNT = _any(
    r"how (?:much|many|long|far|fast|old)|calculate|compute|convert|evaluate|simplify"
    r"|what (?:percent\w*|fraction|share|proportion)"
    r"|^(?:add|multiply|subtract|divide \d+|round|express|increase|reduce)",
    rf"(?:what|what's|find|work out|give){_GAP}(?:total|sum|product|cost|price|interest|balance|amount|rate|ratio"
    rf"|area|volume|speed|value|remainder|root|margin|tip|tax|payment|bill|percent\w*|change|profit|pay|owe|share|\d%)",
    r"what(?: is|'s) [$£€(]?\d\S*|(?:square|cube) root|factorial|gcd|lcm|greatest common|least common",
)

CODE = re.compile(
    r"```|`[^`\n]{0,200}[(){}\[\]=:;][^`\n]{0,200}`|[{\[]\s{0,9}[\"'{\[]|\{\s{0,9}\w+:"
    r"|\b(?:def|function|fn|func) \w+\(|^\s{0,9}(?:import \w+$|from \S+ import |\[[\w.]+\]$)"
    r"|\b(?:print|log)\(|</\w+>|\bSELECT\b.{1,200}\bFROM\b|\w\([^()\n]{0,80}\) ?[{;]|\bclass \w+[:(]"
    r"|\bfor \w+ in \w+[(:]",
    re.MULTILINE,
)
LANGUAGE = _any(
    r"python\d?|json|toml|ya?ml|xml|html|css|sql|javascript|typescript|js|java|rust|golang|c\+\+|bash|shell|regex"
    r"|regular expression|dockerfile|makefile|cron|snippet|script|code|query|function|csv|ini"
)
SYNTAX = _any(
    r"syntax\w*|syntactic\w*|pars(?:e|es|ed|ing|e?able)|compiles?|lint\w*|well[- ]formed|malformed|(?:in)?valid"
    r"|validate\w*|legal|typos?|indent\w*|type-?check\w*",
    r"brackets?|braces?|parenthes[ei]s|semicolons?|commas?|schema|errors?|load|loads|pep ?8|broken|wrong with|check"
    r"|ok|okay|correct|accept\w*",
)
