// Starts AVA, and writes the lines that javascript.py reads, beside this file.
// AVA takes no reporters, and its TAP shortens a file's name by what it shares with the others in the run.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const folders = createRequire(join(process.cwd(), "package.json")).resolve.paths("ava");
const manifest = folders.map((folder) => join(folder, "ava/package.json")).find(existsSync);
if (!manifest) {
  console.error("ava: not found");
  process.exit(127);
}
const load = (path) => import(new URL(path, pathToFileURL(manifest)));

const BROKEN = /^(hook-failed|worker-failed|uncaught-exception|unhandled-rejection|process-exit|internal-error|missing-ava-import)$/;
const tests = new Map();
const broken = [];

function record({ type, testFile: file, title, err, skip, todo, knownFailing }) {
  const set = (status, message) => tests.set(`${file}\0${title}`, { file, names: [title], status, message });
  const details = (err?.formattedDetails ?? []).flatMap((each) => [each.label, each.formatted]);
  const message = [err?.formattedError, ...details, err?.stack ?? err?.message].filter(Boolean).join("\n");
  if (type === "selected-test") set(skip || todo ? "skipped" : "waiting", "The test did not finish.");
  // `test.failing` passes when its assertion does not, which proves nothing.
  else if (type === "test-passed") set(knownFailing ? "skipped" : "passed");
  else if (type === "test-failed") set("failed", message);
  else if (file && BROKEN.test(type)) broken.push({ file, names: [], group: true, status: "failed", message: message || type });
}

function write() {
  // A test that never ended is hidden by what broke its file, or else it hung.
  const isHidden = (test) => test.status === "waiting" && broken.some((each) => each.file === test.file);
  const lines = [...broken, ...[...tests.values()].filter((test) => !isHidden(test)), { end: true }];
  const report = fileURLToPath(import.meta.url).replace(/\.mjs$/, "");
  writeFileSync(report, lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

const { prototype } = (await load("lib/run-status.js")).default;
const { emitStateChange, suggestExitCode } = prototype;
prototype.emitStateChange = function (event) {
  record(event);
  return emitStateChange.call(this, event);
};
prototype.suggestExitCode = function (circumstances) {
  write();
  return suggestExitCode.call(this, circumstances);
};

const { bin } = JSON.parse(readFileSync(manifest, "utf8"));
await load(bin.ava ?? bin);
