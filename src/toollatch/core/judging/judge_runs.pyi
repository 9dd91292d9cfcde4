# Used from Cython only: see judge_runs.pxd.
