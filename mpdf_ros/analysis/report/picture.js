// For objects: the frame of the chosen decision, in the image and on the ground.

const FUSED = -1, TRUE = -2, BELIEVED = 50;
const CAPTION = { height: 15, letter: 6.3, tries: 4 };
const VIEW_HEIGHT = 300, RING_M = 20;
const hiddenLayers = new Set();

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Its entry in the legend, and its style. A refinement is drawn as its source is. */
function layerOf(layer, percent) {
  if (layer === TRUE) return { name: "labels", kind: "true", colour: "#64748b" };
  if (layer !== FUSED) {
    const source = layer % about.pictures.sources.length;
    return { name: about.pictures.sources[source], kind: "seen", colour: about.sourceColours[source] };
  }
  const kind = percent >= Math.max(BELIEVED, about.pictures.published) ? "believed"
    : percent >= about.pictures.published ? "doubtful" : "rejected";
  return { name: kind, kind, colour: kind === "rejected" ? "#94a3b8" : INK };
}

function shapesOf(picture, chosenId) {
  const { frames, shapes } = tables, found = [];
  for (let i = frames.end[picture - 1] ?? 0; i < frames.end[picture]; i++) {
    const [x, y, ax, ay, bx, by] = shapes.outline.map((lane) => lane[i]);
    const percent = shapes.percent[i], fused = shapes.layer[i] === FUSED;
    found.push({
      ...layerOf(shapes.layer[i], percent), view: shapes.view[i], percent, fused,
      chosen: fused && shapes.id[i] === chosenId,
      corners: [[x, y], [x + ax, y + ay], [x + ax + bx, y + ay + by], [x + bx, y + by]],
      words: about.pictures.labels[shapes.label[i]] + (shapes.layer[i] === TRUE ? "" : ` ${percent}%`),
    });
  }
  return found;
}

/** Above its object or below it, wherever there is room. One that finds none is left to its tooltip. */
function captions(shapes, [width, height], zoom) {
  const taken = [], ranked = shapes.filter((shape) => shape.chosen || (shape.fused && shape.kind !== "rejected"));
  ranked.sort((a, b) => b.chosen - a.chosen || b.percent - a.percent);
  return ranked.flatMap((shape) => {
    const [xs, ys] = [0, 1].map((axis) => shape.corners.map((corner) => corner[axis] * zoom));
    const words = shortened(shape.words, 24), size = words.length * CAPTION.letter + 4;
    const middle = (Math.min(...xs) + Math.max(...xs)) / 2, x = Math.max(Math.min(middle - size / 2, width - size), 0);
    const spots = Array.from({ length: CAPTION.tries }, (_, n) => [
      { y: Math.min(...ys) - (n + 1) * CAPTION.height - 2, edge: Math.min(...ys) },
      { y: Math.max(...ys) + n * CAPTION.height + 2, edge: Math.max(...ys) },
    ]).flat();
    const spot = spots.find(({ y }) => y >= 0 && y + CAPTION.height <= height && taken.every((other) => (
      x >= other.x + other.size || other.x >= x + size || Math.abs(y - other.y) >= CAPTION.height)));
    if (!spot) return [];
    taken.push({ x, y: spot.y, size });
    const end = spot.y < spot.edge ? spot.y + CAPTION.height : spot.y;
    return [
      svg("line", { class: "leader", x1: middle, x2: middle, y1: spot.edge, y2: end }),
      svg("text", { class: shape.chosen ? "chosen" : shape.kind, x: x + size / 2, y: spot.y + 11.5 }, words),
    ];
  });
}

function drawView({ name, title, size, origin, scale, zone }, shapes, zoom) {
  const [width, height] = size.map((side) => side * zoom), [cx, cy] = origin.map((place) => place * zoom);
  const points = (corners) => corners.map(([x, y]) => `${x * zoom},${y * zoom}`).join(" ");
  const rings = name !== "ground" ? [] : [1, 2, 3, 4, 5].map((n) => svg("circle", { cx, cy, r: n * RING_M * scale * zoom }));
  const outlines = shapes.toSorted((a, b) => b.fused - a.fused).map((shape) => svg(
    "polygon", { class: `${shape.kind}${shape.chosen ? " chosen" : ""}`, points: points(shape.corners), stroke: shape.colour },
    svg("title", {}, `${shape.name}: ${shape.words}`),
  ));
  const picture = svg(
    "svg", { class: name, width, height }, ...rings, svg("polygon", { class: "zone", points: points(zone) }), ...outlines,
    ...captions(name === "image" || about.pictures.views.length === 1 ? shapes : shapes.filter((shape) => shape.chosen), [width, height], zoom),
  );
  return element("div", "", picture, element("p", "note", title ?? `From above, a ring every ${RING_M} m`));
}

function drawLayers(shapes) {
  const layers = [
    ...[100, about.pictures.published, -1].map((percent) => layerOf(FUSED, percent)),
    ...about.pictures.sources.slice(0, -1).map((_, source) => layerOf(source)),
    ...shapes.filter((shape) => shape.kind === "true"),
  ];
  byId("layers").replaceChildren(...[...new Map(layers.map((layer) => [layer.name, layer])).values()].map(({ name, kind, colour }) => {
    const button = element("button", hiddenLayers.has(name) ? "off" : "", swatch(colour, name, `frame ${kind}`));
    button.title = "Show or hide";
    button.addEventListener("click", () => {
      if (!hiddenLayers.delete(name)) hiddenLayers.add(name);
      showPicture(view.chosen);
    });
    return element("li", "", button);
  }));
}

function showPicture(row) {
  const { views, sampled, stride } = about.pictures, picture = run.picture[row], room = byId("views").clientWidth;
  const shapes = shapesOf(picture, sampled ? Number(about.subjects[run.subject[row]]) : null);
  const kept = stride > 1 ? ` (one in ${stride} is kept)` : "";
  byId("picture-when").textContent = `Frame at ${clock(tables.frames.ms[picture] / 1000)}${kept}`;
  drawLayers(shapes);
  // Side by side at one height, unless that leaves them too small.
  const aspects = views.reduce((sum, each) => sum + each.size[0] / each.size[1], 0);
  const fitting = (room - 14 * views.length) / aspects, height = fitting < VIEW_HEIGHT / 2 ? VIEW_HEIGHT : Math.min(fitting, VIEW_HEIGHT);
  byId("views").replaceChildren(...views.map((each, number) => drawView(
    each, shapes.filter((shape) => shape.view === number && !hiddenLayers.has(shape.name)),
    Math.min(height / each.size[1], room / each.size[0]),
  )));
}
