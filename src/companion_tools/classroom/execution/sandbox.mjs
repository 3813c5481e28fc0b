// deno run sandbox.mjs RUNTIME_DIRECTORY [WHEEL...] < package.zip > events
// Starts the browser's Python, gives up its last permission, and runs sandbox_kernel.main.
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";

const SIGINT = 2;
const [runtimeDirectory, ...wheels] = Deno.args;
const jobPackage = new Uint8Array(await new Response(Deno.stdin.readable).arrayBuffer());

const { loadPyodide } = await import(pathToFileURL(join(runtimeDirectory, "pyodide.mjs")));
const ignore = () => {};
const pyodide = await loadPyodide({ indexURL: runtimeDirectory + sep, stdout: ignore });
pyodide.setStdin({ stdin: () => null });
const lock = JSON.parse(Deno.readTextFileSync(join(runtimeDirectory, "pyodide-lock.json")));
// Code completion is a quarter of the start-up time, and of no use here.
const packages = Object.keys(lock.packages).filter((name) => !["jedi", "parso"].includes(name));
await pyodide.loadPackage(packages, { messageCallback: ignore });
const extractDir = pyodide.runPython("import site; site.getsitepackages()[0]");
for (const wheel of wheels) pyodide.unpackArchive(Deno.readFileSync(wheel), "zip", { extractDir });
const kernel = pyodide.pyimport("companion_tools.classroom.execution.sandbox_kernel");

// Python polls element 0 for a signal, so a getter can interrupt it without a second thread.
let deadline = Infinity;
pyodide.setInterruptBuffer({
  get 0() {
    if (performance.now() < deadline) return 0;
    deadline = Infinity;
    return SIGINT;
  },
  set 0(_) {},
});

function setAlarm(seconds) {
  deadline = performance.now() + 1000 * (seconds ?? Infinity);
}

function writeLine(line) {
  let bytes = new TextEncoder().encode(`${line}\n`);
  while (bytes.length) bytes = bytes.subarray(Deno.stdout.writeSync(bytes));
}

// Pyodide's event loop also rethrows a cell's SystemExit or KeyboardInterrupt as a JavaScript error.
addEventListener("error", (event) => event.error?.type && event.preventDefault());
Deno.permissions.revokeSync({ name: "read" });
await kernel.main(pyodide.toPy(jobPackage), writeLine, setAlarm);
Deno.exit(0);
