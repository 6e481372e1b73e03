"""The gateway in a cluster: it finds engines through the API server and tells the operator of its demand."""
