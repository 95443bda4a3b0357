"""Doors over a network or a pipe: HTTP and MCP. They hold no rules."""
