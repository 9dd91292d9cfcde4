"""The system's calls that both ends make on a socket that does not block."""

cdef extern from "<sys/socket.h>" nogil:
    """
    #ifndef MSG_NOSIGNAL
    #define MSG_NOSIGNAL 0
    #endif
    """
    const int MSG_NOSIGNAL
    ssize_t recv(int fd, void* data, size_t size, int flags)
    ssize_t send(int fd, const void* data, size_t size, int flags)

cdef extern from "<poll.h>" nogil:
    const short POLLIN, POLLOUT

    struct pollfd:
        int fd
        short events
        short revents

    int poll(pollfd* watched, unsigned long count, int milliseconds)
