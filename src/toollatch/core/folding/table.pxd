from libc.stdint cimport uint32_t

from toollatch.core.arguments.fingerprint cimport Key
from toollatch.core.native.bits cimport check_index
from toollatch.core.native.slots cimport Slots


cdef struct Queue:
    # Ended runs, oldest first. Nodes are numbered from 1, so that a zeroed queue is empty.
    uint32_t first, last, length
    uint32_t latest  # the number of the run that ended last, plus one; it may have left the queue

cdef struct Effects:
    uint32_t last_success_start, last_success_end  # places in the timeline
    uint32_t earlier_success_end  # the last but one
    uint32_t unknown  # a stack of the unknown runs, the last to end on top
    uint32_t parked  # a stack of the runs of other tools that those may have undone

cdef union Contents:  # the view's purpose says which
    Queue queue
    Effects effects

cdef struct Bucket:
    # The runs of one tool that share a key.
    Key key
    uint32_t pending
    Contents has

cdef struct Node:
    uint32_t run
    uint32_t next
    uint32_t home  # of a parked run: its view's number, times four, plus which of its keys


cdef class Table:
    cdef Slots buckets
    cdef Node* nodes
    cdef uint32_t node_count, node_capacity, free_node

    cdef Bucket* find(self, Key key) noexcept
    cdef Bucket* insert(self, Key key) except NULL
    cdef void remove(self, Bucket* bucket) noexcept

    cdef int enqueue(self, Queue* queue, uint32_t run) except -1
    cdef uint32_t unlink(self, Queue* queue, uint32_t previous, uint32_t node) noexcept
    cdef int push(self, uint32_t* stack, uint32_t run, uint32_t home) except -1
    cdef Node pop(self, uint32_t* stack) noexcept

    cdef size_t table_bytes(self) noexcept
    cdef void fetch_table(self) noexcept


cdef inline Node* node_at(Table table, uint32_t node) noexcept:
    check_index(0 < node <= table.node_count)
    return &table.nodes[node - 1]


cdef inline bint has_effect(const Effects* effects) noexcept:
    """Whether a run has ended, and has not failed."""
    return effects.last_success_end or effects.unknown
