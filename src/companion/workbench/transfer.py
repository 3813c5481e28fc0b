"""Widgets that move files between the user's machine and the kernel, wherever that runs."""

import base64
from collections.abc import Callable
from importlib.resources import files

import anywidget
import traitlets

from companion.datasets.readers.sources import MAX_BYTES

_SCRIPT = files("companion.workbench").joinpath("transfer.js").read_text(encoding="utf-8")


class Upload(anywidget.AnyWidget):
    """Sends files in chunks, since a Jupyter server silently drops a message of 10 MB."""

    _esm = _SCRIPT + "export default { render: renderUpload };"
    multiple = traitlets.Bool().tag(sync=True)
    limit = traitlets.Int(MAX_BYTES).tag(sync=True)
    file_names = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        load: Callable[[dict[str, bytes]], None],
        show_error: Callable[[str], None],
        **traits: object,
    ) -> None:
        super().__init__(**traits)
        received: dict[str, bytearray] = {}

        def receive_message(_: object, message: dict[str, str], buffers: object) -> None:
            if message["step"] == "chunk":
                chunk = base64.b64decode(message["content"])
                received.setdefault(message["name"], bytearray()).extend(chunk)
                return
            if message["step"] == "end":
                load({name: bytes(content) for name, content in received.items()})
            elif message["step"] == "error":
                show_error(f"⚠ {message['reason']}")
            received.clear()
            self.send({"step": message["step"]})

        self.on_msg(receive_message)


class Downloads(anywidget.AnyWidget):
    """Buttons that ask `export` for a file's text only when they are pressed."""

    _esm = _SCRIPT + "export default { render: renderDownloads };"
    stem = traitlets.Unicode().tag(sync=True)
    ready = traitlets.Bool().tag(sync=True)

    def __init__(self, export: Callable[[str], str], **traits: object) -> None:
        super().__init__(**traits)

        def send_export(_: object, message: dict[str, str], buffers: object) -> None:
            try:
                self.send({**message, "text": export(message["suffix"])})
            except (ValueError, MemoryError) as error:
                self.send({**message, "error": str(error) or "There is not enough memory."})

        self.on_msg(send_export)
