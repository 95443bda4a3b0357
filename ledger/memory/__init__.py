"""What a host captures, what an agent remembers of it, and the context that comes back."""
