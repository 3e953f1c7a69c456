// Follows screen.js. The address follows what is on show, and the view follows the Back button.

export function render({ model, el }) {
  let place, isGoingBack = false;
  const screen = mount(el, {
    kind: "wb page",
    send: message => model.send_msg(message),
    slow: "Waiting for the server. If this lasts, reload the page.",
    drawn({ address, place: now }) {
      const isNew = place !== undefined && now !== place && !isGoingBack;
      if (isNew) { history.pushState(null, "", address); scrollTo(0, 0); }
      else if (!isGoingBack && address !== location.search) history.replaceState(null, "", address);
      place = now;
    },
  });
  addEventListener("popstate", () => {
    isGoingBack = true;
    screen.tell({ address: location.search, answered: () => isGoingBack = false });
  });
  Bokeh.documents[0].on_event("connection_lost", () =>
    screen.lose("The connection to the server was lost. Reload the page to go on: its address holds your settings."));
  model.on("msg:custom", screen.hear);
  screen.start();
}
