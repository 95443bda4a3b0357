"""The Logic Gate: a contract is compiled, solved and put into words. Nothing here needs a database."""
