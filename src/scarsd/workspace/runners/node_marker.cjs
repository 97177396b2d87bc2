// Has each test file's process print a line before its first result, which tells node_reporter.mjs whose they are.
const { basename } = require("node:path");

const ours = process.execArgv.findIndex((each) => each.startsWith("--require=") && each.endsWith(basename(__filename)));
if (ours >= 0 && process.env.NODE_TEST_CONTEXT && require("node:worker_threads").isMainThread) {
  process.execArgv.splice(ours, 1); // What a test forks must print nothing more.
  process.stdout.write(`# running ${basename(process.argv[1])}\n`);
}
