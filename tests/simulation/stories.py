"""A story is a list of steps. A seed makes one up as it is played, and it can be played again."""

from dataclasses import dataclass, field, replace

from tests.simulation import invariants, recovery
from tests.simulation.calls import TOOLS
from tests.simulation.dice import Dice
from tests.simulation.rules import EDITS, MANIFEST, Rules
from tests.simulation.shrinking import shrink
from tests.simulation.sidecars import Platform
from tests.simulation.steps.agents import repeat_everything
from tests.simulation.steps.authors import Edit
from tests.simulation.steps.receivers import poll
from tests.simulation.steps.step import STEPS, Step
from tests.simulation.world import Broken, Clock, World
from toollatch import LatchError

ALWAYS = ("turn", "answer", "decide", "review", "resume", "write")  # little happens without these
# Kinds of action that vary a step, and are no step of their own.
HABITS = (
    "respell",
    "repeat",
    "parallel",
    "slow",
    "resend",
    "new_chat",
    "restart",
    "approval_field",
    "keyless",
    "retry",
    "fail",
    "forget",
)
DRAFT_EDITS = ("schemas", "read_only", "barred_in_context", "max_runs", "definitions")
KINDS = (*STEPS, *HABITS, *TOOLS, *EDITS)


@dataclass(frozen=True)
class Story:
    draft: tuple[Edit, ...]  # made to the rules before the first sidecar starts
    steps: tuple[Step, ...]


@dataclass
class Failure:
    story: Story
    lines: list[str]
    broken: Broken

    def __str__(self):
        lines = [f"{number:3}. {line}" for number, line in enumerate(self.lines, 1)]
        return "\n".join([*lines, f"Broken: {self.broken}"])


@dataclass
class Simulation:
    platform: Platform
    without: set[str] = field(default_factory=set)  # kinds of action that are switched off
    manifest: str = MANIFEST

    def run(self, seed):
        """Plays the seed's story, and gives its `Failure` or None."""
        dice = Dice(seed, self.without | self.platform.impossible)
        draft = tuple(Edit(name) for name in DRAFT_EDITS if dice.sometimes(name, 0.5))

        def steps_in(world):
            return (replace(step, via=dice.randrange(2)) for step in self._improvise(world, dice))

        try:
            return self._play(draft, steps_in)
        except Exception as error:
            error.add_note(f"In the story of seed {seed}, on {self.platform}.")
            raise

    def shrink(self, failure):
        """The shortest story that it finds which breaks the same invariant."""

        def fails_alike(story):
            nonlocal failure
            again = self._play(story.draft, lambda _: story.steps)
            alike = again and again.broken.invariant == failure.broken.invariant
            failure = again if alike else failure
            return alike

        shrink(failure.story, fails_alike)
        return failure

    def report(self, seed, failure):
        """The shrunk story, and the command that plays it again."""
        options = [f"--seed {seed}", f"--store {self.platform.store}"]
        options += ["--processes"] * self.platform.processes
        options += [f"--without {kind}" for kind in sorted(self.without)]
        return (
            f"Seed {seed} fails on {self.platform}:\n{self.shrink(failure)}\n"
            f"To play it again: python -m tests.simulation {' '.join(options)}"
        )

    def _improvise(self, world, dice):
        kinds = [
            step
            for kind, step in STEPS.items()
            if dice.has(kind) or (kind in ALWAYS and kind not in self.without)
        ]
        weights = [kind.weight * dice.choice([1, 1, 3]) for kind in kinds]
        for _ in range(dice.choice([30, 60, 120])):
            [kind] = dice.choices(kinds, weights)
            if step := kind.draw(world, dice):
                yield step
        if "repeat" not in self.without:
            yield from repeat_everything(world, dice)

    def _play(self, draft, steps_in):
        rules, lines = self._first_rules(draft)
        clock, played = Clock(), []
        with self.platform.fleet(clock) as fleet:
            world = World(fleet, clock, lines)
            try:
                fleet.launch(rules)
                poll(world)  # which begins the queue
                for step in steps_in(world):
                    played.append(step)
                    _take(step, world)
                can_wait = "wait" not in self.platform.impossible
                for step in recovery.calm_down(world, can_wait):
                    _take(step, world)
                recovery.serve_customers(world, can_wait)
                return None
            except Broken as error:
                broken = error
            except LatchError as error:
                broken = Broken("every request is answered", repr(error))
        return Failure(Story(draft, tuple(played)), world.lines, broken)

    def _first_rules(self, draft):
        rules, lines = Rules(self.manifest), []
        for edit in draft:
            edited, words = rules.edited(edit.name, edit.limit)
            if words:
                rules = edited
                lines.append(f"Before anything runs, version {rules.version} of the rules {words}.")
        rules.careless = False  # there were no counts to lose
        return rules, lines


def _take(step, world):
    world.via = step.via % len(world.fleet)
    world.clock.now += 1
    step.play(world)
    invariants.check(world)
