"""From words to a contract, by a model."""
