from toollatch.core.attempt cimport Attempt
from toollatch.core.policy cimport CompiledTool


cdef object judge_run_limit(Attempt attempt, CompiledTool tool)
cdef object judge_parameters(Attempt attempt, CompiledTool tool)
cdef object judge_blockers(Attempt attempt, CompiledTool tool)
cdef object judge_prerequisites(Attempt attempt, CompiledTool tool)
