"""The logic suite: routing, formalization and exact answers, scored against brute force."""
