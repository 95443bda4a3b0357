"""Whether text that an agent only read is in its next conversation's context."""
