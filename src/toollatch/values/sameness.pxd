
cdef enum Equality:
    DIFFERENT
    SAME
    # The rest are in doubt, and so an error.
    UNREADABLE  # text meets something that it cannot be read as
    PADDED  # "007" meets 7
    ROUNDED  # text has more digits than the double that it meets
    UNLIKE  # an argument with no type meets a value of another kind

cdef enum:
    LEFT = 1
    RIGHT = 2

cdef struct Comparing:
    int untyped  # the sides that are arguments with no declared type
    bint relied_on_untyped  # the answer might differ if they had one
    long long allowance  # nanoseconds that it may still take


cdef object loosened(object value, Node node=*, int staying=*, int depth=*)
cdef dict loose_arguments(dict arguments, Schema schema, str call_schema)
cpdef object kept_key(object key)
cpdef object loose_key(object key)
cdef list counted_as(list values)
