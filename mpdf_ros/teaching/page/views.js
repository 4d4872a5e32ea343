// The cameras and scans.

const RINGS = 4;
const RING_STEPS_CM = [10, 25, 50, 100, 200, 500, 1000, 2500, 5000];

const isScan = (view) => view.drawings[0].startsWith("[");
const pointsOf = (view, frame) => JSON.parse(view.drawings[frame.drawing]);
const clamp = (number, most) => Math.max(0, Math.min(number, most));

/** How many ring steps the user has gone out from the fitted scale. */
let scanZoom = 0;

const figures = question.views.map((view) => {
  const picture = isScan(view) ? element("canvas") : element("img", { alt: view.topic });
  const caption = element("figcaption");
  byId("views").append(element("figure", {}, caption, picture));
  return { view, picture, caption };
});

/** Each view shows its frame nearest to `ms` from the moment, and says when that was. */
function showViews(place, ms) {
  for (const { view, picture, caption } of figures) {
    const frames = view.frames[place];
    const away = (frame) => Math.abs(frame.ms - ms);
    const [frame] = [...frames].sort((a, b) => away(a) - away(b));
    const isNear = frame && away(frame) <= question.reachMs;
    picture.style.visibility = frame ? "" : "hidden";
    caption.className = isNear ? "" : "warning";
    caption.textContent = `${view.topic} · ${frame ? seconds(frame.ms, 2) : "nothing around this moment"}`;
    if (!frame) continue;
    if (!isNear) caption.append(", the nearest that there is");
    if (isScan(view)) drawScan(picture, pointsOf(view, frame), ringStep(view, frames));
    else picture.src = view.drawings[frame.drawing];
  }
}

/** One scale for all of a moment's frames, which holds four points in five. */
function ringStep(view, frames) {
  const ranges = frames.flatMap((frame) => pointsOf(view, frame)).map((point) => Math.hypot(...point));
  const far = ranges.sort((a, b) => a - b)[Math.floor(0.8 * ranges.length)] ?? 400;
  const fitted = RING_STEPS_CM.filter((step) => step * RINGS < far).length;
  return RING_STEPS_CM[clamp(fitted + scanZoom, RING_STEPS_CM.length - 1)];
}

/** From above, in the sensor's frame: its x axis points up. */
function drawScan(canvas, points, stepCm) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d"), scale = (0.49 * Math.min(width, height)) / (RINGS * stepCm);
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, canvas.width / 2, canvas.height / 2);
  Object.assign(pen, { font: "12px system-ui", textAlign: "center", strokeStyle: "#cbd5e1", fillStyle: "#5b6b82" });
  for (let cm = stepCm; cm <= RINGS * stepCm; cm += stepCm) {
    pen.beginPath();
    pen.arc(0, 0, cm * scale, 0, 2 * Math.PI);
    pen.stroke();
    pen.fillText(`${cm / 100} m`, 0, cm * scale - 4);
  }
  pen.fillStyle = "#2563eb";
  pen.fill(new Path2D("M0 -8 L5 6 L0 3 L-5 6 Z"));
  pen.fillStyle = "#0f172a";
  for (const [ahead, left] of points) pen.fillRect(-left * scale - 1.5, -ahead * scale - 1.5, 3, 3);
}
