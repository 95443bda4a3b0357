"""Draws what truly happened on the night of an incident."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from random import Random

from ledger.evaluate.names import Names


@dataclass(frozen=True, slots=True)
class World:
    """`run` is stopped by the watchdog, and `retry` succeeds later. `process` has nothing to do with either.

    The ledger of outputs is down when `run` is due to write `lost`, its checkpoint or its result. `written` is what
    it really wrote. The dashboard's tile for `stale` shows a probe from before the launch.
    """

    start: datetime
    job: str
    run: str
    retry: str
    host: str
    process: str
    process_host: str
    status: int
    retry_status: int | None
    attempts: int
    old_limit: int
    limit: int
    lost: str
    written: tuple[str, ...]
    fresh: str
    stale: str
    down: tuple[str, ...]

    def at(self, minutes: float) -> datetime:
        return self.start + timedelta(seconds=round(minutes * 60))


def draw(random: Random) -> World:
    job, process, host, other_host = Names(random).words(4)
    first, second, third = random.sample("123456789", 3)
    attempts = random.randint(2, 4)
    # The old limit always gives the other answer.
    old_limit, limit = random.sample((attempts, attempts + random.randint(1, 3)), 2)
    lost = random.choice(("checkpoint", "result"))
    # A result that was on record would have called for no retry.
    possible = ("checkpoint", "result") if lost == "result" else ("checkpoint",)
    fresh, stale = random.sample(("database", "queue"), 2)
    return World(
        start=datetime(2025, 2, 1, 2, tzinfo=UTC) + timedelta(days=random.randrange(300)),
        job=job,
        run=f"R-{first}{second}{third}",
        retry=f"R-{first}{third}{second}",
        host=host,
        process=process,
        process_host=random.choice((host, other_host)),
        status=random.choice((429, 503)),
        retry_status=random.choice((429, 503, None)),
        attempts=attempts,
        old_limit=old_limit,
        limit=limit,
        lost=lost,
        written=tuple(what for what in possible if random.random() < 0.5),
        fresh=fresh,
        stale=stale,
        down=tuple(component for component in (fresh, stale) if random.random() < 0.5),
    )
