// Shows the HTML that Python draws, and tells Python what the user does, in the order in which they did it.
// One message is under way at a time, so a click can never overtake the value that was typed before it.

const TYPING_PAUSE = 300, PATIENCE = 5000, PIECE = 2 ** 20;

// Changes only what differs, so that focus, scrolling and opened details survive a redraw.
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) { old.nodeValue = fresh.nodeValue; return; }
  for (const { name } of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const focused = old.getRootNode().activeElement;
  const kind = node => `${node.nodeName} ${node.dataset?.key ?? node.getAttribute?.("class")}`;
  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    let match = next;
    while (match && kind(match) !== kind(child)) match = match.contains(focused) ? null : match.nextSibling;
    if (!match) { old.insertBefore(child, next); continue; }
    while (next !== match) { const gone = next; next = next.nextSibling; gone.remove(); }
    next = match.nextSibling;
    morph(match, child);
  }
  while (next) { const gone = next; next = next.nextSibling; gone.remove(); }
}

function save({ name, content }) {
  const file = new Blob([Uint8Array.from(atob(content), letter => letter.charCodeAt(0))]);
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: name }).click();
}

function inBase64(blob) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onerror: reject });
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.readAsDataURL(blob);
  });
}

// `host` has send(message), a `slow` notice, and drawn(reply), which may return a notice.
function mount(el, host) {
  const me = Math.random().toString(36).slice(2);
  const root = el.appendChild(Object.assign(document.createElement("div"), { className: host.kind, hidden: true, tabIndex: -1 }));
  const body = root.appendChild(document.createElement("div"));
  const notice = root.appendChild(Object.assign(document.createElement("p"), { className: "caution notice", role: "alert" }));
  const typed = new Map();
  let queue = [], sent = [], isLost = false, hasHeard = false, typing, waiting, later, greeting;

  function send() {
    if (isLost || !hasHeard || sent.length || !queue.length) return;
    [sent, queue] = [queue, []];
    clearTimeout(later);
    waiting = setTimeout(() => notice.textContent = host.slow, PATIENCE);
    host.send({ from: me, events: sent.map(({ answered, ...event }) => event) });
  }

  function tell(event) {
    for (const [id, value] of typed) queue.push({ id, value });
    typed.clear();
    if (event?.slides && queue.at(-1)?.id === event.id) queue.pop();
    if (event) queue.push(event);
    send();
  }

  function greet(pause) {
    host.send({ from: me, events: [], hello: true });
    greeting = setTimeout(() => greet(2 * pause), pause);  // A reloaded page is drawn before it finds its kernel.
  }

  function hear(reply) {
    if (isLost) return;
    const answered = reply.to === me && !reply.hello ? sent : [];
    if (answered.length) { sent = []; clearTimeout(waiting); notice.textContent = ""; }
    hasHeard = true;
    clearTimeout(greeting);
    if (reply.html !== undefined) {
      const focused = body.querySelector(":focus");
      morph(body, Object.assign(document.createElement("div"), { innerHTML: reply.html }));
      if (focused && !focused.isConnected) root.focus({ preventScroll: true });  // Tab then goes on from the top of it.
      root.hidden = false;
      root.classList.add("wb-live");
      const unheard = new Set([...typed.keys(), ...[...sent, ...queue].map(event => event.id)]);
      for (const input of body.querySelectorAll("[data-value]")) {
        if (unheard.has(input.dataset.key)) continue;
        if (input.type === "checkbox") input.checked = input.dataset.value === "yes";
        else if (input.type === "radio") input.checked = input.value === input.dataset.value;
        else if (input.value !== input.dataset.value) input.value = input.dataset.value;
      }
    }
    host.drawn(reply, words => notice.textContent = words);
    if (reply.to === me && reply.download) save(reply.download);
    if (reply.again && [me, undefined].includes(reply.to)) {
      clearTimeout(later);
      later = setTimeout(() => tell({ [reply.again.why]: true }), reply.again.after);
    }
    for (const event of answered) event.answered?.(reply);
    send();
  }

  async function upload(input) {
    const [file] = input.files, id = input.dataset.key;
    input.value = "";  // Or the same file, mended and chosen again, would go unnoticed.
    for (let start = 0; file && (start < file.size || !start); start += PIECE) {
      const content = await inBase64(file.slice(start, start + PIECE));
      const value = { name: file.name, size: file.size, start, content };
      if ((await new Promise(answered => tell({ id, value, answered }))).failed) return;
    }
  }

  body.addEventListener("input", ({ target }) => {
    const id = target.dataset.key;
    if (target.type === "file") upload(target);
    else if (target.type === "checkbox") tell({ id, value: target.checked ? "yes" : "" });
    else if (["text", "textarea"].includes(target.type)) {
      typed.set(id, target.value);
      clearTimeout(typing);
      typing = setTimeout(tell, TYPING_PAUSE);
    } else tell({ id, value: target.value, slides: target.type === "range" });
  });
  body.addEventListener("keydown", event => {
    if (event.key === "Enter") tell();
    // A notebook would take these keys for its own commands. Saving is left to it.
    if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
  });
  body.addEventListener("click", event => {
    const button = event.target.closest("button"), area = event.target.closest(".area");
    if (button) tell({ id: button.dataset.key, value: true });
    else if (area?.dataset.tap) {
      const box = area.getBoundingClientRect();
      tell({ id: area.dataset.tap, value: [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height] });
    }
  });

  function lose(words) {
    isLost = body.inert = true;
    for (const timer of [waiting, later, greeting]) clearTimeout(timer);
    root.classList.add("wb-lost");
    notice.textContent = words;
  }

  return { root, hear, tell, lose, start: () => greet(1000) };
}
