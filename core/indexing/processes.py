"""Which processes are working on a library, so that a dead one's work is taken over."""

import socket

from sqlalchemy import Connection, text

from storage.catalog import is_shared, now

HEARTBEAT_SECONDS = 5
# Several missed heartbeats, because a busy machine delays them.
LEASE_SECONDS = 30

_FRESH = text("SELECT id, host, pid FROM worker WHERE abs(:now - heartbeat) < :lease")


def is_running(pid: int) -> bool:
    import psutil  # Listing an idle library does without it.

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def live_workers(connection: Connection) -> set[str]:
    """Those with a fresh heartbeat, less any on this machine that are known to be dead."""
    # Between machines a host's name proves nothing: containers share names, but not process ids.
    here = None if is_shared(connection) else socket.gethostname()
    fresh = connection.execute(_FRESH, {"now": now(connection), "lease": LEASE_SECONDS})
    return {worker.id for worker in fresh if worker.host != here or is_running(worker.pid)}
