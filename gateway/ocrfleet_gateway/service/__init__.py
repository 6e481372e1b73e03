"""What a long-running process needs, be it a gateway or a job worker: tenants, fetching, ports and signals."""
