// Keeps JupyterLite up to date with the site. It runs before the application starts.
(() => {
  // Settings and notebooks keep their addresses from build to build, so ask the server each time.
  const originalFetch = window.fetch;
  window.fetch = (resource, options) => originalFetch(resource, { ...options, cache: "no-cache" });

  // A copy that the reader saved hides the site's notebook. If the page has changed since, offer it.
  const root = new URL(".", document.currentScript.src);
  const path = new URLSearchParams(location.search).get("path");

  async function offerNewVersion(app) {
    const { contents } = app.serviceManager;
    const saved = await contents.get(path, { content: true });
    const edition = saved.content.metadata.companion_edition;
    if (!edition || !/^(book|exercises)\/[\w/-]+\.ipynb$/.test(path)) return;
    const listing = await (await fetch(new URL(`api/contents/${path}/../all.json`, root))).json();
    if (!listing.content.some((entry) => entry.path === path)) return;
    const latest = await (await fetch(new URL(`files/${path}`, root))).json();
    if (latest.metadata.companion_edition === edition) return;
    const backupPath = path.replace(/\.ipynb$/, `-saved-${Date.now()}.ipynb`);
    const execute = async () => {
      await app.commands.execute("docmanager:save");
      const userCopy = await contents.get(path, { content: true });
      await contents.save(backupPath, { type: "notebook", format: "json", content: userCopy.content });
      await contents.save(path, { type: "notebook", format: "json", content: latest });
      location.reload();
    };
    app.commands.addCommand("companion:update", { execute });
    app.commands.execute("apputils:notify", {
      message: "This page has changed since you saved your copy. Updating keeps your copy beside it, under File › Open.",
      type: "info",
      options: { autoClose: false, actions: [{ label: "Update", commandId: "companion:update" }] },
    });
  }

  if (!path?.endsWith(".ipynb")) return;
  const pollTimer = setInterval(() => {
    const app = window.jupyterapp;
    if (!app) return;
    clearInterval(pollTimer);
    app.restored.then(() => offerNewVersion(app)).catch(console.warn);
  }, 250);
})();
