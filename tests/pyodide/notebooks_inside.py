"""Runs inside Pyodide: executes notebooks on JupyterLite's own kernel, with no front end."""

import json
import sys
import time
from pathlib import Path


def ignore(*_):
    pass


async def find_first_error(kernel, notebook):
    """What went wrong first: an exception, also one while displaying, or text on stderr."""
    shell = kernel.ipython_shell
    error_lines = []
    kernel.stderr_stream.publish_stream_callback = lambda _, text: error_lines.append(text)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            code = "".join(cell["source"])
            reply = await shell.kernel.run(code)
            error_lines += [f"{line}\n" for line in reply.get("traceback", [])]
            if reply["status"] != "ok" or error_lines:
                return f"{code}\n\n{''.join(error_lines)}"
    return None


async def main(*paths):
    import pyodide_kernel

    shell = pyodide_kernel.ipython_shell
    failure_count = 0
    shell.send_comm = ignore
    shell.colors = "nocolor"
    shell.InteractiveTB.set_mode("Plain")
    for path in paths:
        shell.reset()
        for name in [name for name in sys.modules if name.split(".")[0] == "companion"]:
            del sys.modules[name]  # a notebook must import whatever it uses
        start = time.monotonic()
        error = await find_first_error(pyodide_kernel, json.loads(Path("/host", path).read_bytes()))
        line = f"{'FAILED' if error else 'passed'} {time.monotonic() - start:5.1f} s  {path}"
        print(line, *[error] if error else [], sep="\n", file=sys.__stdout__, flush=True)
        failure_count += bool(error)
    return min(failure_count, 1)
