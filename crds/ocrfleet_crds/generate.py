"""Writes the CRDs and their reference page. Run `python -m ocrfleet_crds.generate` in the repository's root."""

import json
from collections.abc import Iterator
from pathlib import Path

import yaml

from ocrfleet_crds import definitions, kube

_NOTICE = "Generated from the types in crds/ocrfleet_crds by `python -m ocrfleet_crds.generate`. Do not edit."
_BOUNDS = {"minimum": "at least", "maximum": "at most"}


def outputs() -> dict[Path, str]:
    """Each generated file's text, by its path in the repository."""
    crds = [definitions.ocr_model(), definitions.ocr_policy()]
    files = {Path("docs/resources.md"): "\n".join(_reference(crds)) + "\n"}
    for crd in crds:
        unshared = json.loads(json.dumps(crd))  # Or PyYAML would write anchors.
        text = f"# {_NOTICE}\n{yaml.safe_dump(unshared, sort_keys=False, width=120)}"
        for folder in ("crds", "charts/ocrfleet/crds"):
            files[Path(folder, f"{crd['spec']['names']['plural']}.yaml")] = text
    return files


def _reference(crds: list[kube.Object]) -> Iterator[str]:
    yield f"<!-- {_NOTICE} -->\n\n# Resource reference\n"
    yield f"Both kinds are namespaced, in `{kube.OCR_MODEL.api_version}`. `kubectl explain` prints the same text."
    yield "A duration is written as `500ms`, `90s`, `5m` or `1h30m`."
    for crd in crds:
        root = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
        yield f"\n## {crd['spec']['names']['kind']}\n\n{root['description']}"
        for name, section in root["properties"].items():
            fields = list(_fields(section))
            yield f"\n### `{name}`\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|"
            yield from (_row(path, field, required) for path, field, required in fields)
            holders = [(name, section), *((path, field.get("items", field)) for path, field, _ in fields)]
            rules = [
                f"- `{path}`: {rule['message']}."
                for path, holder in holders
                if "properties" in holder
                for rule in holder.get("x-kubernetes-validations", ())
            ]
            if rules:
                yield from ("\nThe API server refuses these combinations, with these words:\n", *rules)


def _fields(parent: definitions.JsonSchema, prefix: str = "") -> Iterator[tuple[str, definitions.JsonSchema, bool]]:
    for name, field in parent.get("properties", {}).items():
        yield prefix + name, field, name in parent.get("required", ())
        yield from _fields(field.get("items", field), f"{prefix}{name}{'[]' if 'items' in field else ''}.")


def _row(path: str, field: definitions.JsonSchema, required: bool) -> str:
    default = "required" if required else "" if field.get("default", {}) == {} else f"`{field['default']}`"
    return f"| `{path}` | {_type(field)} | {default} | {field['description']} |"


def _type(field: definitions.JsonSchema) -> str:
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "items" in field:
        return f"list of {_type(field['items'])}"
    if "additionalProperties" in field:
        return f"map of {_type(field['additionalProperties'])}"
    if "type" not in field:
        return "quantity"
    limits = [
        f"{'above' if field.get('exclusiveMinimum') and bound == 'minimum' else words} {field[bound]}"
        for bound, words in _BOUNDS.items()
        if bound in field
    ]
    return ", ".join([field["type"], *limits])


if __name__ == "__main__":
    for output, content in outputs().items():
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(content, encoding="utf-8")
