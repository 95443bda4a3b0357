"""Runs the `ledger` command, then prints its peak memory in MiB on standard error. It needs the /proc of Linux."""

import sys
from pathlib import Path


def peak_mib(pid: int | str = "self") -> float:
    """`getrusage` would not do: a process inherits that peak from the one that started it."""
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


if __name__ == "__main__":
    from ledger.cli import main

    try:
        main()
    finally:
        print(peak_mib(), file=sys.stderr)
