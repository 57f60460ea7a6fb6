// Paints the floor. Everything is given in the site's metres, with y up.

const BLUE = "#1a62e0";
const GREEN = "#1a9d63";
const ORANGE = "#e8710a";
const STATE_COLOURS = { tracking: BLUE, searching: ORANGE, lost: "#b3261e", stale: "#7c8696" };
const LANE_M = 1.5;
const CHI_SQUARED_95 = 5.991;

/** The 95% ellipse of a covariance: its two half axes, and the angle of the longer. */
export function ellipseOf([varX, covXY, varY]) {
  const mean = (varX + varY) / 2;
  const spread = Math.hypot((varX - varY) / 2, covXY);
  const axes = [mean + spread, mean - spread].map((v) => Math.sqrt(CHI_SQUARED_95 * Math.max(v, 0)));
  return [...axes, Math.atan2(2 * covXY, varX - varY) / 2];
}

export function cornersOf({ origin: [x, y, yaw], width, height }) {
  const [cos, sin] = [Math.cos(yaw), Math.sin(yaw)];
  const corners = [[0, 0], [width, 0], [0, height], [width, height]];
  return corners.map(([u, v]) => [x + cos * u - sin * v, y + sin * u + cos * v]);
}

export function draw(canvas, view, scene) {
  const [width, height] = view.size;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.lineCap = pen.lineJoin = "round";
  const onScreen = (points) => points.map((point) => view.toScreen(...point));

  if (scene.plan) drawPlan(pen, view, scene.plan);
  if (scene.mapped) {
    const side = scene.mapped.size * view.scale;
    pen.beginPath();
    for (const [x, y] of onScreen(scene.mapped.centres)) {
      pen.rect(x - side / 2, y - side / 2, side, side);
    }
    pen.fillStyle = `${GREEN}2c`;
    pen.fill();
  }
  for (const marks of scene.walks) {
    line(pen, onScreen(marks), `${GREEN}55`, Math.max(LANE_M * view.scale, 4));
  }
  line(pen, onScreen(scene.marks), BLUE, 2);
  onScreen(scene.marks).forEach((at, i, all) => dot(pen, at, i === all.length - 1 ? 8 : 4, BLUE));
  for (const at of onScreen(scene.unsent)) dot(pen, at, 8, STATE_COLOURS.stale);
  line(pen, onScreen(scene.ruler), ORANGE, 3);
  for (const at of onScreen(scene.ruler)) dot(pen, at, 7, ORANGE);
  line(pen, onScreen(scene.trail), `${BLUE}a0`, 3);
  if (scene.pose) drawPose(pen, view, scene.pose);
  if (scene.scaled) drawScaleBar(pen, view);
}

function drawPlan(pen, view, { image, origin: [x, y, yaw], width, height }) {
  pen.save();
  pen.translate(...view.toScreen(x, y));
  pen.rotate(-yaw);
  pen.imageSmoothingQuality = "high";
  pen.drawImage(image, 0, -height * view.scale, width * view.scale, height * view.scale);
  pen.restore();
}

function drawPose(pen, view, pose) {
  const colour = STATE_COLOURS[pose.state];
  const at = view.toScreen(pose.x, pose.y);
  const [major, minor, angle] = ellipseOf(pose.covariance);
  pen.beginPath();
  pen.ellipse(...at, major * view.scale, minor * view.scale, -angle, 0, 2 * Math.PI);
  pen.fillStyle = `${colour}30`;
  pen.fill();
  pen.strokeStyle = colour;
  pen.lineWidth = 1;
  pen.stroke();
  // A best guess is not drawn as a position.
  if (pose.state === "searching" || pose.state === "lost") return;
  pen.beginPath();
  for (const [turn, reach] of [[0, 17], [0.75, 8], [-0.75, 8]]) {
    const direction = pose.yaw + turn;
    pen.lineTo(at[0] + reach * Math.cos(direction), at[1] - reach * Math.sin(direction));
  }
  pen.fillStyle = colour;
  pen.fill();
  dot(pen, at, 7, colour);
}

function drawScaleBar(pen, view) {
  const most = 110 / view.scale;
  const power = 10 ** Math.floor(Math.log10(most));
  const metres = power * [5, 2, 1].find((digit) => digit * power <= most);
  const [left, top] = [14, view.size[1] - 16];
  const right = left + metres * view.scale;
  pen.fillStyle = "#ffffffd0";
  pen.fillRect(left - 5, top - 20, right - left + 10, 26);
  line(pen, [[left, top - 5], [left, top], [right, top], [right, top - 5]], "#17202c", 1.5);
  pen.fillStyle = "#17202c";
  pen.font = "13px system-ui, sans-serif";
  pen.fillText(`${Number(metres.toPrecision(1))} m`, left + 6, top - 5);
}

function line(pen, points, colour, width) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

function dot(pen, at, radius, colour) {
  pen.beginPath();
  pen.arc(...at, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
  pen.strokeStyle = "#fff";
  pen.lineWidth = 2;
  pen.stroke();
}
