"""The host that every framework shares. No fault of the ledger's stops an agent, or loses what was said."""

import logging
import threading
import time
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import copy_context
from functools import partial, wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, Unpack

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from ledger.agent.memory import Memory
from ledger.db.session import Session
from ledger.errors import BadInput, Busy, LedgerError, NotAllowed, Unavailable
from ledger.integrations import runs
from ledger.integrations.runs import Message, Run, digest, field_of
from ledger.integrations.spool import Spool
from ledger.memory.captures import Capture
from ledger.search.recall import BUDGETS

if TYPE_CHECKING:
    from ledger.agent.pool import Pool

_T = TypeVar("_T")
_log = logging.getLogger("ledger.memory")
_REST_SECONDS = 5  # After a fault, no run waits for the database again so soon.
_FIRST_USE = 6  # Times the timeout.
_REPLAYS_KNOWN = 100_000
_IN_A_GRAPH = (
    "This agent is a node of a graph, so its input may be another agent's, and is not taken as the user's word. "
    "If it is, give LedgerMemory from_user=True."
)


@with_config(ConfigDict(extra="forbid"))
class Options(TypedDict, total=False):
    """docs/agents.md explains each."""

    user: str | Callable[[Any], object]
    trusted: list[str]
    versions: Mapping[str, str]
    from_user: bool
    prefix: Annotated[str, Field(pattern=r"^\w{0,40}$")]
    budget: Annotated[int, Field(ge=BUDGETS[0], le=BUDGETS[-1])]
    agent: Annotated[str, Field(min_length=1)]
    url: str | None
    connections: PositiveInt
    timeout: PositiveFloat


