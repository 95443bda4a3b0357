"""2-SAT formulas whose structure is varied one parameter at a time, while their size is held."""
