"""What all steps have in common."""

from dataclasses import dataclass, field

STEPS = {}


@dataclass(frozen=True)
class Step:
    """One thing that happens, as plain data. A subclass is drawn into stories by being defined.

    The shrinker drops steps, and sets fields to their defaults. So make the plainest value the
    default, and let `play` do nothing where the call or the rules that it names are missing.
    """

    via: int = field(default=0, kw_only=True)  # the sidecar that it goes to

    def __init_subclass__(cls, kind, weight):
        cls.weight = weight
        STEPS[kind] = cls

    @classmethod
    def draw(cls, world, dice):
        """A step of this kind that can happen now, or None."""
        raise NotImplementedError

    def play(self, world):
        raise NotImplementedError
