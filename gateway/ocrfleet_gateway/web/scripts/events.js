// Reads server-sent events from a response. EventSource cannot, as it sends neither a body nor a key.

/** Yields `[name, data]`, and ends when the connection does, cleanly or not. */
export async function* events(response) {
  let name;
  for await (const line of lines(response)) {
    if (line.startsWith("event: ")) name = line.slice("event: ".length);
    else if (line.startsWith("data: ")) yield [name, JSON.parse(line.slice("data: ".length))];
  }
}

async function* lines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (;;) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const pieces = value.split("\n");
    pieces[0] = unfinished + pieces[0];
    unfinished = pieces.pop();
    yield* pieces;
  }
}
