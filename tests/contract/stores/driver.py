"""Short ways to use a `Store` directly, with no journal in front of it."""

from toollatch.store.base import Change, Cursor, Kind, Scan


def change(id, facts=b"", position=None, *, erase=False, time=1, revision=None, **more):
    return Change("shop", id, position, revision, erase, facts, time, **more)


def read(store, id, position=None, toolset="shop", kind=Kind.CONVERSATION):
    """One subject's page, however many rounds it takes."""
    while True:
        _, [page] = store.read({}, [Cursor(toolset, id, position, kind)])
        if page is not None:
            return page


def listed(store, order, limit=100, toolset="shop", **more):
    """The heads on every page of a scan."""
    heads, token = [], ""
    while True:
        page, token = store.scan(Scan(toolset, order, limit, token, **more))
        assert len(page) <= limit
        heads += page
        if not token:
            return heads


def append(store, conversation, *facts, time=1):
    """Commits each of the facts by itself, and gives the last position."""
    position = read(store, conversation).position
    for part in facts:
        [position] = store.commit([change(conversation, part, position, time=time)], False)
    return position
