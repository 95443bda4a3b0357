"""Tokens, agents and logins."""
