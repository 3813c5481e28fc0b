// Draws the frames that figures.make_payload encodes. The static site and the live widget both use it.
window.companionView = (container) => {
  const appendElement = (tag, className, parent) =>
    parent.appendChild(Object.assign(document.createElement(tag), { className }));
  const root = appendElement("div", "companion-figure", container);
  let cells = []; // the DOM elements and Vega state of each panel
  let currentLayout = "";
  let pendingFrame = null;
  let isDrawing = false;

  // `table` maps field names to pool indices. A scalar column is repeated in every row.
  const toRows = (table, pool) => {
    const columns = Object.entries(table).map(([name, index]) => [name, pool[index]]);
    const lengths = columns.filter(([, values]) => Array.isArray(values)).map(([, values]) => values.length);
    return Array.from({ length: lengths.length ? Math.max(...lengths) : 1 }, (_, i) =>
      Object.fromEntries(columns.map(([name, values]) => [name, Array.isArray(values) ? values[i] : values])));
  };

  // The fields with `sort: null`, whose categories are shown in the order of the data.
  const findUnsortedFields = (spec) => {
    const fields = new Set();
    JSON.parse(spec, (_, value) => {
      if (value?.sort === null) fields.add(value.field);
      return value;
    });
    return [...fields];
  };

  // On a data update Vega keeps the order of existing categories and appends new ones,
  // so a view can be reused only if that gives the order of `next`.
  const preservesOrder = (previous, next) => {
    const order = [...next];
    return [...previous].filter((name) => next.has(name)).every((name, i) => name === order[i]);
  };

  const resizeObserver = new ResizeObserver(() => {
    for (const cell of cells) {
      const width = cell.chartElement?.clientWidth;
      if (!cell.view || !width || width === cell.width) continue;
      cell.width = width;
      // Forced, since the new outer width can equal the inner one that Vega last fitted.
      cell.view.signal("width", width, { force: true }).runAsync();
    }
  });

  async function drawChart(cell, panel, { pool, config }) {
    if (!cell.chartElement) {
      cell.titleElement = appendElement("p", "companion-title", cell.element);
      cell.chartElement = appendElement("div", "companion-chart", cell.element);
      cell.chartElement.setAttribute("role", "img");
      // Nested, because Vega overwrites the role and label of its own element.
      cell.vegaElement = appendElement("div", "", cell.chartElement);
      resizeObserver.observe(cell.chartElement);
    }
    cell.titleElement.textContent = panel.title;
    cell.chartElement.setAttribute("aria-label", panel.description);
    const datasets = Object.entries(panel.data).map(([name, table]) => [name, toRows(table, pool)]);
    const isSameSpec = cell.spec === pool[panel.spec];
    cell.spec = pool[panel.spec];
    if (!isSameSpec) cell.unsortedFields = findUnsortedFields(cell.spec);
    const previousData = cell.serializedData;
    const previousCategories = cell.categories;
    cell.serializedData = Object.values(panel.data).map((table) =>
      JSON.stringify(Object.values(table).map((index) => pool[index])));
    cell.categories = cell.unsortedFields.map((field) =>
      new Set(datasets.flatMap(([, rows]) => rows.map((row) => row[field]))));
    if (isSameSpec && cell.categories.every((next, i) => preservesOrder(previousCategories[i], next))) {
      for (const [i, [name, rows]] of datasets.entries()) {
        if (cell.serializedData[i] !== previousData[i]) cell.view.data(name, rows);
      }
      if (cell.height !== panel.height) cell.view.height(panel.height);
      cell.height = panel.height;
      await cell.view.resize().runAsync();
      return;
    }
    cell.view?.finalize();
    const spec = JSON.parse(cell.spec);
    spec.datasets = { ...spec.datasets, ...Object.fromEntries(datasets) };
    cell.width = cell.chartElement.clientWidth || 300;
    cell.height = spec.height ?? panel.height;
    if (spec.mark || spec.layer) {
      Object.assign(spec, { width: cell.width, height: cell.height, autosize: { type: "fit-x", contains: "padding" } });
    }
    // Stack the legends so that two fit a phone. Altair's schema rejects this option, so CONFIG omits it.
    const legend = { ...config.legend, layout: { top: { direction: "vertical", margin: 4, offset: 8 } } };
    const options = { mode: "vega-lite", renderer: "svg", actions: false, config: { ...config, legend } };
    cell.view = (await window.vegaEmbed(cell.vegaElement, spec, options)).view;
  }

  async function drawFrame(payload, frameIndex) {
    const rows = payload.frames[frameIndex].map((row) => row.map((index) => payload.pool[index]));
    // A panel's first key is its type: "spec", "html" or "text".
    const layout = JSON.stringify(rows.map((row) => row.map((panel) => Object.keys(panel)[0])));
    if (layout !== currentLayout) {
      clearPanels();
      currentLayout = layout;
      cells = rows.flatMap((row) => {
        const rowElement = appendElement("div", "companion-row", root);
        return row.map(() => ({ element: appendElement("div", "companion-panel", rowElement) }));
      });
    }
    for (const [index, panel] of rows.flat().entries()) {
      const cell = cells[index];
      if (cell.panel === panel) continue;
      cell.panel = panel;
      if ("spec" in panel) await drawChart(cell, panel, payload);
      else if ("html" in panel) cell.element.innerHTML = panel.html; // a Table, escaped in Python
      else {
        cell.element.setAttribute("role", "status");
        cell.element.textContent = panel.text;
      }
    }
  }

  function clearPanels() {
    resizeObserver.disconnect();
    for (const cell of cells) cell.view?.finalize();
    root.replaceChildren();
  }

  // Requests that arrive during a draw, as from a dragged slider, are coalesced into the latest one.
  async function showFrame(payload, frameIndex) {
    pendingFrame = [payload, frameIndex];
    if (isDrawing) return;
    isDrawing = true;
    root.setAttribute("aria-busy", true);
    try {
      while (pendingFrame) {
        const frame = pendingFrame;
        pendingFrame = null;
        await drawFrame(...frame);
      }
    } finally {
      isDrawing = false;
      root.setAttribute("aria-busy", false);
    }
  }

  return { show: showFrame, close: clearPanels };
};
