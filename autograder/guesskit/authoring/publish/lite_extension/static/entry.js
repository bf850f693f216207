// JupyterLite looks for a prebuilt extension in `_JUPYTERLAB`, and for its shape in package.json's
// `_build`. Neither is a documented interface, and only these two files depend on them.
// The extension imports nothing of JupyterLab's, so it needs no bundler.
{
  const plugin = new URL("plugin.js", document.currentScript.src);
  (window._JUPYTERLAB ??= {})["guesskit-site"] = {
    init() {},
    async get() {
      const module = await import(plugin);
      return () => ({ __esModule: true, default: module.default });
    },
  };
}
