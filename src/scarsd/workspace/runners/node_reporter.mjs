// A reporter for `node --test` that writes the lines that javascript.py reads.
// Node's own JUnit reporter names no test's file, and loses the failure of a hook or of a test with subtests.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect } from "node:util";

export default async function* report(events) {
  const names = [];
  // A result names the file that called `test()`, which may be a helper. node_marker.cjs's line names the one run.
  let running;
  for await (const { type, data } of events) {
    const file = data?.file?.startsWith("file:") ? fileURLToPath(data.file) : data?.file && resolve(data.file);
    if (type === "test:start") {
      names.splice(data.nesting, Infinity, data.name);
    } else if (type === "test:stdout" && data.message.includes("# running ")) {
      running = file;
    } else if (type === "test:stderr") {
      yield `${JSON.stringify({ file, printed: data.message })}\n`;
    } else if (type === "test:pass" || type === "test:fail") {
      const error = data.details?.error;
      // A file that defines no test, or dies, is reported as one. Its passing shows only that it exited with 0.
      const isFile = data.nesting === 0 && resolve(data.name) === file;
      const group = isFile || data.details?.type === "suite";
      if (group && error?.failureType === "subtestsFailed") continue;
      const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
      const result = {
        file: isFile ? file : (running ?? file),
        names: isFile ? [] : [...names.slice(0, data.nesting), data.name],
        group,
        status: isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed",
        message: error && (error.cause?.stack ?? inspect(error.cause ?? error.message)),
      };
      yield `${JSON.stringify(result)}\n`;
    }
  }
  yield `${JSON.stringify({ end: true })}\n`;
}
