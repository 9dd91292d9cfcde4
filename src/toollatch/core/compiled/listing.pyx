"""The answer to a Query."""

cdef size_t SHARED_BYTES = 16 << 20  # in all of a policy's shared listings


cdef class Listing:
    """Which tools the model may see now. `name in listing` asks about one."""

    def __init__(
        self, available, hidden=(), unfinished=(), revision="", unlisted_allowed=False, withheld=(),
        user_event="",
    ):
        self.given_available = tuple(available)
        self.hidden = tuple(hidden)
        self.unfinished = tuple(unfinished)
        self.revision = revision
        self.unlisted_allowed = unlisted_allowed
        self.given_withheld = tuple(withheld)
        self.user_event = user_event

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
    return {name: getattr(listing, name) for name in (*names, "user_event")}


@cython.final
cdef class LiveListing(Listing):
    """The core's own form, a bitset."""

    @property
    def available(self):
        cdef tuple names = self.names
        if names is None:
            every = self.catalog.names
            names = tuple([every[i] for i in range(len(every)) if has_bit(words_of(self), i)])
            if self.shared:
                self.names = names
        return names

    @property
    def withheld(self):
        if not self.unlisted_allowed:
            return ()
        return tuple([name for name in self.catalog.names if name not in self])

    def __contains__(self, name):
        place = self.catalog.places.get(name)
        return self.unlisted_allowed if place is None else has_bit(words_of(self), place)


@cython.final
cdef class Catalog:
    """A policy's tools by name, and the listings that have been made of them."""

    def __cinit__(self, tuple names, str revision, bint open, str user_event):
        self.user_event = user_event
        self.names, self.revision, self.open, self.listings = names, revision, open, {}
        self.places = {name: place for place, name in enumerate(names)}
        self.words = (len(names) + 63) // 64
        self.listing_bytes = 300 + sum([len(name.encode()) + 11 for name in names])

    cdef LiveListing shared_listing(self, bytes visible, tuple unfinished):
        """Conversations in the same state get the same listing, so its names are listed once."""
        key = (visible, unfinished) if unfinished else visible
        cdef LiveListing listing = <LiveListing>self.listings.get(key)
        if listing is None:
            if len(self.listings) * self.listing_bytes >= SHARED_BYTES:
                retired, self.listings = self.listings, {}
                for listing in retired.values():
                    listing.shared, listing.names, listing.encoded = False, None, None
            listing = self.listings[key] = self.new_listing(visible, unfinished)
            listing.shared = True
        return listing

    cdef LiveListing new_listing(self, bytes visible, tuple unfinished):
        cdef LiveListing listing = LiveListing.__new__(LiveListing)
        listing.catalog, listing.visible, listing.unfinished = self, visible, unfinished
        listing.hidden, listing.revision, listing.unlisted_allowed = (), self.revision, self.open
        listing.user_event = self.user_event
        return listing
