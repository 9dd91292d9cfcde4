"""A hash table of buckets, each with lists of runs. Keys are hashes already, with `low` never 0."""

cdef struct Queue:
    # Ended runs, oldest first. Nodes are numbered from 1, so that a zeroed queue is empty.
    uint32_t first, last, length
    uint32_t latest  # the number of the run that ended last, plus one; it may have left the queue

cdef struct Effects:
    uint32_t last_success_start, last_success_end  # places in the timeline
    uint32_t earlier_success_end  # the last but one
    uint32_t unknown  # a stack of the unknown runs, the last to end on top
    uint32_t parked  # a stack of the runs of other tools that those may have undone

cdef union BucketContents:  # the view's purpose says which
    Queue queue
    Effects effects

cdef struct Bucket:
    # The runs of one tool that share a key.
    Digest key
    uint32_t pending
    BucketContents has

cdef struct ListNode:
    uint32_t run
    uint32_t next
    uint32_t home  # of a parked run: its view's number, times four, plus which of its keys

cdef class BucketTable:
    """Owns its buckets and nodes. A pointer to a bucket lasts until `insert` or `remove`."""

    cdef Slots buckets
    cdef ListNode* nodes
    cdef uint32_t node_count, node_capacity, free_node

    def __dealloc__(self):
        PyMem_RawFree(self.buckets.entries)
        PyMem_RawFree(self.nodes)

    cdef Bucket* find(self, Digest key) noexcept:
        cdef uint64_t place = key.low
        cdef Bucket* bucket
        while self.buckets.count:
            bucket = <Bucket*>slot_at(&self.buckets, sizeof(Bucket), place)
            if bucket.key.low == key.low and bucket.key.high == key.high:
                return bucket
            if not bucket.key.low:
                break
            place += 1
        return NULL

    cdef Bucket* insert(self, Digest key) except NULL:
        """The bucket with that key, made if need be."""
        cdef Bucket* bucket = self.find(key)
        if bucket == NULL:
            bucket = <Bucket*>add_slot(&self.buckets, sizeof(Bucket), key.low)
            bucket.key = key
        return bucket

    cdef void remove(self, Bucket* bucket) noexcept:
        """Its lists must be empty."""
        remove_slot(&self.buckets, sizeof(Bucket), bucket)

    cdef int enqueue(self, Queue* queue, uint32_t run) except -1:
        cdef uint32_t node = 0
        self.push(&node, run, 0)
        if queue.last:
            node_at(self, queue.last).next = node
        else:
            queue.first = node
        queue.last = node
        queue.length += 1

    cdef uint32_t unlink(self, Queue* queue, uint32_t previous, uint32_t node) noexcept:
        """Takes a node out of its queue, and gives the next."""
        cdef uint32_t* link = &node_at(self, previous).next if previous else &queue.first
        self.pop(link)
        if node == queue.last:
            queue.last = previous
        queue.length -= 1
        return link[0]

    cdef int push(self, uint32_t* stack, uint32_t run, uint32_t home) except -1:
        cdef uint32_t node = self.free_node
        if node:
            self.free_node = node_at(self, node).next
        else:
            node = self.node_count + 1
            make_room(<void**>&self.nodes, &self.node_capacity, node, sizeof(ListNode))
            self.node_count = node
        node_at(self, node)[0] = ListNode(run, stack[0], home)
        stack[0] = node

    cdef ListNode pop(self, uint32_t* stack) noexcept:
        cdef uint32_t node = stack[0]
        cdef ListNode popped = node_at(self, node)[0]
        stack[0] = popped.next
        node_at(self, node).next = self.free_node
        self.free_node = node
        return popped


cdef inline ListNode* node_at(BucketTable table, uint32_t node) noexcept:
    check_index(0 < node <= table.node_count)
    return &table.nodes[node - 1]


cdef inline bint has_effect(const Effects* effects) noexcept:
    """Whether a run has ended, and has not failed."""
    return effects.last_success_end or effects.unknown
