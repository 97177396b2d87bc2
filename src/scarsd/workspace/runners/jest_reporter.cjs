// A reporter for Jest that writes the lines that javascript.py reads, beside this file.
const { writeFileSync } = require("node:fs");

function* results({ testFilePath: file, testResults, testExecError, failureMessage }) {
  if (testExecError) {
    yield { file, names: [], group: true, status: "failed", message: failureMessage ?? testExecError.message };
  }
  for (const { ancestorTitles, title, status, failing, failureMessages } of testResults) {
    // `test.failing` passes when its assertion does not, which proves nothing.
    const isPass = status === "passed" && !failing;
    yield {
      file,
      names: [...ancestorTitles, title],
      status: status === "failed" ? "failed" : isPass ? "passed" : "skipped",
      message: failureMessages.join("\n"),
    };
  }
}

module.exports = class Reporter {
  onRunComplete(_, { testResults, wasInterrupted }) {
    const lines = [...testResults.flatMap((each) => [...results(each)]), { end: !wasInterrupted }];
    writeFileSync(__filename.replace(/\.cjs$/, ""), lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
  }
};
