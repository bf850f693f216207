// Opens the document that the page's address names, and keeps the open one there for a reload.
//
// JupyterLite's own opener, which package.json switches off, takes the name out of the address and
// relies on a list of open documents that is stored late and that all tabs share. A reload then
// shows no lesson, or another tab's, and the work seems to be gone.

export async function keepInAddress(app) {
  const asked = new URL(location.href).searchParams.getAll("path");
  let followed;
  const write = () => {
    const address = new URL(location.href);
    if (followed) address.searchParams.set("path", followed.path);
    else address.searchParams.delete("path");
    history.replaceState(history.state, "", address);
  };
  const follow = () => {
    followed?.pathChanged.disconnect(write);
    followed = app.shell.currentWidget?.context;
    followed?.pathChanged.connect(write);
    write();
  };

  await app.restored; // or that list's layout would replace what is opened here
  app.shell.currentChanged.connect(follow);
  for (const path of asked) {
    // A file that is gone leaves the student with the list of those that there are.
    await app.commands.execute("docmanager:open", { path }).catch(console.warn);
  }
  if (!asked.length) follow();
}
