"""What the ledger costs, against bare rows, a peer and itself. docs/benchmarks.md gives the method."""
