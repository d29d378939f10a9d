// Each map is an SVG in metres. Zooming and panning only move its viewBox.
for (const map of document.querySelectorAll(".map")) {
  const svg = map.querySelector("svg"), box = svg.viewBox.baseVal, whole = svg.getAttribute("viewBox");
  let showsTiles = false;

  const draw = () => {
    const decade = 10 ** Math.floor(Math.log10(box.width / 5));
    const metres = decade * [5, 2, 1].find((step) => step * decade <= box.width / 5);
    const bar = map.querySelector(".bar");
    bar.style.width = `${100 * metres / box.width}%`;
    bar.textContent = `${Number(metres.toPrecision(1))} m`;
    svg.style.setProperty("--unit", box.width / 1000);
    if (showsTiles) drawTiles();
  };
  const zoom = (factor, across = 0.5, down = 0.5) => {
    box.x += box.width * across * (1 - factor);
    box.y += box.height * down * (1 - factor);
    box.width *= factor;
    box.height *= factor;
    draw();
  };
  const drawTiles = () => {
    if (Math.abs(map.dataset.lat) > 85) return; // the tiles end there
    // Near the datum, Web Mercator is the map's own frame at another scale.
    const lat = map.dataset.lat * Math.PI / 180, world = 40075017 * Math.cos(lat);
    const west = -world * (map.dataset.lon / 360 + 0.5), north = -world * (0.5 - Math.asinh(Math.tan(lat)) / 2 / Math.PI);
    const z = Math.max(0, Math.min(19, Math.floor(Math.log2(4 * world / box.width)))), side = world / 2 ** z;
    const layer = svg.querySelector(".tiles"), tiles = [];
    for (let x = Math.floor((box.x - west) / side); west + x * side < box.x + box.width; x++) {
      for (let y = Math.floor((box.y - north) / side); north + y * side < box.y + box.height; y++) {
        const href = map.dataset.tiles.replace("{z}", z).replace("{x}", (x + 2 ** z) % 2 ** z).replace("{y}", y);
        const tile = document.createElementNS(svg.namespaceURI, "image");
        const place = { href, x: west + x * side, y: north + y * side, width: side, height: side };
        for (const [name, value] of Object.entries(place)) tile.setAttribute(name, value);
        tiles.push([...layer.children].find((old) => old.isEqualNode(tile)) ?? tile);
      }
    }
    layer.replaceChildren(...tiles);
  };

  const actions = {
    in: () => zoom(0.5),
    out: () => zoom(2),
    all: () => { svg.setAttribute("viewBox", whole); draw(); },
    tiles: () => { showsTiles = true; draw(); },
  };
  for (const button of map.querySelectorAll("button")) button.onclick = actions[button.name];
  svg.onwheel = (turn) => {
    turn.preventDefault();
    const edges = svg.getBoundingClientRect();
    zoom(turn.deltaY > 0 ? 1.25 : 0.8, (turn.clientX - edges.x) / edges.width, (turn.clientY - edges.y) / edges.height);
  };
  svg.onpointermove = (move) => {
    if (!move.buttons) return;
    box.x -= move.movementX * box.width / svg.clientWidth;
    box.y -= move.movementY * box.width / svg.clientWidth;
    draw();
  };
  draw();
}
