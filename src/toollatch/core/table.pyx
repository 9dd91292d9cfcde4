"""A hash table of buckets, each with lists of runs. Keys are hashes already, and never zero."""

from cpython.mem cimport PyMem_RawFree
from libc.string cimport memset

from toollatch.core.buffer cimport make_room, prefetch, zeroed


cdef class Table:
    """Open addressing with linear probing. `insert` and `remove` move other buckets."""

    def __dealloc__(self):
        PyMem_RawFree(self.buckets)
        PyMem_RawFree(self.nodes)

    cdef Bucket* find(self, Key key) noexcept:
        if self.count == 0:
            return NULL
        cdef Bucket* bucket = probe(self.buckets, self.capacity, key)
        return bucket if in_use(bucket) else NULL

    cdef Bucket* insert(self, Key key) except NULL:
        """The bucket with that key, made if need be."""
        if self.count >= self.capacity - self.capacity // 4:
            self.grow()
        cdef Bucket* bucket = probe(self.buckets, self.capacity, key)
        if not in_use(bucket):
            bucket.key = key
            self.count += 1
        return bucket

    cdef void remove(self, Bucket* bucket) noexcept:
        """Its lists must be empty. Later buckets close the gap, so no marker is left behind."""
        cdef uint32_t mask = self.capacity - 1
        cdef uint32_t gap = bucket - self.buckets
        cdef uint32_t slot = (gap + 1) & mask
        while in_use(&self.buckets[slot]):
            if (slot - self.buckets[slot].key.low) & mask >= (slot - gap) & mask:
                self.buckets[gap] = self.buckets[slot]
                gap = slot
            slot = (slot + 1) & mask
        memset(&self.buckets[gap], 0, sizeof(Bucket))
        self.count -= 1

    cdef int grow(self) except -1:
        cdef uint32_t capacity = max(8, self.capacity * 2)
        if capacity <= self.capacity:
            raise MemoryError
        cdef Bucket* buckets = <Bucket*>zeroed(capacity, sizeof(Bucket))
        cdef uint32_t slot
        for slot in range(self.capacity):
            if in_use(&self.buckets[slot]):
                probe(buckets, capacity, self.buckets[slot].key)[0] = self.buckets[slot]
        PyMem_RawFree(self.buckets)
        self.buckets = buckets
        self.capacity = capacity
        return 0

    cdef int enqueue(self, Queue* queue, uint32_t run) except -1:
        cdef uint32_t node = 0
        self.push(&node, run, 0)
        if queue.last:
            node_at(self, queue.last).next = node
        else:
            queue.first = node
        queue.last = node
        queue.length += 1
        return 0

    cdef uint32_t unlink(self, Queue* queue, uint32_t previous, uint32_t node) noexcept:
        """Takes a node out of its queue, and gives the next."""
        cdef uint32_t* link = &node_at(self, previous).next if previous else &queue.first
        self.pop(link)
        if node == queue.last:
            queue.last = previous
        queue.length -= 1
        return link[0]

    cdef int push(self, uint32_t* stack, uint32_t run, uint32_t view) except -1:
        cdef uint32_t node = self.free_node
        if node:
            self.free_node = node_at(self, node).next
        else:
            make_room(<void**>&self.nodes, &self.node_capacity, self.node_count + 1, sizeof(Node))
            self.node_count += 1
            node = self.node_count
        node_at(self, node)[0] = Node(run, stack[0], view)
        stack[0] = node
        return 0

    cdef Node pop(self, uint32_t* stack) noexcept:
        cdef uint32_t node = stack[0]
        cdef Node popped = node_at(self, node)[0]
        stack[0] = popped.next
        node_at(self, node).next = self.free_node
        self.free_node = node
        return popped

    cdef size_t table_bytes(self) noexcept:
        return self.capacity * sizeof(Bucket) + self.node_capacity * sizeof(Node)

    cdef void fetch_table(self) noexcept:
        if self.capacity <= 32:  # of a larger one, most would go unread
            prefetch(self.buckets, self.capacity * sizeof(Bucket))
            prefetch(self.nodes, min(self.node_capacity, <uint32_t>32) * sizeof(Node))


cdef inline bint in_use(const Bucket* bucket) noexcept:
    return bucket.key.high != 0


cdef inline Bucket* probe(Bucket* buckets, uint32_t capacity, Key key) noexcept:
    """The bucket with that key, or the free slot where it belongs."""
    cdef uint32_t slot = key.low & (capacity - 1)
    while in_use(&buckets[slot]):
        if buckets[slot].key.low == key.low and buckets[slot].key.high == key.high:
            break
        slot = (slot + 1) & (capacity - 1)
    return &buckets[slot]
