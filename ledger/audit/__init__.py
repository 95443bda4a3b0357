"""What auditors use: checks, proofs, samples and views."""
