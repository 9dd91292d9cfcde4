from toollatch.core.fingerprint cimport ArgumentList
from toollatch.core.fold cimport Fold
from toollatch.core.policy cimport CompiledTool


cdef object refusal(Fold fold, str tool, object reason, str message, tuple tools=*)
cdef object judge(Fold fold, CompiledTool gate, const ArgumentList* arguments)
