// Conveniences only: the page reads in full where scripts are forbidden.
"use strict";

const groups = [...document.querySelectorAll("details.group")];
const byId = (id) => document.getElementById(id);

function applyFilter() {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const onlyProblems = byId("only-problems").checked;
  for (const group of groups) {
    const text = group.querySelector("summary").textContent.toLowerCase();
    const isWanted = !onlyProblems || "attention" in group.dataset;
    group.hidden = !(isWanted && words.every((word) => text.includes(word)));
  }
  byId("no-match").hidden = groups.some((group) => !group.hidden);
}

function toggleAll() {
  const opens = byId("unfold").textContent === "Open all";
  for (const group of groups) group.open = opens && !group.hidden;
  byId("unfold").textContent = opens ? "Close all" : "Open all";
}

function reveal(hash) {
  const group = groups.find(({ id }) => `#${id}` === hash);
  if (!group) return;
  group.hidden = false;
  group.open = true;
}

async function copy(button) {
  const command = button.parentElement.querySelector("pre");
  getSelection().selectAllChildren(command);
  try {
    await navigator.clipboard.writeText(command.textContent);
    button.textContent = "Copied";
  } catch {
    button.textContent = "Selected"; // Plain HTTP has no clipboard.
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

if (byId("controls")) {
  byId("controls").hidden = false;
  byId("controls").addEventListener("input", applyFilter);
  byId("unfold").addEventListener("click", toggleAll);
}
for (const button of document.querySelectorAll("button.copy")) {
  button.hidden = false;
  button.addEventListener("click", () => copy(button));
}
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", () => reveal(link.hash));
}
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
