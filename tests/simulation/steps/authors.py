"""Authors edit the rules, deploy them one sidecar at a time, and roll them back."""

from dataclasses import dataclass

from tests.simulation.calls import TOOLS
from tests.simulation.rules import EDITS, LIMITS
from tests.simulation.sidecars import RulesRefused
from tests.simulation.steps.step import Step
from tests.simulation.world import Broken


@dataclass(frozen=True)
class Edit(Step, kind="edit", weight=3):
    """A new version goes to one sidecar. If that refuses it, the author takes the edit back."""

    name: str
    limit: str = "once"
    restart: bool = False

    @classmethod
    def draw(cls, world, dice):
        limit = dice.favour([limit for limit in LIMITS if _in_use(limit, dice)] or [*LIMITS])
        return cls(dice.choice(dice.few(*EDITS)), limit, dice.sometimes("restart", 0.5))

    def play(self, world):
        rules, words = world.fleet.versions[-1].edited(self.name, self.limit)
        if words:
            world.say(f"Version {rules.version} of the rules {words}.")
            if _deploy(world, rules, self.restart):
                world.fleet.versions.append(rules)


@dataclass(frozen=True)
class Deploy(Step, kind="deploy", weight=1.5):
    """A sidecar gets a version that has served before: the latest, or one that is further back."""

    back: int = 0
    restart: bool = False

    @classmethod
    def draw(cls, world, dice):
        return cls(dice.choice([0, 0, 1, 1, 2]), dice.sometimes("restart", 0.5))

    def play(self, world):
        if self.back < len(world.fleet.versions):
            rules = world.fleet.versions[-1 - self.back]
            if self.restart or rules is not world.fleet.rules[world.via]:
                _deploy(world, rules, self.restart)


def _in_use(limit, dice):
    return any(tool in dice.few(*TOOLS) for tool in LIMITS[limit])


def _deploy(world, rules, restart):
    """Whether the sidecar took the rules."""
    how = "restarts with" if restart else "reloads"
    world.say(f"Sidecar {world.via + 1} {how} version {rules.version}.")
    before = world.fleet.rules[world.via]
    try:
        (world.fleet.restart if restart else world.fleet.reload)(world.via, rules)
    except RulesRefused as refusal:
        if not (rules.careless or world.fleet.versions[-1].careless):
            raise Broken("a change by the manual deploys, and rolls back", refusal) from None
        world.say("It refuses that version, and keeps the one that it had.")
        return False
    world.deploys.append((world.clock.now, before, rules))
    return True
