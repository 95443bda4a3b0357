"""What a talking agent and its host are given: `Memory`, tools, and the text of their replies."""