class Hosted:
    """What each framework's `LedgerMemory` has in common. Threads and tasks may share one."""

    def __init__(self, **options: Unpack[Options]) -> None:
        try:
            self._host = Host(**TypeAdapter(Options).validate_python(options))
        except ValidationError as error:
            raise BadInput(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from None

    def memory_of(self, user_id: object) -> AbstractContextManager[Memory]:
        """A user's `Memory`, with the host's rights, until the block ends."""
        return self._host.memory(runs.ledger_of(user_id))

    def close(self) -> None:
        self._host.close()


class Host:
    """Each user has a ledger, and all share one pool."""

    def __init__(self, **options: Unpack[Options]) -> None:
        self._options, self._agent = options, runs.source_name(options.get("agent", "assistant"))
        self.tool_names = [options.get("prefix", "") + name for name in ("recall", "remember", "read", "why")]
        self._spool = Spool(options.get("url"))
        self._pool: Pool | None = None
        self._opening, self._lock = threading.Lock(), threading.Lock()
        self._heard: dict[str, str] = {}
        self._rests_until: dict[str | None, float] = {}  # By ledger, and under None for all.
        self._retrying, self._closed = threading.Lock(), threading.Event()

    def run(
        self,
        context: object,
        user_id: object = None,
        thread: object = None,
        in_a_graph: bool = False,
        in_a_tool: bool = False,
    ) -> Run:
        """`context` is what the builder passed with the run. The rest is what the framework knows of it."""
        if (user := self._options.get("user")) is not None:
            user_id = user(context) if callable(user) else user
        elif user_id is None:
            user_id = field_of(context, "user_id")
        if in_a_graph and not in_a_tool and "from_user" not in self._options:
            warnings.warn(_IN_A_GRAPH, stacklevel=1)
        from_user = not (in_a_tool or runs.tool_caller()) and self._options.get("from_user", not in_a_graph)
        thread = str(thread or field_of(context, "thread_id") or "chat")
        names = str(field_of(context, "user_name") or ""), str(user_id)
        return Run(runs.ledger_of(user_id), thread if runs.is_plain(thread) else digest(thread), names, from_user)

    def begin(self, run: Run, messages: Sequence[Message], history: Sequence[object] = ()) -> str:
        """Capture the messages that nobody has answered yet, and return their context.

        One is a replay if this process has heard its id, or has just heard it after the same `history`.
        """
        new, where = [], run if history else run.ledger  # A first run that is tried again may have a new thread.
        for place, message in enumerate(messages):
            by_id = {(run, message.id): message.text} if message.id else {}
            new += [message] * self.is_new({(where, place): (message.text, history), **by_id})
        return self.context(run, messages, map(run.heard, new))

    def context(self, run: Run, messages: Sequence[Message], captures: Iterable[Capture] = ()) -> str:
        asked = "\n".join(message.text for message in messages)
        return self._store(
            run.ledger, captures, lambda memory: memory.context(asked, budget=self._options.get("budget", 4000))
        )

    def reply(self, run: Run, text: str, calls: Collection[tuple[str, object]] = ()) -> None:
        """`calls` are the tools that it asks for, each with its arguments."""
        with self._lock:  # With no history to go by, only a message that has had no reply is a replay.
            self._heard.pop(digest((run.ledger, 0)), None)
        self._store(
            run.ledger, run.replied(self._agent, text, [args for tool, args in calls if tool not in self.tool_names])
        )

    def result(self, run: Run, tool: str, args: Mapping[str, Any], result: object, failed: bool = False) -> None:
        """An error is no version of a file, and nobody vouches for it."""
        if tool not in self.tool_names:
            how = (
                (False, None)
                if failed
                else (tool in self._options.get("trusted", ()), self._options.get("versions", {}).get(tool))
            )
            self._store(run.ledger, [runs.result_of(tool, args, result, *how)])

    def tools(self) -> list[Callable[..., str]]:
        """`recall`, `remember`, `read` and `why`, for whichever run is `calling_a_tool`."""
        from ledger.agent import tools

        @contextmanager
        def as_agent() -> Iterator[Memory]:
            if not (run := runs.tool_caller()):
                raise BadInput("this tool works only in the agent that has its LedgerMemory")
            with self.memory(run.ledger) as memory, memory._as_agent() as narrowed:
                yield narrowed

        def patient(tool: Callable[..., str], name: str) -> Callable[..., str]:
            @wraps(tool)
            def call(*args: Any, **options: Any) -> str:
                run = runs.tool_caller()
                try:
                    return self._in_time(partial(tool, *args, **options), run.ledger if run else None)
                except Unavailable as error:
                    return tools.explained(tool.__name__, error)

            call.__name__ = name
            return call

        return list(map(patient, tools.functions(as_agent), self.tool_names))

    def refuse_namesakes(self, names: Iterable[str]) -> None:
        """`names` are those of the agent's other tools."""
        for name in set(names).intersection(self.tool_names):
            raise BadInput(f'the agent already has a tool called {name}. Give LedgerMemory prefix="memory_".')

    def close(self) -> None:
        self._closed.set()
        if self._pool:
            self._pool.close()

    def is_new(self, said: Mapping[Any, object]) -> bool:
        """Whether none of the values is what was last said under its key."""
        marks = {digest(key): digest(value) for key, value in said.items()}
        with self._lock:
            known = [self._heard.pop(key, None) == mark for key, mark in marks.items()]
            self._heard |= marks
            while len(self._heard) > _REPLAYS_KNOWN:
                del self._heard[next(iter(self._heard))]
        return not any(known)

    def _store(self, ledger: str, captures: Iterable[Capture], ask: Callable[[Memory], str] | None = None) -> str:
        """`ask` comes first, so that a message does not find itself."""
        said, answers = [capture for capture in captures if capture.text.strip() or capture.ref], [""]

        def work() -> None:
            with self.memory(ledger) as memory:
                answers.append(ask(memory) if ask else "")
                for capture in said:
                    _observe(memory, vars(capture))

        try:
            if said or ask:
                self._in_time(work, ledger)
        except LedgerError as error:
            _log.warning("The agent goes on without its memory, and captures wait: %s", error)
            try:
                for capture in said:
                    self._spool.keep(ledger, capture)
            except (OSError, BadInput) as cause:
                _log.error("A capture is lost. Set LEDGER_SPOOL to a folder that can be written: %s", cause)
            self._retry_later()
        return answers[-1]

    def _in_time(self, work: Callable[[], _T], ledger: str | None) -> _T:
        """Work that is given up may still finish. The first may have to start a server and fetch a model."""
        now, rests = time.monotonic(), self._rests_until
        if now < max(rests.get(None, 0), rests.get(ledger, 0)):
            raise Unavailable("the database failed a moment ago")
        done: Future[_T] = Future()

        def attempt() -> None:
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)

        seconds = self._options.get("timeout", 10) * (1 if self._pool else _FIRST_USE)
        threading.Thread(target=copy_context().run, args=[attempt], daemon=True).start()
        try:
            return done.result(seconds)
        except (TimeoutError, Unavailable) as error:
            resting = ledger if isinstance(error, TimeoutError | Busy) else None
            with self._lock:
                rests = {name: until for name, until in self._rests_until.items() if until > now}
                self._rests_until = rests | {resting: time.monotonic() + _REST_SECONDS}
            raise Unavailable(str(error) or f"the database gave no answer in {seconds:g} s") from error

    @contextmanager
    def memory(self, ledger: str) -> Iterator[Memory]:
        """What waits for it is stored first."""
        with self._session(ledger) as session:
            memory = Memory(session, self._agent)
            for fields in self._spool.take(ledger):
                _observe(memory, fields)
            yield memory

    def _session(self, ledger: str) -> AbstractContextManager[Session]:
        from ledger.agent.pool import Pool

        with self._opening:
            if not self._pool:
                self._pool = Pool(self._options.get("url"), self._options.get("connections", 10))
                self._retry_later()  # An earlier process may have left captures.
        return self._pool.as_login(ledger)

    def _retry_later(self) -> None:
        def retry() -> None:
            try:
                while not self._closed.wait(_REST_SECONDS) and (waiting := self._spool.ledgers()):
                    with suppress(Unavailable):
                        for ledger in waiting:
                            with suppress(NotAllowed, Busy), self.memory(ledger):
                                pass
            finally:
                self._retrying.release()

        if self._retrying.acquire(blocking=False):
            threading.Thread(target=retry, daemon=True).start()


def _observe(memory: Memory, fields: Mapping[str, Any]) -> None:
    try:
        memory.observe_all([fields])
    except BadInput as error:
        _log.error("A capture can never be stored: %s", error)
