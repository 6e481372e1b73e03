"""`python -m ocrfleet_gateway.embedded HOST PORT`: how the gateway starts its own engine."""

import sys

from ocrfleet_gateway.embedded import server

server.serve(sys.argv[1], int(sys.argv[2]))
