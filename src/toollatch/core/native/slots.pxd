"""Open addressing with linear probing, for entries of any size that start with their hash."""


cdef struct Slots:
    char* entries  # its holder frees them; a hash of 0 marks a free one
    size_t count, capacity


cdef inline uint64_t* slot_at(const Slots* slots, size_t size, uint64_t place) noexcept:
    """A search starts at the place that is its hash, and goes on until a slot is free."""
    return <uint64_t*>(slots.entries + (place & (slots.capacity - 1)) * size)


cdef inline uint64_t* free_slot(const Slots* slots, size_t size, uint64_t place) noexcept:
    while slot_at(slots, size, place)[0]:
        place += 1
    return slot_at(slots, size, place)


cdef inline int reserve_slots(Slots* slots, size_t size, size_t count) except -1:
    """Makes room for that many entries in all. They may move."""
    cdef Slots old = slots[0]
    cdef uint64_t* entry
    cdef size_t place, capacity = old.capacity
    while count > capacity - capacity // 4:
        capacity = 2 * capacity if capacity else 8
    if capacity > old.capacity:
        slots.entries = <char*>zeroed(capacity, size)
        slots.capacity = capacity
        for place in range(old.capacity):
            entry = slot_at(&old, size, place)
            if entry[0]:
                memcpy(free_slot(slots, size, entry[0]), entry, size)
        PyMem_RawFree(old.entries)


cdef inline void* add_slot(Slots* slots, size_t size, uint64_t hash) except NULL:
    """A zeroed entry with that hash. Others may move."""
    reserve_slots(slots, size, slots.count + 1)
    cdef uint64_t* entry = free_slot(slots, size, hash)
    entry[0] = hash
    slots.count += 1
    return entry


cdef inline void remove_slot(Slots* slots, size_t size, void* entry) noexcept:
    """Later entries close the gap, so no marker is left behind."""
    cdef size_t mask = slots.capacity - 1, gap = (<char*>entry - slots.entries) // size
    cdef size_t place = gap + 1
    while slot_at(slots, size, place)[0]:
        if (place - slot_at(slots, size, place)[0]) & mask >= place - gap:
            memcpy(slot_at(slots, size, gap), slot_at(slots, size, place), size)
            gap = place
        place += 1
    memset(slot_at(slots, size, gap), 0, size)
    slots.count -= 1
