// Every page works without this file. It adds fetching, live search and the keyboard.

const one = (selector, within = document) => within?.querySelector(selector);
const rows = () => [...document.querySelectorAll("[data-row]")];
const currentRow = () => document.activeElement.closest("[data-row]");

async function fetchPage(address, options) {
  const answer = await fetch(address, options);
  return answer.ok && new DOMParser().parseFromString(await answer.text(), "text/html");
}

function takeParts(page, selector) {
  for (const part of page.querySelectorAll(selector)) {
    const old = one(`#${part.id}`);
    if (old && !old.isEqualNode(part)) old.replaceWith(part);
  }
}

// Rows are never changed under a reader who may be about to press a button, and counts go with rows.

function takeCounts(page) {
  const isCurrent = one("main", page).dataset.revision === one("main").dataset.revision;
  takeParts(page, isCurrent ? "[data-counted]" : ".sidebar [data-counted]");
  one("#outdated").hidden = isCurrent || Boolean(one("form.column"));
}

function takeContent(page, selector) {
  takeParts(page, selector);
  one("main").dataset.revision = one("main", page).dataset.revision;
}

// Slow counts come after the page, so that nobody waits for them.

let latestCount = 0;

async function recount(page = document) {
  const count = ++latestCount;
  for (let link; page && (link = one("#recount", page)); ) {
    page = await fetchPage(link.getAttribute("href")).catch(() => null);
    if (count !== latestCount) return;
    if (page) takeCounts(page);
  }
}

// So does the team's news. The answer is this page again, as it is after the fetch.

async function fetchNews(form) {
  one("#sync-state").ariaBusy = "true";
  const asked = location.href;
  const page = await fetchPage(form.action, { method: "POST" }).catch(() => null);
  one("#sync-state").ariaBusy = null;
  if (!page) return;
  for (const toast of page.querySelectorAll(".toast:not(.notice, [id])")) one("#toasts").prepend(toast);
  if (asked !== location.href) return takeParts(page, ".sidebar [data-counted]");
  if (one("[data-fetched]")) takeContent(page, "[data-fetched]");
  takeCounts(page);
  recount(page);
}

// Live search. One request runs at a time, and the newest text is asked for when it ends.

async function showResults(form) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const address = () => "?" + new URLSearchParams([...new FormData(form)].filter(([, v]) => v));
  try {
    let page;
    for (let asked; asked !== address(); ) {
      asked = address();
      latestCount++;
      page = await fetchPage(asked);
      if (!page) return location.assign(asked);
      takeContent(page, "[data-live]");
      history.replaceState(null, "", asked);
      markClipped();
      hideDismissed();
    }
    recount(page);
  } catch {
    one("#offline").hidden = false;
  } finally {
    form.ariaBusy = null;
  }
}

function markClipped() {
  for (const text of document.querySelectorAll(".clamp")) {
    text.classList.toggle("clipped", text.scrollHeight > text.clientHeight + 1);
  }
}

let isUnsaved = Boolean(one("form[data-guarded=unsaved]"));

document.addEventListener("input", ({ target: { form } }) => {
  if (form?.matches("[data-search]")) showResults(form);
  if (form?.matches("[data-guarded]")) isUnsaved = true;
});

addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());

// A button posts and comes back to this page. The reader's place comes back with it.

// What was typed would be lost with the page, so it is sent only once the server has answered.
async function sendIfReachable(form, button) {
  const answer = await fetch(one("link[rel=icon]").href, { cache: "no-store" }).catch(() => null);
  one("#offline").hidden = Boolean(answer?.ok);
  if (!answer?.ok) return;
  form.isReachable = true;
  form.requestSubmit(button);
  form.isReachable = false;
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.matches("[data-search]")) {
    event.preventDefault();
    showResults(form);
  } else if (form.matches("[data-guarded]") && !form.isReachable) {
    event.preventDefault();
    sendIfReachable(form, event.submitter);
  } else if (form.ariaBusy || (form.dataset.question && !confirm(form.dataset.question))) {
    event.preventDefault();
  } else if (form.method === "post") {
    if (form.matches("[data-guarded]")) isUnsaved = false;
    // The browser may yet ask whether to leave, and gives no sign if the user stays.
    if (!isUnsaved) form.ariaBusy = "true";
    const row = rows().indexOf(form.closest("[data-row]"));
    sessionStorage.place = JSON.stringify({ address: location.href, top: scrollY, row });
  }
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
  const place = JSON.parse(sessionStorage.place ?? "{}");
  delete sessionStorage.place;
  if (place.address !== location.href || one(".alert.error")) return;
  scrollTo(0, place.top);
  rows()[Math.min(place.row, rows().length - 1)]?.focus({ preventScroll: true });
});

// A notice, such as that of a broken file, comes with every page. Dismissing it once is enough.

function hideDismissed() {
  for (const notice of document.querySelectorAll(".toast.notice")) {
    notice.hidden = notice.textContent in sessionStorage;
  }
}

function dismiss(toast) {
  if (toast.matches(".notice")) sessionStorage[toast.textContent] = "dismissed";
  toast.remove();
}

function say(words) {
  const toast = Object.assign(document.createElement("div"), { className: "toast brief", role: "alert" });
  toast.textContent = words;
  one("#toasts").prepend(toast);
}

async function expand(link) {
  const page = await fetchPage(link.href).catch(() => null);
  if (!page) return location.assign(link.href);
  const added = [...one("#changes", page).children];
  link.replaceWith(...added);
  one("a", added[0])?.focus({ preventScroll: true });
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.closest("[data-dismiss]")) dismiss(target.closest(".toast"));
  if (target.closest("[data-help]")) one("#help").showModal();
  if (target.dataset.says) say(target.dataset.says);
  if (target.matches("[data-expands]")) {
    event.preventDefault();
    expand(target);
  }
  const isOnPlainText = !target.closest("a, button, summary") && getSelection().isCollapsed;
  if (isOnPlainText) one("[data-key=Enter]", target.closest("[data-card], .row"))?.click();
});

// The keyboard. A key presses the element that names it: in the current row, else in the page.

function step(by) {
  const all = rows();
  const row = all[all.indexOf(currentRow()) + by];
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

function press(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const target = one(selector, currentRow()) ?? one(`${selector}:not([data-row] *, [hidden] *)`);
  if (target?.matches("input, textarea")) target.select();
  else target?.click();
  target?.focus();
  return Boolean(target);
}

function whileTyping({ key, target, ctrlKey, metaKey }) {
  if (key === "Enter" && (ctrlKey || metaKey)) target.form?.requestSubmit();
  else if (key === "Escape") target.blur();
  else if (key === "ArrowDown" && target.type === "search") step(1);
  else return false;
  return true;
}

let lastKey = "";

function whileReading({ key, target, repeat, ctrlKey, metaKey, altKey }) {
  const keys = lastKey === "g" ? `g ${key}` : key;
  lastKey = keys;
  if (ctrlKey || metaKey || altKey || one("dialog[open]")) return false;
  const isOnRow = target === currentRow();
  if (keys === "j" || (key === "ArrowDown" && isOnRow)) step(1);
  else if (keys === "k" || (key === "ArrowUp" && isOnRow)) step(-1);
  else return !repeat && (key !== "Enter" || isOnRow) && press(keys);
  return true;
}

document.addEventListener("keydown", (event) => {
  const handle = event.target.matches("input, textarea, select") ? whileTyping : whileReading;
  if (!event.isComposing && handle(event)) event.preventDefault();
});

addEventListener("resize", markClipped);
markClipped();
hideDismissed();
recount();
if (one("#fetch")) fetchNews(one("#fetch"));
