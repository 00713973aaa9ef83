// Plays the clips that page.py has put into the page: convex shapes, drawn from back to front, with no perspective.
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const minus = (a, b) => a.map((value, i) => value - b[i]);
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const rgb = (colour, light = 1) => `rgb(${colour.map(value => Math.round(255 * value * light))})`;
const LIGHT = [-0.35, 0.6, 0.72], GRID_METRES = 12, OBSTACLE_OPACITY = 0.45;

function placed(pose, point) {
  const norm = Math.hypot(...pose.slice(3)), [x, y, z, w] = pose.slice(3).map(value => value / norm);
  const once = cross([x, y, z], point), twice = cross([x, y, z], once);
  return point.map((value, i) => pose[i] + value + 2 * (w * once[i] + twice[i]));
}

function setUp(player) {
  const [canvas, button, slider, speed, output, script] =
    ["canvas", "button", "input", "select", "output", "script"].map(name => player.querySelector(name));
  const clip = JSON.parse(script.textContent), pen = canvas.getContext("2d"), last = clip.times.length - 1;
  const packed = new Int16Array(Uint8Array.from(atob(clip.poses), letter => letter.charCodeAt(0)).buffer);
  const pose = (frame, body) => {
    const start = 7 * (frame * clip.moving + body);
    return clip.fixed[body - clip.moving] ?? Array.from(packed.subarray(start, start + 7), n => n * clip.unit);
  };

  function draw() {
    const frame = Number(slider.value), target = clip.targets[frame], scale = canvas.height / 2 / clip.halfHeights[frame];
    const seen = point => clip.axes.map(axis => dot(axis, minus(point, target)));
    const screen = ([x, y]) => [canvas.width / 2 + scale * x, canvas.height / 2 - scale * y];
    const trace = (points, colour, width) => {
      Object.assign(pen, {strokeStyle: colour, fillStyle: colour, lineWidth: width, lineJoin: "round"});
      pen.beginPath();
      points.forEach(point => pen.lineTo(...screen(point)));
      pen.stroke();
    };
    pen.reset();
    const [x, y] = target.map(Math.round);
    for (let i = -GRID_METRES; i <= GRID_METRES; i++) {
      trace([[x + i, y - GRID_METRES, 0], [x + i, y + GRID_METRES, 0]].map(seen), "#b4b9be", 1.5);
      trace([[x - GRID_METRES, y + i, 0], [x + GRID_METRES, y + i, 0]].map(seen), "#b4b9be", 1.5);
    }
    const map = clip.maps.findLast(map => map.time <= clip.times[frame]);
    if (map?.image.complete) {
      const [right, up] = clip.axes, size = scale * clip.pixel;
      pen.setTransform(size * right[0], -size * up[0], size * right[1], -size * up[1], ...screen(seen([...map.corner, 0])));
      pen.drawImage(map.image, 0, 0);
      pen.resetTransform();
    }
    for (const [body, colour] of clip.trails) {
      const path = clip.times.slice(0, frame + 1).map((_, i) => pose(i, body)).filter(point => point[2] > -1);
      trace(path.map(([x, y]) => seen([x, y, 0])), rgb(colour), 3);
    }
    const parts = clip.parts.map(part => {
      const body = pose(frame, part.body), centre = placed(body, part.centre);
      return {...part, body, order: centre[2] < 0.01 ? -1e6 : seen(centre)[2]};
    });
    for (const part of parts.filter(part => part.body[2] > -1).sort((a, b) => a.order - b.order)) {
      const points = part.points.map(point => seen(placed(part.body, point))), isSolid = part.kind !== "obstacle";
      pen.globalAlpha = isSolid ? 1 : OBSTACLE_OPACITY;
      for (const [a, b, c] of part.faces.map(face => face.map(i => points[i]))) {
        const normal = cross(minus(b, a), minus(c, a));
        if (normal[2] <= 0) continue;
        const light = 0.7 + 0.35 * dot(normal, LIGHT) / Math.hypot(...normal);
        trace([a, b, c, a], rgb(part.colour, light), isSolid ? 1 : 0.01);
        pen.fill();
      }
    }
    output.textContent = `${clip.times[frame].toFixed(1)} s of ${clip.times[last].toFixed(1)} s. ${clip.statuses[frame]}`;
  }

  let request = null;
  function pause() {
    cancelAnimationFrame(request);
    [request, button.textContent] = [null, "Play"];
  }
  function play() {
    let time = clip.times[Number(slider.value) === last ? 0 : slider.value], before = performance.now();
    button.textContent = "Pause";
    (function tick() {
      const now = performance.now();
      [time, before] = [time + (now - before) / 1000 * speed.value, now];
      slider.value = clip.times.findLastIndex(each => each <= time);
      draw();
      if (time < clip.times[last]) request = requestAnimationFrame(tick);
      else pause();
    })();
  }
  Object.assign(slider, {max: last, value: last, oninput: () => { pause(); draw(); }});
  button.onclick = () => request === null ? play() : pause();
  clip.maps.forEach(map => map.image = Object.assign(new Image(), {src: map.url}));
  window.addEventListener("load", draw);
}

document.querySelectorAll(".player").forEach(setUp);
