"""Every rule, in Cython. It only computes: its caller brings the time and stores the facts."""
