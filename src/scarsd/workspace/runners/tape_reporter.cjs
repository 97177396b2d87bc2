// Has Tape go on past an exception and write the lines that javascript.py reads, beside this file.
// Tape's own TAP names no file, and does not say where a subtest belongs.
const { appendFileSync, realpathSync } = require("fs");
const { createRequire } = require("module");
const { inspect } = require("util");

const fromTape = createRequire(realpathSync(process.argv[1]));
const [Test, Results, load] = ["../lib/test", "../lib/results", "./import-or-require"].map((name) => fromTape(name));
const { run } = Test.prototype;
const { push } = Results.prototype;
const write = (line) => appendFileSync(__filename.replace(/\.cjs$/, ""), `${JSON.stringify(line)}\n`);
let current; // The file that is being loaded, or whose test is running.
let isDone = false;

require.cache[fromTape.resolve("./import-or-require")].exports = async (file) => {
  current = file;
  try {
    await load(file);
  } catch (error) {
    console.error(`${file} did not load:`, error);
    write({ file, names: [], group: true, status: "failed", message: inspect(error) });
    process.exitCode = 1;
  }
};

Results.prototype.push = function (test) {
  Results.prototype.push = push; // The tests may make a harness of their own.
  this.on("_push", (each) => watch(each, current, [each.name]));
  this.on("done", () => (isDone = true));
  // Before Tape's own handler, which exits.
  process.prependListener("exit", () => isDone && write({ end: true }));
  return push.call(this, test);
};

function watch(test, file, names) {
  const skips = []; // For each assertion, whether it was skipped.
  test.run = () => {
    current = file;
    try {
      run.call(test);
    } catch (error) {
      test.fail(inspect(error));
      if (!test.calledEnd) test.end();
    }
  };
  test.on("test", (child) => watch(child, file, [...names, child.name]));
  test.on("result", (result) => {
    if (typeof result === "string") return; // A comment.
    skips.push(result.skip || result.todo);
    if (result.ok || result.todo) return;
    const values = "actual" in result ? `: ${inspect(result.actual)}, expected ${inspect(result.expected)}` : "";
    write({ file, names, status: "failed", message: `${result.name}${values}\n${result.at ?? ""}` });
  });
  test.once("end", () => {
    const isSkipped = test._skip || test._todo || !test._cb || (skips.length > 0 && skips.every(Boolean));
    write({ file, names, status: isSkipped ? "skipped" : "passed" }); // A failure, before or after, outweighs this.
  });
}
