// On a phone a figure's panels stand one under another. Each is a window on the same image, so the page holds it once.
for (const figure of document.querySelectorAll("figure[data-tiles]")) {
  const source = figure.querySelector("img").src;
  for (const [left, top, width, height] of JSON.parse(figure.dataset.tiles)) {
    const image = make("img", { src: source, alt: "", loading: "lazy" }), tile = make("div", { class: "tile" }, image);
    tile.style.aspectRatio = `${width} / ${height}`;
    image.style.width = `${100 * figure.dataset.width / width}%`;
    image.style.margin = `${-100 * top / width}% 0 0 ${-100 * left / width}%`;
    figure.append(tile);
  }
  figure.append(make("a", { class: "save", href: source, download: `${figure.dataset.name}.svg` }, "Save this plot"));
}
