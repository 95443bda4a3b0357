"""What the ledger costs, against bare rows, a peer and itself. docs/measurements.md gives the method."""
