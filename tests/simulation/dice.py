"""All of a story's chance, from its seed."""

import itertools
import random
from functools import cache


class Dice(random.Random):
    """Each seed leaves some kinds of action out, so that the rest meet often (swarm testing)."""

    def __init__(self, seed, without):
        super().__init__(seed)
        self.new_id = itertools.count(1).__next__
        self._without = without
        self._share = self.choice([0.5, 0.7, 0.9])
        # Each is decided once for the whole story, when it is first asked for.
        self.has = cache(self._has)
        self.few = cache(self._few)
        self._favourite = cache(lambda *options: self.choice(options))

    def sometimes(self, kind, chance):
        return self.has(kind) and self.random() < chance

    def favour(self, options):
        """Mostly the same one throughout a story, so that calls and edits run into each other."""
        return self._favourite(*options) if self.random() < 0.6 else self.choice(options)

    def _has(self, kind):
        return kind not in self._without and self.random() < self._share

    def _few(self, *kinds):
        left = [kind for kind in kinds if kind not in self._without]
        return self.sample(left, min(len(left), 1 + self.randint(0, len(kinds) // 2)))
