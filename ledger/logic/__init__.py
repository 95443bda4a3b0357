"""The Logic Gate: exact questions, their translation, and the solver's answers."""
