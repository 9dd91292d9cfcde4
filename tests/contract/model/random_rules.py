"""Random valid rules, from a `random.Random` that may be Hypothesis's.

There are few tools, argument names and durations, so that the rules keep meeting.
"""

from msgspec.structs import replace

from toollatch.rules import Reference, Rerun, Rules, Tool

TOOLS = ["a", "b", "c", "d"]
SAME = [
    *[()] * 5,
    *[(("p", "p"),)] * 3,
    (("q", "q"),),
    (("p", "q"),),
    (("p", "p"), ("q", "q")),
    (("p", "q"), ("q", "p")),
]
# Whole hours: the ticks often add up to exactly a duration, and no real clock gets that far.
HOUR = 3600.0
DURATIONS = [HOUR, 2 * HOUR, 5 * HOUR]


def sometimes(random, one_in):
    return random.randrange(one_in) == one_in - 1  # so that Hypothesis shrinks toward "no"


def some(random, one_in, make):
    """Nothing, or one or two things."""
    if not sometimes(random, one_in):
        return ()
    return tuple(dict.fromkeys(make() for _ in range(random.choice([1, 1, 2]))))


def random_tool(random, name, earlier, everyone):
    others = [other for other in everyone if other != name]

    def reference(tools):
        return Reference(random.choice(tools), random.choice(SAME))

    def prerequisite():
        """One alternative is an earlier tool, so that there is no cycle."""
        alternatives = [reference(earlier), *some(random, 4, lambda: reference(everyone))]
        return tuple(dict.fromkeys(alternatives))

    def duration():
        return random.choice(DURATIONS) if sometimes(random, 3) else None

    lasting = {
        "undone_by": some(random, 2, lambda: reference(others)),
        "valid_for": duration(),
    }
    if sometimes(random, 12):
        return Tool(name, event=True, **lasting)

    rerun = random.choice([*Rerun, Rerun.DIFFERENT_PARAMETERS])
    limited = rerun != Rerun.DISABLED and sometimes(random, 3)
    limits = {"rerun": rerun, "max_runs": random.randint(1, 4) if limited else None}
    if rerun == Rerun.DIFFERENT_PARAMETERS:
        key = random.choice(["compare_parameters", "ignore_parameters"])
        limits[key] = random.choice([(), (), (), ("p",), ("q",), ("p", "q")])
    if rerun != Rerun.ALLOWED or limited:
        limits["rerun_after"] = some(random, 2, lambda: reference(others))
        limits["rerun_window"] = duration()
    required = sometimes(random, 3)
    return Tool(
        name,
        prerequisites=some(random, 2, prerequisite) if earlier else (),
        blocked_by=some(random, 3, lambda: reference(everyone)),
        needs_approval=sometimes(random, 4),
        required_before_finish=required,
        required_after=some(random, 2, lambda: random.choice(others)) if required else (),
        long_running=sometimes(random, 6),
        **limits,
        **lasting,
    )


def only_cmnd_rules(tool):
    """Such tools take the core's shortest paths, which the other keys would keep it off."""
    prerequisites = dict.fromkeys((Reference(first.tool),) for first, *_ in tool.prerequisites)
    return Tool(tool.name, tuple(prerequisites), tool.rerun)


def random_rules(random):
    names = random.sample(TOOLS, random.choice([4] * 6 + [3, 2]))
    tools = [random_tool(random, name, names[:i], names) for i, name in enumerate(names)]
    plain_one_in = random.choice([8, 8, 8, 2, 1])
    tools = [only_cmnd_rules(tool) if sometimes(random, plain_one_in) else tool for tool in tools]
    tools = random.sample(tools, len(tools))
    if sometimes(random, 25):  # so that the tools lie in two words of a bitset
        tools[1:1] = [Tool(f"idle{i}") for i in range(62)]
    return Rules(
        tuple(tools),
        unlisted_allowed=sometimes(random, 4),
        shadow=sometimes(random, 8),
        lease=random.choice([*DURATIONS, 100 * HOUR]),
    )


def focused_rules(random):
    """Tool b acts on the runs of a, and c and d show whether they grant and block.

    Among random rules one reason often masks another. Here none does.
    """

    def reference(tool):
        return Reference(tool, random.choice(SAME))

    a = random_tool(random, "a", [], ["a", "b"])
    a = replace(a, blocked_by=(), needs_approval=False)
    if sometimes(random, 3):
        a = replace(a, event=False, rerun=Rerun.ALLOWED, max_runs=random.randint(2, 4))
        a = replace(a, compare_parameters=(), ignore_parameters=())
    elif sometimes(random, 2):
        a = Tool("a", undone_by=(reference("b"),), valid_for=a.valid_for)
    tools = (
        a,
        Tool("b"),
        Tool("c", prerequisites=((reference("a"),),)),
        Tool("d", blocked_by=(reference("a"),)),
    )
    return Rules(tools, shadow=sometimes(random, 3), lease=random.choice([2 * HOUR, 100 * HOUR]))


def simpler_rules(rules):
    """The same rules with one key fewer, in every way."""
    for i, tool in enumerate(rules.tools):
        bare = Tool(tool.name, covers=tool.covers)
        for key in tool.__struct_fields__:
            if getattr(tool, key) != getattr(bare, key) and not tool.name.startswith("idle"):
                tools = list(rules.tools)
                tools[i] = replace(tool, **{key: getattr(bare, key)})
                yield replace(rules, tools=tuple(tools))
