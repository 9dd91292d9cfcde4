"""Short ways to use a `Store` directly, with no journal in front of it."""

from toollatch.store.base import Change, Cursor


def change(conversation, facts=b"", position=None, *, erase=False, time=1, revision=None):
    return Change("shop", conversation, position, revision, erase, facts, time)


def read(store, conversation, position=None, toolset="shop"):
    """One conversation's page, however many rounds it takes."""
    while True:
        _, [page] = store.read({}, [Cursor(toolset, conversation, position)])
        if page is not None:
            return page


def append(store, conversation, *facts, time=1):
    """Commits each of the facts by itself, and gives the last position."""
    position = read(store, conversation).position
    for part in facts:
        [position] = store.commit([change(conversation, part, position, time=time)], False)
    return position
