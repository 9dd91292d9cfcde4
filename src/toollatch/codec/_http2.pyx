"""libnghttp2, and its memory, as one extension."""

from cpython.mem cimport PyMem_Calloc, PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from posix.dlfcn cimport RTLD_NOW, dlerror, dlopen, dlsym

include "nghttp2.pyx"
include "allocator.pyx"
