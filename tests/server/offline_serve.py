"""Runs `cmdr serve` as if there were no network, and notes on stderr any attempt to use one."""

import sys

from app.cli.main import main


def refuse_network(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        print(f"Tried to reach {host}", file=sys.stderr)
        raise OSError("There is no network")


sys.addaudithook(refuse_network)
main()
