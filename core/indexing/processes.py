"""Which processes are working on a library, so that a dead one's work is taken over."""

import socket

from storage.plain_sql import PlainSql, is_shared, now

HEARTBEAT_SECONDS = 5
# Several missed heartbeats, because a busy machine delays them.
LEASE_SECONDS = 30


def is_running(pid: int) -> bool:
    import psutil  # Listing an idle library does without it.

    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def live_workers(connection: PlainSql) -> set[str]:
    """Those with a fresh heartbeat, less any on this machine that are known to be dead."""
    # Between machines a host's name proves nothing: containers share names, but not process ids.
    here = None if is_shared(connection) else socket.gethostname()
    moment = now(connection)
    return {
        worker.id
        for worker in connection.exec_driver_sql("SELECT * FROM worker")
        if abs(moment - worker.heartbeat) < LEASE_SECONDS
        and (worker.host != here or is_running(worker.pid))
    }
