"""Which entry ends each subject.

The index is a sorted run of blocks that together cover every key, so a block that passes its
checksum also proves that a subject is absent. Writing a block for every change would cost more than
all the rest. So a new head waits in memory, beside its block, until the block's turn comes; after a
crash the heads that were waiting are read back from the log.
"""

cdef struct Times:
    int64_t newest
    int64_t oldest
    int64_t open_since

# How many numbers of the log a head waits. A longer wait writes fewer blocks, takes more memory,
# and makes the start after a crash slower.
WAIT = 256_000

cdef int BLOCK_PAGES = layout.BLOCK_PAGES
cdef Py_ssize_t BLOCK_BYTES = layout.capacity(BLOCK_PAGES) - 256  # less the usual header
cdef Py_ssize_t CROWDED = 2000  # so many pending heads do not wait
cdef int LATEST = base.Order.LATEST
cdef char CONVERSATION = base.Kind.CONVERSATION
cdef object decode_block = msgspec.msgpack.Decoder(layout.BlockRow).decode
cdef Times NO_TIMES = Times(-INT64_MAX, INT64_MAX, INT64_MAX)


@cython.final
cdef class Block:
    """The keys from `low` up to the next block's. It owns its pending heads; the rest is read."""

    cdef readonly bytes low
    cdef readonly int64_t id
    cdef object checksum
    cdef object summary_checksum
    cdef int64_t through
    cdef Times times  # they bound those of its conversations, stored or pending
    cdef int64_t since  # the number of the first entry that is pending; 0 for none
    cdef dict pending  # heads, by key

    def __init__(self, summary, summary_checksum):
        self.id = summary.id
        self.low = summary.low
        self.through = summary.through
        self.checksum = summary.checksum
        self.times = Times(summary.newest, summary.oldest, summary.open_since)
        self.summary_checksum = summary_checksum
        self.pending = {}

    def least_rank(self, int order):
        """No conversation in it has a lower `rank`. None if none has a rank."""
        cdef int64_t least = -self.times.newest if order == LATEST else self.times.open_since
        return None if least == INT64_MAX else least


