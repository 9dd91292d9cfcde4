from toollatch.core.fingerprint cimport ArgumentList
from toollatch.core.fold cimport Fold
from toollatch.core.policy cimport Gate


cdef object refusal(Fold fold, str tool, object reason, str message, tuple tools=*)
cdef object judge(Fold fold, Gate gate, const ArgumentList* arguments)
