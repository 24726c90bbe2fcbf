package record

// F_OFD_SETLK and F_OFD_GETLK of <sys/fcntl.h>, which package unix has only for Linux.
const setLock, getLock = 90, 92
