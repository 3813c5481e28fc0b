// Whatever scrolls sideways must be reachable by keyboard.
addEventListener("load", () => {
  for (const element of document.querySelectorAll(".bd-article pre, div.math")) element.tabIndex = 0;
});

// The theme's folding arrows in the sidebar have no name for a screen reader.
for (const summary of document.querySelectorAll(".has-children > details > summary")) {
  summary.ariaLabel = `Pages under ${summary.closest("li").querySelector("a").textContent}`;
}

// These buttons have labels that differ from what they show. Let their contents name them.
for (const button of document.querySelectorAll(".search-button-field, .theme-switch-button, .cell summary")) {
  button.ariaLabel = null;
  if (button.matches(".theme-switch-button"))
    button.insertAdjacentHTML("afterbegin", '<span class="visually-hidden">Colour mode:</span>');
}
