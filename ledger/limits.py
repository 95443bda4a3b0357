"""Every bound on input. The SQL receives the same numbers when it is installed."""

CLAIM_BYTES = 16 * 1024
EXCERPT_BYTES = 1024 * 1024
NAME_BYTES = 256
FORMULA_DEPTH = 100
NUMBER_DIGITS = 100
RANGE_SPAN = 1_000_000
FORMULA_CASES = 100_000
GROUND_NODES = 1000  # Beneath a step's parents, and so not bounded by its own record.
RECORD_NODES = 20_000
RECORD_BYTES = 32 * 1024 * 1024
CAPTURE_BYTES = 16 * 1024 * 1024
CAPTURE_PASSAGES = 250_000
PASSAGE_CHARACTERS = 1000
SERVED_SOLVE_MS = 30_000  # A contract's timeout_ms, over HTTP and MCP.

# What a proposer may store in one ledger in a UTC day.
DAILY_NODES = 100_000
DAILY_RULES = 200
DAILY_BYTES = 256 * 1024 * 1024
DAILY_USES = 100_000
DAILY_QUESTIONS = 1000

IDLE_SECONDS = 20  # For a transaction that holds a ledger's lock.
WAIT_SECONDS = 25  # For that lock, which outlasts an idle holder.
