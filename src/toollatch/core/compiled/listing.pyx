"""The answer to a Query."""

cimport cython
from cpython.ref cimport Py_INCREF
from cpython.tuple cimport PyTuple_New, PyTuple_SET_ITEM
from libc.stdint cimport uint32_t

from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.native.bits cimport count_bits, has_bit, lowest_bit

cdef size_t SHARED_BYTES = 16 << 20  # in all of a policy's shared listings


cdef class Listing:
    """Which tools the model may see now. `name in listing` asks about one."""

    def __init__(
        self, available, hidden=(), unfinished=(), revision="", unlisted_allowed=False, withheld=()
    ):
        self.given_available = tuple(available)
        self.hidden = tuple(hidden)
        self.unfinished = tuple(unfinished)
        self.revision = revision
        self.unlisted_allowed = unlisted_allowed
        self.given_withheld = tuple(withheld)

    @property
    def available(self):
        """The names of the visible tools, in the manifest's order."""
        return self.given_available

    @property
    def withheld(self):
        """Where unlisted tools are allowed, the toolset's names that are not available."""
        return self.given_withheld

    def __contains__(self, tool):
        if self.lookup is None:
            self.lookup = frozenset(self.withheld if self.unlisted_allowed else self.available)
        return (tool in self.lookup) != self.unlisted_allowed

    def __eq__(self, other):
        return isinstance(other, Listing) and fields(self) == fields(other)

    def __repr__(self):
        shown = [f"{name}={value!r}" for name, value in fields(self).items() if value]
        return f"Listing({', '.join(shown)})"


cdef dict fields(listing):
    names = "available", "hidden", "unfinished", "revision", "unlisted_allowed", "withheld"
    return {name: getattr(listing, name) for name in names}


@cython.final
cdef class LiveListing(Listing):
    """The core's own form, a bitset."""

    @property
    def available(self):
        cdef tuple names = self.names
        if names is None:
            names = names_in(self.policy, words_of(self))
            if self.shared:
                self.names = names
        return names

    @property
    def withheld(self):
        if not self.unlisted_allowed:
            return ()
        return tuple([name for name in self.policy.by_name if name not in self])

    def __contains__(self, name):
        cdef CompiledTool tool = <CompiledTool>self.policy.by_name.get(name)
        return self.unlisted_allowed if tool is None else has_bit(words_of(self), tool.index)


cdef LiveListing shared_listing(Policy policy, bytes visible, tuple unfinished):
    """Conversations in the same state get the same listing, so its names are listed once."""
    key = (visible, unfinished) if unfinished else visible
    cdef LiveListing listing = <LiveListing>policy.listings.get(key)
    if listing is None:
        if len(policy.listings) * policy.listing_bytes >= SHARED_BYTES:
            retired, policy.listings = policy.listings, {}
            for listing in retired.values():
                listing.shared, listing.names, listing.encoded = False, None, None
        listing = policy.listings[key] = live_listing(policy, visible, unfinished)
        listing.shared = True
    return listing


cdef LiveListing live_listing(Policy policy, bytes visible, tuple unfinished):
    cdef LiveListing listing = LiveListing.__new__(LiveListing)
    listing.policy = policy
    listing.visible = visible
    listing.hidden = ()
    listing.unfinished = unfinished
    listing.revision = policy.revision
    listing.unlisted_allowed = policy.open
    return listing


cdef tuple names_in(Policy policy, const uint64_t* words):
    cdef Py_ssize_t count = 0
    cdef uint32_t word
    cdef uint64_t left
    for word in range(policy.words):
        count += count_bits(words[word])
    cdef tuple names = PyTuple_New(count)
    count = 0
    for word in range(policy.words):
        left = words[word]
        while left:
            name = (<CompiledTool>policy.tools[word * 64 + lowest_bit(left)]).name
            Py_INCREF(name)
            PyTuple_SET_ITEM(names, count, name)
            count += 1
            left &= left - 1
    return names
