"""DIMACS and SMT-LIB files."""
