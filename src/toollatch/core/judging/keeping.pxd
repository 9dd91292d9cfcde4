from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.judging.kept_reader cimport KeptReader
from toollatch.values.bindings cimport Bindings


cdef tuple writes_at_start(tuple tools, Bindings bindings)
cdef str keep(KeptReader reader, CompiledTool owner, object rule, Bindings bindings, bint typed)
