// The browser's side of transfer.py.
const CHUNK_SIZE = 2 ** 21;
const appendElement = (tag, properties, parent) =>
  parent.appendChild(Object.assign(document.createElement(tag), properties));
const appendButton = (textContent, onclick, parent) =>
  appendElement("button", { textContent, onclick, className: "jupyter-widgets jupyter-button widget-button" }, parent);

const encodeBase64 = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });

function renderUpload({ model, el }) {
  const input = appendElement("input", { type: "file", multiple: model.get("multiple"), hidden: true }, el);
  appendButton(input.multiple ? "Choose files…" : "Choose a file…", () => input.click(), el);
  const status = appendElement("span", { role: "status", className: "tex2jax_ignore mathjax_ignore" }, el);
  const showFileNames = () => (status.textContent = ` ${model.get("file_names")}`);
  model.on("change:file_names", showFileNames);
  model.on("msg:custom", ({ step }) => step === "begin" || showFileNames());
  showFileNames();
  input.onchange = async () => {
    const files = [...input.files];
    const limit = model.get("limit");
    if (!files.length) return;
    try {
      if (files.reduce((sum, file) => sum + file.size, 0) > limit) {
        throw new Error(`That is past the limit of ${limit.toLocaleString("en")} bytes; split the file.`);
      }
      status.textContent = " Reading…";
      model.send({ step: "begin" });
      for (const file of files) {
        for (let offset = 0; offset === 0 || offset < file.size; offset += CHUNK_SIZE) {
          const content = await encodeBase64(file.slice(offset, offset + CHUNK_SIZE));
          model.send({ step: "chunk", name: file.name, content });
        }
      }
      model.send({ step: "end" });
    } catch (error) {
      model.send({ step: "error", reason: error.message });
    }
    input.value = ""; // so that the same file, once corrected, can be chosen again
  };
}

// The charts on the screen, one under the other, black on white whatever the page's theme.
function serializeCharts(charts) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  let width = 0;
  let height = 0;
  for (const chart of charts) {
    svg.appendChild(chart.cloneNode(true)).setAttribute("y", height);
    width = Math.max(width, +chart.getAttribute("width"));
    height += +chart.getAttribute("height") + 10;
  }
  // Vega names a gradient by the page's URL, which is invalid in a saved file.
  for (const shape of svg.querySelectorAll("[fill^='url(']")) {
    shape.setAttribute("fill", shape.getAttribute("fill").replace(/^url\(.*#/, "url(#"));
  }
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, color: "black", style: "background: white" };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  const escapeControl = (control) => String.fromCharCode(0x2400 + control.charCodeAt(0));
  return new XMLSerializer().serializeToString(svg).replace(/[\0-\x08\x0b\x0c\x0e-\x1f]/g, escapeControl);
}

function renderDownloads({ model, el }) {
  const view = Math.random(); // a widget may be on the screen twice; only one should save
  const saveFile = (suffix, text) => {
    const href = URL.createObjectURL(new Blob([text]));
    Object.assign(document.createElement("a"), { href, download: `${model.get("stem")}.${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  const requestExport = (suffix) => {
    status.textContent = "";
    if (suffix !== "svg") return model.send({ suffix, view });
    const charts = el.closest(".companion-workbench").querySelectorAll(".companion-result svg");
    if (charts.length) saveFile(suffix, serializeCharts(charts));
    else status.textContent = " This result is too large to draw.";
  };
  const formats = Object.entries({ csv: "CSV", graphml: "GraphML", svg: "SVG", py: "Python" });
  const buttons = formats.map(([suffix, name]) => appendButton(`Download ${name}`, () => requestExport(suffix), el));
  const status = appendElement("span", { role: "status" }, el);
  const updateButtons = () => buttons.forEach((button) => (button.disabled = !model.get("ready")));
  model.on("change:ready", updateButtons);
  model.on("msg:custom", (reply) => {
    if (reply.view !== view) return;
    if (reply.error) status.textContent = ` ${reply.error}`;
    else saveFile(reply.suffix, reply.text);
  });
  updateButtons();
}
