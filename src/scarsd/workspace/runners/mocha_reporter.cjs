// Has Mocha go on past failures and write the lines that javascript.py reads, beside this file.
// It is given to `--require`, since Mocha starts no reporter once a file has failed to load.
const { realpathSync, writeFileSync } = require("fs");
const { createRequire } = require("module");
const { setImmediate: nextTurn } = require("timers");
const { inspect } = require("util");

const Mocha = createRequire(realpathSync(process.argv[1]))("mocha");
const { loadFilesAsync, run } = Mocha.prototype;
const lines = [];
const broken = (file, error) => ({ file, names: [], group: true, status: "failed", message: inspect(error) });

// The command, the settings and each `describe` all ask to stop early through this.
Mocha.Suite.prototype.bail = function (...value) {
  return value.length ? this : false;
};

Mocha.prototype.loadFilesAsync = async function (...options) {
  Mocha.prototype.loadFilesAsync = loadFilesAsync; // The tests may start a Mocha of their own.
  const { files, suite } = this;
  for (const file of files) {
    const before = { suites: [...suite.suites], tests: [...suite.tests] };
    // When a module imports a CommonJS file that throws, Node also raises the error as an unhandled rejection.
    const rejected = (error) => lines.push(broken(file, error));
    process.on("unhandledRejection", rejected);
    this.files = [file];
    try {
      await loadFilesAsync.apply(this, options);
    } catch (error) {
      console.error(`${file} did not load:`, error);
      lines.push(broken(file, error));
      Object.assign(suite, before);
      this.ui(this.options.ui); // Or the next file's tests would land inside the `describe` that threw.
      await new Promise((resolve) => nextTurn(resolve));
    }
    process.off("unhandledRejection", rejected);
  }
  this.files = files;
};

Mocha.prototype.run = function (done) {
  Mocha.prototype.run = run;
  const unloaded = lines.length;
  const runner = run.call(this, (failures) => done(failures + unloaded));
  const record = (status) => (test, error) => {
    if (test.type === "test" && test.file) {
      lines.push({ file: test.file, names: test.titlePath(), status, message: error && explain(error) });
    } else {
      // A hook, or an error outside any test. One at the root concerns every file.
      const files = test.parent?.root === false && test.file ? [test.file] : this.files;
      lines.push(...files.map((file) => broken(file, error)));
    }
  };
  runner.on("pass", record("passed")).on("pending", record("skipped")).on("fail", record("failed"));
  // A timer can still throw after the end. Mocha then dies in a way that skips the exit handlers.
  runner.on("end", () => {
    process.on("exit", write).on("uncaughtExceptionMonitor", (error) => {
      record("failed")({}, error);
      write();
    });
  });
  return runner;
};

function explain(error) {
  return error.stack?.includes(error.message) ? error.stack : inspect(error);
}

function write() {
  const text = [...lines, { end: true }].map((line) => `${JSON.stringify(line)}\n`).join("");
  writeFileSync(__filename.replace(/\.cjs$/, ""), text);
}
