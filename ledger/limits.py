"""Every bound on input. The SQL receives the same numbers when it is installed, and the manual these comments."""

CLAIM_BYTES = 16 * 1024  # a claim, a formula, or any other text
EXCERPT_BYTES = 1024 * 1024  # an excerpt
NAME_BYTES = 256  # bytes in a name
FORMULA_DEPTH = 100  # levels in a formula
NUMBER_DIGITS = 100  # digits in a number
RANGE_SPAN = 1_000_000  # values between the ends of a range
FORMULA_CASES = 100_000  # cases of nested totals and bounded quantifiers
GROUND_NODES = 1000  # nodes in a step's ground, beneath its parents. Past that, it stays pending
RECORD_NODES = 20_000  # nodes in a record
RECORD_BYTES = 32 * 1024 * 1024  # a record
CAPTURE_BYTES = 16 * 1024 * 1024  # a captured text
CAPTURE_PASSAGES = 250_000  # paragraphs in a captured text that has a `ref`
PASSAGE_CHARACTERS = 1000  # characters in a passage
SERVED_SOLVE_MS = 30_000  # a contract's `timeout_ms`, over HTTP and MCP

DAILY_NODES = 100_000  # nodes in a UTC day, from a writer that has only `model` sources
DAILY_RULES = 200  # rules in a day, from such a writer
DAILY_BYTES = 256 * 1024 * 1024  # records in a day, from such a writer
DAILY_USES = 100_000  # uses in a day, from such a writer
DAILY_QUESTIONS = 1000  # queued questions in a day, from such a writer

IDLE_SECONDS = 20  # seconds that a transaction may idle on a ledger's lock
WAIT_SECONDS = 25  # seconds that a writer waits for that lock, which outlasts an idle holder
