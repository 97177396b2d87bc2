// A reporter for Vitest that writes the lines that javascript.py reads, beside this file.
// A project's settings can redirect Vitest's own JUnit reporter, which also reports a failed hook as a test.
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

const explain = (errors) => errors.map((each) => [each.stack ?? each.message, each.diff].join("\n")).join("\n");

function* results(file, task, names, isHidden) {
  const { state, errors = [] } = task.result ?? {};
  if (task.tasks) {
    if (errors.length) yield { file, names, group: true, status: "failed", message: explain(errors) };
    for (const child of task.tasks) yield* results(file, child, [...names, child.name], isHidden || errors.length);
  } else if (state === "pass" || state === "fail") {
    yield { file, names, status: state === "pass" ? "passed" : "failed", message: explain(errors) };
  } else if (!isHidden) {
    yield { file, names, status: "skipped" };
  }
}

export default class Reporter {
  // Vitest 3 and later.
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((each) => each.task), errors);
  }

  onFinished(files = [], errors = []) {
    const lines = files.flatMap((file) => [...results(file.filepath, file, [], false)]);
    for (const error of errors.filter((each) => each?.VITEST_TEST_PATH)) {
      lines.push({ file: error.VITEST_TEST_PATH, names: [], group: true, status: "failed", message: explain([error]) });
    }
    const report = fileURLToPath(import.meta.url).replace(/\.mjs$/, "");
    writeFileSync(report, [...lines, { end: true }].map((line) => `${JSON.stringify(line)}\n`).join(""));
  }
}
