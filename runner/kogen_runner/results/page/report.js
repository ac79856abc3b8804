const cases = [...document.querySelectorAll("main > details")];
const buttons = [...document.querySelectorAll("button[aria-pressed]")];
const search = document.getElementById("search");
let chosen = {};

const filterOf = (button) => Object.entries(button.dataset)[0];

function show() {
  const text = search.value.trim().toLowerCase();
  for (const button of buttons) {
    const [kind, value] = filterOf(button);
    button.setAttribute("aria-pressed", chosen[kind] === value);
  }
  for (const one of cases) {
    const fits = Object.entries(chosen).every(([kind, value]) => one.dataset[kind].split("\n").includes(value));
    one.hidden = !fits || !one.querySelector("summary > span").textContent.toLowerCase().includes(text);
  }
  document.getElementById("shown").textContent = `${cases.filter((one) => !one.hidden).length} of ${cases.length}`;
}

function reveal(hash) {
  const one = document.getElementById(decodeURIComponent(hash.slice(1)));
  if (one?.hidden) [chosen, search.value] = [{}, ""];
  show();
  if (one) one.open = true;
}

for (const button of buttons) {
  button.addEventListener("click", () => {
    const [kind, value] = filterOf(button);
    if (chosen[kind] === value) delete chosen[kind];
    else chosen[kind] = value;
    show();
  });
}
for (const link of document.querySelectorAll(".map a")) link.addEventListener("click", () => reveal(link.hash));
search.addEventListener("input", show);
document.getElementById("slowest").addEventListener("change", ({ target }) => {
  const order = target.checked ? cases.toSorted((a, b) => b.dataset.ms - a.dataset.ms) : cases;
  document.querySelector("main").append(...order);
});
reveal(location.hash);
