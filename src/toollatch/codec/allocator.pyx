"""libnghttp2's memory. It takes and returns a dozen small blocks a call, so they are reused.

The GIL guards the spare blocks: the library is only ever called with it held.
"""

cdef extern from *:
    """
    #ifndef MOST_SPARE_BLOCKS
    #define MOST_SPARE_BLOCKS 1024
    #endif
    """
    const size_t MOST_SPARE_BLOCKS  # of each grade; a sanitizer must see every free, and sets 0

cdef struct MemoryBlock:  # comes before the memory that the library gets
    MemoryBlock* next
    size_t grade  # its size, in grains

cdef enum:
    GRAIN = 64
    GRADES = 16

cdef MemoryBlock* spare[GRADES]
cdef size_t[GRADES] spare_count

ALLOCATOR = mem(NULL, allocate, release, allocate_zeroed, reallocate)


cdef void* allocate(size_t size, void* unused) noexcept:
    cdef size_t grade = size // GRAIN + 1
    cdef MemoryBlock* block
    if grade < GRADES and spare[grade] != NULL:
        block = spare[grade]
        spare[grade] = block.next
        spare_count[grade] -= 1
    else:
        block = <MemoryBlock*>PyMem_Malloc(sizeof(MemoryBlock) + grade * GRAIN)
        if block == NULL:
            return NULL
        block.grade = grade
    return block + 1


cdef void release(void* memory, void* unused) noexcept:
    if memory == NULL:
        return
    cdef MemoryBlock* block = <MemoryBlock*>memory - 1
    if block.grade < GRADES and spare_count[block.grade] < MOST_SPARE_BLOCKS:
        block.next = spare[block.grade]
        spare[block.grade] = block
        spare_count[block.grade] += 1
    else:
        PyMem_Free(block)


cdef void* allocate_zeroed(size_t count, size_t size, void* unused) noexcept:
    cdef void* memory = allocate(count * size, NULL)
    return NULL if memory == NULL else memset(memory, 0, count * size)


cdef void* reallocate(void* memory, size_t size, void* unused) noexcept:
    cdef void* moved = allocate(size, NULL)
    if moved != NULL and memory != NULL:
        memcpy(moved, memory, min(size, (<MemoryBlock*>memory - 1).grade * GRAIN))
        release(memory, NULL)
    return moved
