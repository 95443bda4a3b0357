"""How `ledger serve` and `ledger ui` take SIGTERM and SIGINT."""

from types import FrameType

import uvicorn


class QuietServer(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Uvicorn's own would raise the signal again, and a stop that was asked for is no failure."""
        self.force_exit, self.should_exit = self.should_exit, True