@cython.final
cdef class Index:
    """Owns the blocks. It changes before a commit ends, so after a failed one it is made afresh."""

    cdef object database
    cdef readonly list blocks
    cdef readonly object checksum
    cdef dict waiting  # the blocks with pending heads, as keys, the longest waiting first
    cdef dict crowded  # likewise
    cdef int64_t waiting_since
    cdef int64_t stuck_since  # the same, of the blocks that cannot be read
    cdef int64_t last_id
    cdef public bint dropped_bounds  # since the summaries were last written afresh

    def __init__(self, database, checksum):
        self.database = database
        self.waiting = {}
        self.crowded = {}
        self.waiting_since = self.stuck_since = INT64_MAX
        self.checksum = 0
        blocks = []
        for (value,) in database.execute("SELECT data FROM summaries"):
            summary = layout.decode(layout.unseal(Table.summaries, value), type=BlockSummary)
            blocks.append(Block(summary, layout.checksum_of(value)))
            self.checksum ^= layout.checksum_of(value)
            self.last_id = max(self.last_id, summary.id)
        if self.checksum != checksum:
            raise Damaged("part of its index is missing or out of date")
        self.blocks = sorted(blocks, key=lambda block: block.low)

    def create(self):
        """Writes the first block of a new file."""
        self.last_id = 1
        self.blocks = [self.write(1, b"", END_KEY, b"", 1)]

    def find(self, bytes key):
        """The number of the subject's last entry, or 0 if it is not stored."""
        cdef Block block = self.blocks[self.locate(key)]
        cdef bytes heads = block.pending.get(key) or self.stored(block)
        cdef const Head* head = NULL
        while head := head_after(heads, head):
            if has_key(head, key, len(key)):
                return head.number
        return 0

    def is_readable(self, bytes key):
        """Whether the stored block that covers it is sound."""
        with layout.passing_over_damage():
            self.stored(self.blocks[self.locate(key)])
            return True
        return False

    def remove(self, keys, int64_t end):
        """Takes these subjects out of the stored blocks at once, so that no trace of them stays."""
        cdef Block block
        for key in keys:
            block = self.blocks[self.locate(key)]
            block.pending[key] = b""
        for key in keys:
            block = self.blocks[self.locate(key)]
            if key in block.pending:  # or it went with an earlier one
                self.rewrite(block, self.current(block), end)

    def is_due(self, int64_t end):
        return len(self.crowded) > 0 or end - self.waiting_since > WAIT

    def write_due(self, int64_t start, int64_t end):
        """Writes the share of the blocks that are due that falls to a commit of these numbers:
        few, so that it stays quick, but enough for a turn of all of them in half the wait."""
        for _ in range(1 + (end - start) // 256 + (end - start) * len(self.blocks) * 2 // WAIT):
            if not self.is_due(end):
                break
            self.write_next(end)

    def write_next(self, int64_t end):
        """Writes the block whose turn it is. Gives False if none has pending heads."""
        if not (self.crowded or self.waiting):
            return False
        cdef Block block = next(iter(self.crowded or self.waiting))
        heads = None
        with layout.passing_over_damage():
            heads = self.current(block)
        if heads is None:
            self.stuck_since = min(self.stuck_since, block.since)  # they stay in memory
            self.stop_waiting(block)
        else:
            self.rewrite(block, heads, end)
        return True

    def indexed(self, int64_t end):
        """The number before which the stored blocks account for every entry."""
        return min(end, self.waiting_since, self.stuck_since)

    def places(self, bytes low, bytes high):
        """Where in `blocks` the keys from `low` up to `high` are."""
        return range(self.locate(low), self.locate(high) + 1)

    def high(self, Py_ssize_t place):
        return (<Block>self.blocks[place + 1]).low if place + 1 < len(self.blocks) else END_KEY

    def heads(self, Block block):
        """Its subjects in order: key, last entry, time and `open_since` of each."""
        return unpack_heads(self.current(block))

    def ranked(self, Block block, bytes prefix, int order, int64_t least, int64_t most):
        """Rank, key and time of its subjects that have the prefix and a rank within the bounds;
        and the lowest rank above them, or None. The latest, or the longest open, ranks lowest."""
        cdef bytes heads = self.current(block)
        cdef const Head* head = NULL
        cdef int64_t rank, beyond = INT64_MAX
        cdef size_t size = len(prefix)
        cdef list found = []
        while head := head_after(heads, head):
            rank = -head.time if order == LATEST else head.open_since or INT64_MAX
            if rank < least or compare(key_of(head), min(head.key_length, size), prefix, size):
                continue
            if rank > most or rank == INT64_MAX:
                beyond = min(beyond, rank)
            else:
                found.append((rank, key_in(head), head.time))
        return found, None if beyond == INT64_MAX else beyond

    def older_than(self, Block block, int64_t before):
        """The keys of its conversations that were last written before that time."""
        if block.times.oldest >= before:
            return None  # which took no reading
        heads = self.heads(block)
        return [key for key, _, time, _ in heads if time < before and key[0] == CONVERSATION]

    cdef Py_ssize_t locate(self, bytes key) except -1:
        cdef Py_ssize_t low = 0, high = len(self.blocks), middle
        while high - low > 1:
            middle = (low + high) // 2
            bound = (<Block>self.blocks[middle]).low
            if compare(key, len(key), bound, len(bound)) < 0:
                high = middle
            else:
                low = middle
        return low

    cdef int put(self, bytes key, const Head* head) except -1:
        cdef Block block = self.blocks[self.locate(key)]
        if head.number < block.through:
            return 0
        cdef bytes packed = (<const char*>head)[:head_size(head)]
        block.pending[key] = packed
        block.times = widened(block.times, packed)
        if not block.since:
            block.since = head.number
            self.waiting[block] = None
            self.waiting_since = min(self.waiting_since, head.number)
        if len(block.pending) >= CROWDED:
            self.crowded[block] = None

    cdef bytes stored(self, Block block):
        return decode_block(layout.get(self.database, Table.blocks, block.id, block.checksum))[3]

    cdef bytes current(self, Block block):
        """Its stored heads, with the pending ones merged in."""
        cdef bytes stored = self.stored(block), key, head
        cdef Buffer merged = Buffer.__new__(Buffer)
        cdef const char* at = stored
        cdef const char* stop = at + len(stored)
        cdef int side
        for key in sorted(block.pending):
            while at < stop:
                side = compare(key_of(<const Head*>at), (<const Head*>at).key_length, key, len(key))
                if side > 0:
                    break
                if side < 0:
                    append(merged, at, head_size(<const Head*>at))
                at += head_size(<const Head*>at)
            head = block.pending[key]
            append(merged, <const char*>head, len(head))
        append(merged, at, stop - at)
        heads = merged.take()
        block.times = widened(NO_TIMES, heads)  # replaced heads drop out
        return heads

    cdef int rewrite(self, Block block, bytes heads, int64_t end) except -1:
        """Stores these as all of its heads: split if they are too many, and joined to those of
        the block before if they are few, or if its bound is the start of an id that is gone."""
        cdef Py_ssize_t first = self.locate(block.low), last = first
        cdef bytes low = block.low, high = self.high(last)
        cdef int64_t id = block.id
        is_small = len(heads) < BLOCK_BYTES // 4
        if first and (is_small or not key_in(<const Head*><const char*>heads).startswith(low)):
            with layout.passing_over_damage():
                heads = self.current(self.blocks[first - 1]) + heads
                first -= 1
                self.dropped_bounds = True
                low, id = (<Block>self.blocks[first]).low, 0  # an id never gains keys
        for block in self.blocks[first:last + 1]:
            self.checksum ^= block.summary_checksum
            self.stop_waiting(block)
            if block.id != id:
                self.database.execute("DELETE FROM blocks WHERE id = ?", (block.id,))
                self.database.execute("DELETE FROM summaries WHERE id = ?", (block.id,))
        written = []
        for piece, bound in split(heads):
            if not id:
                id = self.last_id = self.last_id + 1
            written.append(self.write(id, low, bound or high, piece, end))
            low, id = bound, 0
        self.blocks[first:last + 1] = written

    cdef int stop_waiting(self, Block block) except -1:
        self.waiting.pop(block, None)
        self.crowded.pop(block, None)
        self.waiting_since = (<Block>next(iter(self.waiting))).since if self.waiting else INT64_MAX

    cdef Block write(self, int64_t id, bytes low, bytes high, bytes heads, int64_t end):
        cdef Times times = widened(NO_TIMES, heads)
        body = layout.encode((low, high, end, heads))
        checksum = layout.put(self.database, Table.blocks, id, body, BLOCK_PAGES)
        summary = BlockSummary(id, low, end, checksum, times.newest, times.oldest, times.open_since)
        summary_checksum = layout.put(self.database, Table.summaries, id, layout.encode(summary), 0)
        self.checksum ^= summary_checksum
        return Block(summary, summary_checksum)


cdef Times widened(Times times, bytes heads) noexcept:
    cdef const Head* head = NULL
    while head := head_after(heads, head):
        if key_of(head)[0] == CONVERSATION:
            times.newest = max(times.newest, head.time)
            times.oldest = min(times.oldest, head.time)
            times.open_since = min(times.open_since, head.open_since or INT64_MAX)
    return times


cdef bytes key_in(const Head* head):
    return key_of(head)[:head.key_length]


cdef list split(bytes heads):
    """Even pieces that each fit a block, each with the shortest key that bounds it, or None."""
    cdef const char* data = heads
    cdef const Head* before
    cdef Py_ssize_t size = len(heads), start = 0, at = 0
    cdef Py_ssize_t share = size // (size // (BLOCK_BYTES * 7 // 8) + 1)
    cdef list pieces = []
    while size > BLOCK_BYTES and at < size:
        before = <const Head*>(data + at)
        at += head_size(before)
        if at < size and at >= share * (len(pieces) + 1):
            key = key_in(<const Head*>(data + at))
            shared = len(os.path.commonprefix([key_in(before), key]))
            pieces.append((heads[start:at], key[:shared + 1]))
            start = at
    pieces.append((heads[start:], None))
    return pieces


cpdef list unpack_heads(bytes heads):
    cdef const Head* head = NULL
    cdef list found = []
    while head := head_after(heads, head):
        found.append((key_in(head), head.number, head.time, head.open_since))
    return found


def hash_key(bytes key):
    return hash_bytes(key, len(key))
