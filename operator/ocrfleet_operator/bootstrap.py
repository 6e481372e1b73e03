"""Create the Secrets that an installation needs, once. The chart runs this before every install and upgrade.

A Secret that exists is never read or changed, so running it again rotates nothing.
"""

import argparse
import asyncio
import http
import secrets
import sys

from ocrfleet_crds import kube

SECRET = kube.Kind("v1", "Secret", "secrets")
DEFAULT_TENANT = "default"


async def create_missing(namespace: str, contents: dict[str, str]) -> None:
    """`contents` holds each Secret's value by `name/key`."""
    async with kube.connect(namespace) as api:
        for place, value in contents.items():
            name, _, key = place.partition("/")
            # Argo CD would take a Secret with the release's `instance` label for its own, and prune it.
            metadata = {"name": name, "labels": {"app.kubernetes.io/name": "ocrfleet"}}
            try:
                await api.create(SECRET, {"metadata": metadata, "stringData": {key: value}})
            except kube.ApiError as error:
                if error.status != http.HTTPStatus.CONFLICT:
                    raise
                print(f"Kept the Secret {name}.")
            else:
                print(f"Created the Secret {name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--namespace", required=True)
    parser.add_argument("--api-keys", metavar="NAME/KEY", help="a keys file with one new key")
    parser.add_argument("--random", metavar="NAME/KEY", action="append", default=[], help="a new token or password")
    arguments = parser.parse_args()

    contents = {place: secrets.token_hex() for place in arguments.random}
    if arguments.api_keys:
        contents[arguments.api_keys] = f"{DEFAULT_TENANT}:{secrets.token_hex()}\n"
    try:
        asyncio.run(create_missing(arguments.namespace, contents))
    except kube.ApiError as error:
        sys.exit(f"The Secrets could not be created. {error}")


if __name__ == "__main__":
    main()
