"""Fictional names from a seed, so that no system can answer from what it knows of the world."""

from random import Random

_ONSETS = ("b", "br", "d", "dr", "f", "g", "gr", "k", "kl", "l", "m", "n", "p", "r", "s", "t", "tr", "v", "z")
_VOWELS = "aeiou"
_ENDINGS = ("k", "l", "m", "n", "r", "sk", "th", "v", "x")


class Names:
    """Pronounceable names, each different from those before it. All are bare text in a formula."""

    def __init__(self, seed: int | str | Random) -> None:
        self._random = seed if isinstance(seed, Random) else Random(f"names {seed}")
        self._used: set[str] = set()

    def word(self) -> str:
        """A name in lower case, such as `dravolisk`."""
        while True:
            syllables = (self._random.choice(_ONSETS) + self._random.choice(_VOWELS) for _ in range(3))
            name = "".join(syllables) + self._random.choice(_ENDINGS)
            if name not in self._used:
                self._used.add(name)
                return name

    def words(self, count: int) -> list[str]:
        return [self.word() for _ in range(count)]

    def person(self) -> str:
        return self.word().capitalize()
