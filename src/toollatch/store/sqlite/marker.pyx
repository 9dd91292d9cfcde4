"""Writes the high-water mark of mark.py, and its ring, as each commit ends."""

cdef extern from *:
    """
    #include <fcntl.h>
    #include <sys/stat.h>
    #include <unistd.h>

    #ifdef F_FULLFSYNC  /* on macOS, a plain fsync stops at the drive's cache */
    #define sync_data(fd) (fcntl(fd, F_FULLFSYNC) && fsync(fd))
    #else
    #define sync_data fdatasync
    #endif

    /* Once a file's times have been asked for, Linux stamps its next write exactly, and the next
       sync has to write the inode too. */
    static unsigned long long inode_at(const char* path) {
        struct stat found;
    #ifdef STATX_INO
        struct statx just_inode;
        if (!statx(AT_FDCWD, path, 0, STATX_INO, &just_inode)) return just_inode.stx_ino;
    #endif
        return stat(path, &found) ? 0 : found.st_ino;
    }
    """
    int sync_data(int fd) nogil
    unsigned long long inode_at(const char* path) nogil

cdef enum:
    RING_START = 4096
    RING_SLOTS = 1 << 19
    SIGNED_BYTES = 44  # of SQLite's header: up to the end of the schema's version

RING = RING_SLOTS


class Displaced(OSError):
    """One of the files is no longer the one that was opened."""

    def __str__(self):
        return f"{self.args[0]} was moved or removed while in use; it is made anew, so try again"


def hash_in_ring(bytes data, int64_t number):
    """Of the key that took this number, from a mark's bytes. None if they do not have it."""
    cdef int64_t offset = RING_START + number % RING_SLOTS * 8
    cdef uint64_t found
    if offset + 8 > len(data):
        return None
    memcpy(&found, <const char*>data + offset, 8)
    return found >> 16 if found == slot(found >> 16, number) else None


@cython.final
cdef class Marker:
    """Ends each commit, in one stretch without the GIL. It borrows the three descriptors."""

    cdef list paths
    cdef const char* names[3]
    cdef int descriptors[3]
    cdef uint64_t inodes[3]
    cdef char signature[SIGNED_BYTES]
    cdef readonly object mark
    cdef readonly bint must_reopen

    def __init__(self, paths, descriptors, mark):
        """Both lists go: the state file, its write-ahead log, its mark."""
        self.paths = [os.fsencode(path) for path in paths]
        self.mark = mark
        for number in range(3):
            self.names[number] = <bytes>self.paths[number]
            self.descriptors[number] = descriptors[number]
            self.inodes[number] = os.fstat(descriptors[number]).st_ino
        pread(self.descriptors[0], self.signature, SIGNED_BYTES, 0)

    @property
    def state_in_place(self):
        return self.find_displaced() != 0

    def is_current(self, Log log):
        """Whether a sync would change nothing, and find nothing amiss."""
        return self.mark.end == log.row().end and self.find_displaced() < 0

    def confirm(self, Log log, bint sync):
        """Notes whose writes the latest were. With `sync`, which every yes has, it syncs them,
        moves the mark, and raises unless the files are still in place."""
        cdef uint64_t* slots = <uint64_t*>log.hashes.data
        cdef int64_t count = log.hashes.length // 8, end = log.row().end, number
        cdef int failure = 0, displaced = -1
        for number in range(count):
            slots[number] = slot(slots[number], end - count + number)
        log.hashes.length = 0
        mark = self.mark._replace(end=end, time=log.row().time)
        cdef bytes header = mark.header() if sync else b""
        cdef const char* header_bytes = header
        cdef ssize_t header_size = len(header)
        with nogil:
            failure = self.write_ring(slots, end - count, end)
            if sync and not failure:
                if sync_data(self.descriptors[1]):
                    failure = errno
                    self.must_reopen = True  # only writing the pages anew puts them on the disk
                else:
                    failure = self.write(header_bytes, header_size, 0)
                displaced = self.find_displaced()
        if displaced >= 0:
            self.must_reopen = True
            raise Displaced(os.fsdecode(self.paths[displaced]))
        if failure:
            raise OSError(failure, os.strerror(failure))
        if sync:
            self.mark = mark

    cdef int write_ring(self, const uint64_t* slots, int64_t first, int64_t end) noexcept nogil:
        cdef int64_t count
        cdef int failure = 0
        while first < end and not failure:
            count = min(end - first, RING_SLOTS - first % RING_SLOTS)
            failure = self.write(slots, count * 8, RING_START + first % RING_SLOTS * 8)
            slots += count
            first += count
        return failure

    cdef int write(self, const void* data, ssize_t size, int64_t offset) noexcept nogil:
        cdef ssize_t written = pwrite(self.descriptors[2], data, size, offset)
        return errno if written < 0 else ENOSPC if written < size else 0

    cdef int find_displaced(self) noexcept nogil:
        """The first file that was moved, removed or overwritten, or -1."""
        cdef char start[SIGNED_BYTES]
        cdef int number
        # The page size and the modes, and then the schema's version, which no copy shares.
        if (
            pread(self.descriptors[0], start, SIGNED_BYTES, 0) != SIGNED_BYTES
            or memcmp(start, self.signature, 24)
            or memcmp(start + 40, self.signature + 40, 4)
        ):
            return 0
        for number in range(3):
            if inode_at(self.names[number]) != self.inodes[number]:
                return number
        # A write-ahead log that was emptied, and written to since, starts with a hole.
        if pread(self.descriptors[1], start, 1, 0) == 1 and start[0] == 0:
            return 0
        return -1


cdef inline uint64_t slot(uint64_t hashed, int64_t number) noexcept:
    """The low bits tell a slot from a damaged one, and from that of an earlier lap."""
    return hashed << 16 | (mix(hashed) + number // RING_SLOTS + 1) & 0xFFFF
