from toollatch.core.compiled.policy cimport CompiledTool
from toollatch.core.judging.attempt cimport Attempt


cdef object judge_run_limit(Attempt attempt, CompiledTool tool)
cdef object judge_parameters(Attempt attempt, CompiledTool tool)
cdef object judge_blockers(Attempt attempt, CompiledTool tool)
cdef object judge_prerequisites(Attempt attempt, CompiledTool tool)
