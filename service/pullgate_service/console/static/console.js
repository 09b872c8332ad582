// Live updates, shortcuts and small conveniences. Every page also works without them.
const page = document.body.dataset;
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

async function get(url) {
  const response = await fetch(url, { redirect: "manual" });
  // The only redirect is to the sign-in page.
  if (response.type === "opaqueredirect") location.reload();
  if (!response.ok && response.status !== 404) throw new Error(`${response.status}`);
  return response;
}

async function refresh() {
  const response = await get(location.href);
  if (!response.ok) return location.reload();
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  const focused = document.activeElement;
  for (const part of all("[data-live]")) {
    const isChoosing = part.matches("[data-filter]") && part.contains(focused);
    const next = fresh.getElementById(part.id);
    if (!isChoosing && next.innerHTML !== part.innerHTML) part.replaceChildren(...next.childNodes);
  }
  if (!focused.isConnected && focused.id) byId(focused.id)?.focus({ preventScroll: true });
  page.stamp = fresh.body.dataset.stamp;
}

function showCount(count) {
  page.count = byId("count").textContent = count;
  byId("count").hidden = count === "0";
  document.title = (count === "0" ? "" : `(${count}) `) + document.title.replace(/^\(\d+\) /, "");
}

async function follow() {
  for (let failures = 0; ; ) {
    try {
      const shown = { watch: page.watch ?? "", stamp: page.stamp ?? "", count: page.count };
      const now = await (await get(`live?${new URLSearchParams(shown)}`)).json();
      if (now.stamp !== shown.stamp) await refresh();
      showCount(now.count);
      failures = 0;
    } catch {
      failures += 1;
    }
    byId("offline").hidden = failures < 2;
    // A browser has few connections to one host, so tabs in the background give theirs up for a while.
    await pause(failures ? 3 : 0.3);
    for (let waited = 0; document.hidden && waited < 15; waited++) await pause(1);
  }
}

function updateTimes() {
  const words = new Intl.RelativeTimeFormat("en");
  for (const time of all("time")) {
    const ahead = (Date.parse(time.dateTime) - Date.now()) / 1000;
    const units = [["day", 86400, 2], ["hour", 3600, 2], ["minute", 60, 1]];
    const [unit, size] = units.find(([, size, least]) => Math.abs(ahead) >= size * least) ?? [];
    if (unit) time.textContent = words.format(Math.trunc(ahead / size), unit);
    else if (ahead > 0 && time.textContent.startsWith("in ")) time.textContent = "within a minute";
  }
}

function shortcut(key) {
  if (key === "j" || key === "k") {
    const rows = all(".row");
    const at = rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1);
    rows[Math.max(0, Math.min(at, rows.length - 1))]?.focus();
  } else if (key === "r") {
    for (const view of all(".text [type=radio]:not(:checked)")) view.checked = true;
  } else {
    const target = all("[data-key]").find((element) => element.dataset.key === key);
    if (!target) return false;
    // A decision takes a second key, so that no stray one makes it.
    if (target.matches("input, select, [data-confirm]")) target.focus({ focusVisible: true });
    else target.click();
  }
  return true;
}

function useShortcuts(choice) {
  choice.checked = localStorage.shortcuts !== "off";
  choice.addEventListener("change", () => (localStorage.shortcuts = choice.checked ? "on" : "off"));
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input:not([type=radio], [type=checkbox]), select, textarea");
    if (isTyping && event.key === "Escape") event.target.blur();
    if (isTyping || !choice.checked || event.ctrlKey || event.metaKey || event.altKey) return;
    if (shortcut(event.key)) event.preventDefault();
  });
}

const colourist = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    colourist.unobserve(target);
    get(target.dataset.colour).then(async (response) => {
      if (response.ok) target.innerHTML = await response.text();
    });
  }
}, { rootMargin: "600px" });
for (const block of all("[data-colour]")) colourist.observe(block);

for (const button of navigator.clipboard ? all("[data-copy]") : []) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.closest("section").querySelector("pre").textContent);
    button.textContent = "Copied";
  });
}
// Arrow keys change a list at each step, so then its button appears and the page stays.
let isStepping = false;
addEventListener("keydown", ({ key }) => (isStepping = key !== "Enter"));
addEventListener("pointerdown", () => (isStepping = false));
addEventListener("change", ({ target }) => {
  const form = target.closest("[data-filter]");
  if (isStepping) form?.classList.add("changed");
  else form?.requestSubmit();
});
addEventListener("submit", (event) => {
  if (event.target.dataset.ask && !confirm(event.target.dataset.ask)) event.preventDefault();
});
all("[data-send]")[0]?.submit();

if (page.count) {
  useShortcuts(byId("use-shortcuts"));
  setInterval(updateTimes, 15000);
  follow();
}
