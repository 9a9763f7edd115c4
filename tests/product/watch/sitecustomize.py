"""With this folder on PYTHONPATH, every Python process is held to loopback.

Each attempt to go further is stopped, and noted in the file that CONNECTIONS_LOG names.
"""

import os
import sys

# Where each event holds the host's name or address.
_PLACES = {
    "socket.connect": 1,
    "socket.sendmsg": 1,
    "socket.sendto": 1,
    "socket.getaddrinfo": 0,
    "socket.gethostbyaddr": 0,
    "socket.gethostbyname": 0,
}
_LOG = os.environ["CONNECTIONS_LOG"]


def _watch(event, arguments):
    if event not in _PLACES:
        return
    host = arguments[_PLACES[event]]
    if _PLACES[event]:
        host = host[0] if isinstance(host, tuple) else None  # Else a file, or already connected.
    if host not in (None, "localhost", "127.0.0.1", "::1"):
        with open(_LOG, "a") as log:  # noqa: PTH123
            print(event, host, file=log)
        raise OSError("the network is closed to this check")


sys.addaudithook(_watch)
