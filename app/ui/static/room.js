// What belongs to the page as a whole. The panels start themselves as Gradio adds them.

import { followLinks } from "./lib/links.js";
import { addFiles, keepLibraryFresh } from "./lib/shelf.js";

// A file dropped anywhere is added. Left alone, the browser would leave the page to show it.
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") addFiles([...event.dataTransfer.files]);
  });
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (menu === except) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}
document.addEventListener("click", (event) => {
  const path = event.composedPath();
  const chosen = path.some((node) => node.matches?.(".item"));
  closeMenus(chosen ? null : path.find((node) => node.matches?.("details.menu")));
  if (event.target.closest("dialog [data-close]")) event.target.closest("dialog").close();
});
document.addEventListener("keydown", (event) => event.key === "Escape" && closeMenus());

await keepLibraryFresh();
followLinks();
