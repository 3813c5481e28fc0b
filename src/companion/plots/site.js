// Adds the controls to each precomputed explorer of a static page, and draws its initial frame.
(() => {
  const appendElement = (tag, properties, parent) =>
    parent.appendChild(Object.assign(document.createElement(tag), properties));

  // Returns the input element, whose value is an index into `control.labels`.
  function addControl(control, id, form, onChange) {
    const row = appendElement("div", { className: "companion-control" }, form);
    appendElement("label", { textContent: control.label, htmlFor: id }, row);
    if (control.kind === "choice") {
      const select = appendElement("select", { id, oninput: onChange }, row);
      control.labels.forEach((text, value) => appendElement("option", { text, value }, select));
      select.value = control.index;
      return select;
    }
    const max = control.labels.length - 1;
    const slider = appendElement("input", { id, type: "range", min: 0, max, value: control.index }, row);
    const valueLabel = appendElement("span", { className: "companion-value" }, row);
    valueLabel.style.minWidth = `${Math.min(Math.max(...control.labels.map((text) => text.length)), 14)}ch`;
    const updateValueLabel = () => {
      valueLabel.textContent = control.labels[slider.value];
      slider.setAttribute("aria-valuetext", valueLabel.textContent);
    };
    slider.oninput = () => {
      updateValueLabel();
      onChange();
    };
    updateValueLabel();
    if (control.kind === "steps") {
      for (const [textContent, increment] of [["Back", -1], ["Next", 1]]) {
        const onclick = () => {
          slider.value = Number(slider.value) + increment;
          slider.oninput();
        };
        appendElement("button", { type: "button", textContent, onclick }, row);
      }
    }
    return slider;
  }

  function initializeExplorer(element, explorerIndex) {
    const payload = JSON.parse(element.querySelector("script").textContent);
    const form = appendElement("div", { className: "companion-controls" }, element);
    const view = window.companionView(element);
    // Frames are in row-major order: the last control varies fastest.
    const getFrameIndex = () =>
      inputs.reduce((index, input, i) => index * payload.controls[i].labels.length + Number(input.value), 0);
    const redraw = () => view.show(payload, getFrameIndex());
    const inputs = payload.controls.map((control, i) =>
      addControl(control, `companion-${explorerIndex}-${i}`, form, redraw));
    redraw();
  }

  const initializePage = () => document.querySelectorAll(".companion").forEach(initializeExplorer);
  if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", initializePage);
  else initializePage();
})();
