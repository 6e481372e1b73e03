// The API reference, drawn from the gateway's own OpenAPI document.

import { get } from "./api.js";
import { badge, byId, element, faint, fill, table } from "./dom.js";
import { describe, fields, prose, typeOf } from "./schemas.js";

const TONES = { get: "good", post: "busy", delete: "bad" };

const method = (operation) => badge(TONES[operation.method] ?? "plain", operation.method.toUpperCase());
const heading = (text) => element("h4", {}, text);

function draw({ info, paths, components }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([name, operation]) => ({ ...operation, path, method: name })),
  );
  const groups = Object.entries(Object.groupBy(operations, ({ tags }) => tags?.[0] ?? "Other"));
  const entry = (each) => element("a", { href: `#${each.operationId}` }, method(each), each.path);
  fill(
    byId("contents"),
    groups.map(([tag, members]) => [element("h2", {}, tag), members.map(entry)]),
    element("h2", {}, element("a", { href: "#types" }, "Types")),
  );
  return [
    element("h1", {}, `${info.title} API `, faint(info.version)),
    prose(info.summary),
    prose("Send your key as `Authorization: Bearer KEY`. A server on loopback may need none."),
    groups.map(([tag, members]) => [element("h2", {}, tag), members.map(route)]),
    element("h2", { id: "types" }, "Types"),
    Object.entries(components.schemas).map(([name, schema]) =>
      element("section", { id: `type-${name}` }, element("h3", {}, name), prose(schema.description), describe(schema)),
    ),
  ];
}

function route(operation) {
  const { operationId, path, description, parameters, requestBody, responses } = operation;
  const bodies = Object.entries(requestBody?.content ?? {});
  return element(
    "section",
    { id: operationId },
    element("h3", {}, method(operation), element("code", {}, path), faint(operation.summary)),
    prose(description),
    parameters && [heading("Parameters"), fields(parameters)],
    bodies.map(([type, { schema }], at) =>
      element("details", { open: at === 0 }, element("summary", {}, `Body as ${type}`), describe(schema)),
    ),
    Object.values(bodies[0]?.[1].examples ?? {}).map((each) => example(path, each)),
    heading("Answers"),
    element("div.card", { tabIndex: 0 }, table(["Status", "Body", "Meaning"], Object.entries(responses).map(answer))),
  );
}

function example(path, { summary, value }) {
  const command = [
    `curl ${new URL(`.${path}`, location.href)}`,
    `-H "Authorization: Bearer $OCRFLEET_API_KEY"`,
    `--json '${JSON.stringify(value, null, 2).replaceAll("\n", "\n  ")}'`,
  ];
  const shown = element("pre", { tabIndex: 0 }, command.join(" \\\n  "));
  return element("details", {}, element("summary", {}, `Example: ${summary}`), shown);
}

function answer([status, { description, content = {} }]) {
  const body = ([type, { schema }]) => element("div", {}, schema?.$ref ? typeOf(schema) : faint(type));
  return [element("code", {}, status), Object.entries(content).map(body), prose(description)];
}

const main = document.querySelector("main");
try {
  fill(main, draw(await get("openapi.json")));
  byId(location.hash.slice(1))?.scrollIntoView();
} catch (error) {
  fill(main, element("p.notice.bad", { role: "alert" }, error.message));
}
