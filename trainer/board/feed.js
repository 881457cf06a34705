// Fetches from the board's server, and stays connected to its feed whatever happens.

/** The server says something every five seconds, so a connection that is quiet this long is dead. */
const PATIENCE = 20_000;

/** Gives `take` each piece of a file or of the feed as it comes. */
async function read(path, take) {
  const connection = new AbortController();
  let deadline;
  const wait = () => {
    clearTimeout(deadline);
    deadline = setTimeout(() => connection.abort(), PATIENCE);
  };
  try {
    wait();
    const response = await fetch(path, { signal: connection.signal });
    if (!response.ok) throw new Error(`${path} answers with status ${response.status}`);
    const edition = response.headers.get("offblock-edition");
    if (edition !== document.documentElement.dataset.edition) {
      // Without the header, this is a proxy's or a captive portal's page.
      if (edition !== null) location.reload();
      throw new Error("the server has other models now, or another page");
    }
    for (const reader = response.body.getReader(); ; wait()) {
      const { done, value } = await reader.read();
      if (done) return;
      take(value);
    }
  } finally {
    clearTimeout(deadline);
    connection.abort();
  }
}

/** Waits from one to three seconds, so that a hall of displays does not call all at once. */
function pause(error) {
  console.warn(error ?? "the feed has ended");
  return new Promise((resume) => setTimeout(resume, 1000 + 2000 * Math.random()));
}

/** A file's bytes, however many tries that takes. */
export async function file(path) {
  for (;;) {
    const pieces = [];
    try {
      await read(path, (piece) => pieces.push(piece));
      return new Uint8Array(await new Blob(pieces).arrayBuffer());
    } catch (error) {
      await pause(error);
    }
  }
}

/** Gives `hear` the feed's bytes for ever. Each connection starts with a snapshot. */
export async function listen(hear) {
  for (;;) await read("feed", hear).then(pause, pause);
}
