"""Memory in agent frameworks. Each module tells `Host` what happens in a run, and decides nothing else."""
