"""Steps and questions in words: who grades them, and who proposes them."""
