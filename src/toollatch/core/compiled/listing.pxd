@cython.final
cdef class Catalog:
    cdef readonly dict places  # of each tool's bit, by its name; events and groups too
    cdef tuple names
    cdef uint32_t words  # in a bitset of its tools
    cdef str revision, user_event
    cdef bint open  # tools that it does not name may run
    cdef dict listings  # those that conversations share
    cdef size_t listing_bytes  # the most that one of those can hold
    cdef object attachment  # for an interface: what it has prepared from these names

    cdef LiveListing shared_listing(self, bytes visible, tuple unfinished)
    cdef LiveListing new_listing(self, bytes visible, tuple unfinished)


cdef class Listing:
    cdef readonly tuple hidden
    cdef readonly tuple unfinished
    cdef readonly str revision
    cdef readonly bint unlisted_allowed
    cdef readonly str user_event  # the event that is a message from the person, or empty
    cdef tuple given_available, given_withheld
    cdef frozenset lookup


@cython.final
cdef class LiveListing(Listing):
    cdef Catalog catalog
    cdef bytes visible  # a bitset of its tools

    # Made when first wanted, and kept only while `shared`, which bounds their memory.
    cdef bint shared
    cdef tuple names
    cdef bytes encoded  # as an interface sends it


cdef inline const uint64_t* words_of(LiveListing listing) noexcept:
    return <const uint64_t*><const char*>listing.visible
