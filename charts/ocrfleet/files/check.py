"""`helm test`: the operator, the gateway, its key and its database all answer. It wakes no GPU."""

import os
import re
import urllib.request

first_key = re.search(r"^[^#:\n]+: *(\S+)", os.environ.get("KEYS", ""), re.MULTILINE)
headers = {"Authorization": f"Bearer {first_key[1]}"} if first_key else {}

for what, request in {
    "operator": urllib.request.Request(f"{os.environ['OPERATOR']}/readyz"),
    "gateway and key": urllib.request.Request(f"{os.environ['GATEWAY']}/v1/models", headers=headers),
    "database": urllib.request.Request(f"{os.environ['GATEWAY']}/v1/files", headers=headers),
}.items():
    print(what, end=": ", flush=True)
    with urllib.request.urlopen(request, timeout=30) as response:
        print(response.reason)
