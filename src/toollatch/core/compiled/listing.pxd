cimport cython
from libc.stdint cimport uint64_t

from toollatch.core.compiled.policy cimport Policy


cdef class Listing:
    cdef readonly tuple hidden
    cdef readonly tuple unfinished
    cdef readonly str revision
    cdef readonly bint unlisted_allowed
    cdef tuple given_available, given_withheld
    cdef frozenset lookup


@cython.final
cdef class LiveListing(Listing):
    cdef Policy policy
    cdef bytes visible  # a bitset of the policy's tools

    # Made when first wanted, and kept only while `shared`, which bounds their memory.
    cdef bint shared
    cdef tuple names
    cdef bytes encoded  # as an interface sends it


cdef LiveListing shared_listing(Policy policy, bytes visible, tuple unfinished)
cdef LiveListing live_listing(Policy policy, bytes visible, tuple unfinished)


cdef inline const uint64_t* words_of(LiveListing listing) noexcept:
    return <const uint64_t*><const char*>listing.visible
