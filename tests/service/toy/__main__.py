"""python -m tests.service.toy serve|api|worker PORT"""

import sys

from thalweg_service.node import run_node
from thalweg_service.ports import reserve_port
from thalweg_service.settings import Settings
from thalweg_service.supervisor import supervise

role, port = sys.argv[1], int(sys.argv[2])
if role == "serve":
    supervise({__package__: port}, "127.0.0.1", Settings())
else:
    listener = reserve_port("127.0.0.1", port) if role == "api" else None
    run_node(__package__, Settings(), listener=listener, work=role == "worker")
