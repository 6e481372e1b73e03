// JSON Schemas and their descriptions, for the API reference.

import { badge, element, faint, table } from "./dom.js";

const BOUNDS = { minimum: "at least", exclusiveMinimum: "above", maximum: "at most" };

/** Descriptions are paragraphs with `code` in them. */
export function prose(text = "") {
  const inline = (paragraph) => paragraph.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  return text
    .split(/\n\s*\n/)
    .filter(Boolean)
    .map((paragraph) => element("p", {}, inline(paragraph)));
}

export function typeOf(schema) {
  const choices = schema.anyOf ?? schema.oneOf;
  if (schema.$ref) {
    const name = schema.$ref.split("/").at(-1);
    return element("a", { href: `#type-${name}` }, name);
  }
  if (choices) return joined(choices.map(typeOf), " or ");
  if (schema.enum || "const" in schema) return joined((schema.enum ?? [schema.const]).map(literal), ", ");
  if (schema.prefixItems) return ["[", joined(schema.prefixItems.map(typeOf), ", "), "]"];
  if (schema.items) return ["list of ", typeOf(schema.items)];
  if (schema.additionalProperties?.constructor === Object) return ["map to ", typeOf(schema.additionalProperties)];
  const bounds = Object.keys(BOUNDS)
    .filter((name) => name in schema)
    .map((name) => `${BOUNDS[name]} ${schema[name]}`);
  const name = schema.format === "binary" ? "file" : (schema.type ?? "any");
  return [name, bounds.length > 0 && faint(` (${bounds.join(", ")})`)];
}

/** An object's fields, with the required ones first, or else the schema's type. */
export function describe(schema) {
  if (!schema.properties) return element("p", {}, typeOf(schema));
  const isRequired = (name) => Boolean(schema.required?.includes(name));
  const all = Object.entries(schema.properties).map(([name, its]) => ({
    name,
    schema: its,
    required: isRequired(name),
  }));
  return fields(all.sort((one, other) => other.required - one.required));
}

/** Takes OpenAPI's parameter objects. */
export function fields(parameters) {
  const row = ({ name, schema, required, in: place }) => [
    [element("code", {}, name), place && faint(` ${place}`), required && [" ", badge("warn", "required")]],
    typeOf(schema),
    [prose(schema.description), schema.default != null && faint("Default: ", literal(schema.default))],
  ];
  return element("div.card", { tabIndex: 0 }, table(["Name", "Type", "Description"], parameters.map(row)));
}

const literal = (value) => element("code", {}, JSON.stringify(value));
const joined = (parts, separator) => parts.map((part, at) => [at > 0 && separator, part]);
