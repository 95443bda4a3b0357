"""Guards and models that grade a step in prose. They see that step, and no database."""
