"""Which processes are working on a library, so that a dead one's work is taken over."""

import socket
import time

import psutil
from sqlmodel import Session, select

from storage.models import Worker

HEARTBEAT_SECONDS = 5
# Several missed heartbeats, because a busy machine delays them.
LEASE_SECONDS = 30


def is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except psutil.AccessDenied:
        return True


def live_workers(session: Session) -> set[str]:
    """Those with a fresh heartbeat, less any on this machine that are known to be dead."""
    return {
        worker.id
        for worker in session.exec(select(Worker))
        if abs(time.time() - worker.heartbeat) < LEASE_SECONDS
        and (worker.host != socket.gethostname() or is_running(worker.pid))
    }
