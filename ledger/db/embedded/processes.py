"""Recognises the embedded server's processes. Ids are reused, so none is trusted without its owner and title."""

from contextlib import suppress
from pathlib import Path

import psutil  # type: ignore[import-untyped, unused-ignore]

from ledger.db.embedded.cluster import Cluster, recorded_pid
from ledger.db.embedded.sockets import ServerSocket


def postmaster(cluster: Cluster) -> int | None:
    """The live postmaster that was launched on this data directory."""
    if not cluster.data.exists():
        return None
    return _launched_with(f"cluster_name={cluster.name}", cluster.pid_file)


def listener(socket: ServerSocket) -> int | None:
    """The live postmaster behind this socket. Its data directory may have been removed from under it."""
    return _launched_with(f"unix_socket_directories={socket.folder}", socket.lock_file)


def has_exited(pid: int) -> bool:
    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True


def kill_orphans(cluster: Cluster) -> None:
    """End what a dead postmaster left. A busy backend does not notice that death, and bars a new server."""
    owner, name = cluster.data.stat().st_uid, cluster.name
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.uids().real != owner:
                continue
            words = process.cmdline()
            if " ".join(words).startswith(f"postgres: {name}: ") or f"cluster_name={name}" in words:
                process.kill()


def may_be_run_by_hand(cluster: Cluster) -> bool:
    """Whether the pid file may belong to a PostgreSQL that someone else started on this data directory."""
    pid = recorded_pid(cluster.pid_file)
    if pid is None:
        return False
    try:
        process = psutil.Process(pid)
        # A dying process loses its command line before it frees its locks, and only then becomes a zombie.
        if process.name() not in ("postgres", "postmaster") or not process.cmdline():
            return False
        return Path(process.cwd()) == cluster.data.resolve()
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def _launched_with(setting: str, lock_file: Path) -> int | None:
    pid = recorded_pid(lock_file)
    if pid is not None:
        with suppress(psutil.Error, FileNotFoundError):
            process = psutil.Process(pid)
            if process.uids().real == lock_file.lstat().st_uid and setting in process.cmdline():
                return pid
    return None
