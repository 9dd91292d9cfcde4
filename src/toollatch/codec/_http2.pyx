"""libnghttp2, and its memory, as one extension."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from libc.string cimport memcpy, memset
from posix.dlfcn cimport RTLD_NOW, dlerror, dlopen, dlsym

include "nghttp2.pyx"
include "allocator.pyx"
