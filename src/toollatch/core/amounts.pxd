cpdef object plus(object one, object other)
cdef object negated(object amount)
cdef object amount_of(object value)
cpdef str count_id(object limit, list values)
