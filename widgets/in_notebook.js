// Follows screen.js. Under the widget stands a still copy, which is what a saved notebook shows.

export default {
  render({ model, el }) {
    const style = el.appendChild(document.createElement("style"));
    el.dataset.lmSuppressShortcuts = "true";
    let checking;
    const screen = mount(el, {
      kind: "wb",
      send: message => model.send(message),
      slow: "Waiting for Python. If a cell is running, this goes on when it ends. If Python was restarted, run this cell again.",
      drawn({ still, version, rerun }, warn) {
        style.textContent = `.${still} { display: none; }`;
        clearTimeout(checking);
        checking = setTimeout(() => {
          const copies = [...document.getElementsByClassName(still)];
          if (!copies.length || copies.some(copy => copy.classList.contains(`version-${version}`))) return;
          // After a reload, JupyterLab no longer passes on a change to an output, until its cell runs again.
          warn("Since the page was reloaded, the notebook cannot keep what is on show. Run this cell again before you save.");
          if (rerun && el.closest(".jp-Cell.jp-mod-active")) {
            const command = el.appendChild(document.createElement("span"));
            command.dataset.commandlinkerCommand = "notebook:run-cell";
            command.click();
          }
        }, rerun ? 1000 : 3000);
      },
    });
    function lost() {
      style.textContent = "";
      screen.lose("Python was restarted or shut down. Run this cell again, and the widget picks up where it was.");
    }
    model.on("msg:custom", screen.hear);
    model.on("comm_live_update", lost);
    screen.start();
    return lost;
  },
};
