"""Claiming a port before the slow part of start-up, so that one in use is refused at once."""

import socket

from thalweg_service.errors import UnavailableError


def reserve_port(host: str, port: int) -> socket.socket:
    """A bound socket. It refuses connections until a service is ready and listens on it."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise UnavailableError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another port.") from None
    return listener
