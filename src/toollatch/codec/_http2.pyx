"""Loads libnghttp2 at run time, so that installing toollatch does not need its headers."""

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer
from posix.dlfcn cimport RTLD_NOW, dlerror, dlopen, dlsym

import sys


LIBRARY = "libnghttp2.14.dylib" if sys.platform == "darwin" else "libnghttp2.so.14"
MAY_BE_ABSENT = {"option_set_glitch_rate_limit", "option_set_stream_reset_rate_limit"}

cdef bint bound = False


def library_missing():
    """Loads the library, if need be. Gives None, or why HTTP/2 cannot be spoken natively here."""
    try:
        if not bound:
            _bind_all(_open(__file__ if _is_bundled() else LIBRARY))
    except OSError as error:
        return (
            f"cannot load libnghttp2 ({error}); "
            "install libnghttp2-14 (Debian, Ubuntu), libnghttp2 (Fedora) or nghttp2-libs (Alpine)"
        )
    return None


cdef bint _is_bundled() except -1:
    """In a wheel, this extension is linked to a copy of the library that comes with it."""
    return dlsym(_open(__file__), b"nghttp2_version") != NULL


cdef void* _open(str name) except NULL:
    cdef void* library = dlopen(name.encode(), RTLD_NOW)
    if library == NULL:
        raise OSError(dlerror().decode(errors="replace"))
    return library


cdef int _bind_all(void* library) except -1:
    """Cython lists each pointer that _http2.pxd declares, in a capsule with its address."""
    global bound
    cdef void** pointer
    for name, capsule in sys.modules[__name__].__pyx_capi__.items():
        pointer = <void**>PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule))
        pointer[0] = dlsym(library, f"nghttp2_{name}".encode())
        if pointer[0] == NULL and name not in MAY_BE_ABSENT:
            raise OSError(f"it is too old to have nghttp2_{name}")
    bound = True
