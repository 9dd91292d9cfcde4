from libc.stdint cimport uint32_t

from toollatch.core.fingerprint cimport Key


cdef struct Bucket:
    # The runs of one tool that share a key. Numbers of runs and nodes are stored plus one, so
    # that a zeroed bucket is empty.
    Key key
    uint32_t pending
    uint32_t latest  # the run added last
    uint32_t first, last, length  # a queue of ended runs, oldest first
    uint32_t last_end  # places in the timeline: of runs that have not failed,
    uint32_t last_success_start, last_success_end  # and of those that succeeded

cdef struct Node:
    uint32_t run
    uint32_t next


cdef class Table:
    cdef Bucket* buckets
    cdef uint32_t count, capacity
    cdef Node* nodes
    cdef uint32_t node_count, node_capacity, free_node

    cdef Bucket* find(self, Key key) noexcept
    cdef Bucket* insert(self, Key key) except NULL
    cdef void remove(self, Bucket* bucket) noexcept
    cdef int grow(self) except -1

    cdef int enqueue(self, Bucket* bucket, uint32_t run) except -1
    cdef uint32_t unlink(self, Bucket* bucket, uint32_t previous, uint32_t node) noexcept

    cdef size_t table_bytes(self) noexcept
    cdef void fetch_table(self) noexcept


cdef inline Node* node_at(Table table, uint32_t node) noexcept:
    return &table.nodes[node - 1]
