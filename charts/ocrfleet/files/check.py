"""`helm test`: the operator, the gateway, its key and its database all answer. It wakes no GPU."""

import os
import urllib.request

lines = [line for line in os.environ.get("KEYS", "").splitlines() if ":" in line and "#" not in line.partition(":")[0]]
headers = {"Authorization": f"Bearer {lines[0].partition(':')[2].strip()}"} if lines else {}

for what, request in {
    "operator": urllib.request.Request(f"{os.environ['OPERATOR']}/readyz"),
    "gateway and key": urllib.request.Request(f"{os.environ['GATEWAY']}/v1/models", headers=headers),
    "database": urllib.request.Request(f"{os.environ['GATEWAY']}/v1/files", headers=headers),
}.items():
    print(what, end=": ", flush=True)
    with urllib.request.urlopen(request, timeout=30) as response:
        print(response.reason)
