// node node.mjs RUNTIME HOST_DIRECTORY SCRIPT [ARGUMENT...]
// Calls SCRIPT's main(*arguments) on the browser's Python, and exits with the status it returns.
// Every package of RUNTIME is loaded, and HOST_DIRECTORY is at /host.
import { readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";

const [runtime, hostDirectory, script, ...scriptArguments] = process.argv.slice(2);
const { loadPyodide } = await import(pathToFileURL(join(runtime, "pyodide.mjs")));
const lock = JSON.parse(readFileSync(join(runtime, "pyodide-lock.json"), "utf8"));
const pyodide = await loadPyodide({ indexURL: runtime + sep, packages: Object.keys(lock.packages) });
pyodide.mountNodeFS("/host", hostDirectory);
const globals = pyodide.toPy({ __name__: "script" });
try {
  pyodide.runPython(readFileSync(script, "utf8"), { globals, filename: script });
  process.exit((await globals.get("main")(...scriptArguments)) ?? 0);
} catch (error) {
  // The kernel takes over sys.stderr, which leaves the error's own message empty.
  const traceback = "import sys, traceback; ''.join(traceback.format_exception(sys.last_exc))";
  console.error(error.message.trim() || pyodide.runPython(traceback));
  process.exit(1);
}
