// What each tap and button does.

import { cornersOf, draw } from "./drawing.js";
import { bridgeTime, post, Refusal, request, sleep } from "./link.js";
import { currentWalk, lengthOf, model, onThisFloor, phone, plan, refresh, walks } from "./model.js";
import { $, counted, element, finished, NEW_FLOOR, showPanels } from "./panels.js";
import { apart, Viewport } from "./viewport.js";

const POLL_MS = 250;
const MESSAGE_MS = 8000;
const UPLOAD_MS = 120000;
const LARGEST_YAML_BYTES = 2000; // it travels in the address

const view = new Viewport($("map"), onTap, paint);
let fitted = null; // what the view was last fitted to
let commands = Promise.resolve();
let messageTimer;
let trackedFloor;

function paint() {
  if (!model.state) return;
  const locating = model.step === "locate";
  const surveying = model.step === "survey";
  const pose = locating ? phone()?.pose : null;
  const stale = !(model.reachable && phone()?.live) && pose?.state === "tracking";
  draw($("map"), view, {
    plan: plan(),
    scaled: plan()?.scaled ?? model.layout.hasSite,
    mapped: locating ? model.mapped.find(onThisFloor) : null,
    walks: surveying ? walks().map(({ marks }) => marks) : [],
    marks: (surveying && currentWalk()?.marks) || [],
    unsent: model.unsent,
    ruler: (model.step === "plan" && model.ruler) || [],
    trail: locating ? model.trail : [],
    pose: pose && onThisFloor(pose) ? { ...pose, state: stale ? "stale" : pose.state } : null,
  });
}

function fit() {
  const marks = walks().flatMap((walk) => walk.marks);
  const mapped = model.mapped.find(onThisFloor)?.centres ?? [];
  const points = plan() ? cornersOf(plan()) : [...marks, ...mapped];
  if (points.length) view.fit(points);
}

function render() {
  if (!model.state) return;
  const steps = finished();
  if (!Object.hasOwn(steps, model.step)) {
    model.step = Object.keys(steps).find((step) => !steps[step]);
    if (steps.phone && steps.survey) model.step = "locate";
  }
  const shown = plan() ? [plan().picture, plan().width] : [model.state.version];
  const changed = fitted !== JSON.stringify([model.floor, ...shown]);
  if (changed) model.ruler = plan() && !plan().scaled ? [] : null;
  showPanels();
  if (changed) fit();
  fitted = JSON.stringify([model.floor, ...shown]);
  paint();
}

function go(step) {
  Object.assign(model, { step, placing: false, message: "" });
  history.replaceState(null, "", `#${step}`);
  render();
}

function say(message) {
  model.message = message;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (model.message = ""), MESSAGE_MS);
  render();
}

/** Runs work after all that was asked for before, so that an undo cannot overtake its mark. */
function inTurn(work) {
  commands = commands
    .then(work)
    .then(() => (model.message = ""))
    .then(refresh)
    .catch((error) => say(error instanceof Refusal ? error.message : "The bridge did not answer."))
    .then(render);
  return commands;
}

const whose = () => ({ phone: phone()?.name, floor: model.floor });

function command(name, details = {}) {
  const body = { ...whose(), ...details };
  return inTurn(() => post(name, body));
}

function onTap(x, y, time) {
  if (model.step === "plan" && model.ruler) {
    model.ruler = model.ruler.length < 2 ? [...model.ruler, [x, y]] : [[x, y]];
  } else if (model.step === "survey" && plan()?.scaled && !model.state.building) {
    mark([x, y], bridgeTime(time));
  } else if (model.step === "locate" && model.placing) {
    Object.assign(model, { placing: false, trail: [] });
    command("start", { x, y });
  }
  render();
}

/** A mark carries its own time, so it is sent again for as long as the network is away. */
async function mark(place, moment) {
  if (moment === null) return say("The mark was not saved; tap again.");
  const body = { ...whose(), x: place[0], y: place[1], moment };
  model.unsent.push(place);
  navigator.vibrate?.(20);
  await inTurn(async () => {
    for (;;) {
      try {
        return await post("mark", body);
      } catch (error) {
        if (error instanceof Refusal) throw error;
        await sleep(1000);
      }
    }
  });
  model.unsent = model.unsent.filter((each) => each !== place);
  paint();
}

async function upload(files) {
  const yamls = files.filter(({ name }) => /\.ya?ml$/i.test(name));
  const pictures = files.filter((file) => !yamls.includes(file));
  if (pictures.length !== 1 || yamls.length > 1) {
    throw new Refusal("Choose one picture, and for a ROS map its YAML at the same time.");
  }
  if (yamls[0]?.size > LARGEST_YAML_BYTES) throw new Refusal("That YAML is too long for a map's.");
  const query = new URLSearchParams({ floor: model.floor });
  if (yamls.length) query.set("yaml", await yamls[0].text());
  await request(`plan?${query}`, { method: "POST", body: pictures[0] }, UPLOAD_MS);
}

function listWalks() {
  const rows = walks().map((walk) => {
    const summary = `${counted(walk.marks.length, "mark")}, ${lengthOf(walk).toFixed(0)} m`;
    const [row, remove] = [element("li"), element("button", "Remove")];
    remove.onclick = () => command("remove", { walk: walk.name }).then(listWalks);
    row.append(element("span", `${walk.name}\n${summary}`), remove);
    return row;
  });
  $("walks").querySelector("ul").replaceChildren(...rows);
}

function showFloor(floor) {
  Object.assign(model, { floor, trail: [] });
  sessionStorage.setItem("floor", floor);
}

const clicks = {
  fit,
  copy() {
    // Browsers keep the newer clipboard interface for HTTPS.
    $("push").select();
    $("copy").textContent = document.execCommand("copy") ? "Copied" : "Copy";
  },
  "to-plan": () => go("plan"),
  choose: () => $("files").click(),
  rescale: () => (model.ruler = []),
  "to-survey": () => go("survey"),
  undo: () => command("undo"),
  end: () => command("end"),
  list() {
    listWalks();
    $("walks").showModal();
  },
  build: () => command("build"),
  here: () => (model.placing = !model.placing),
  search: () => command("search"),
};
for (const [id, action] of Object.entries(clicks)) {
  $(id).onclick = () => {
    action();
    render();
  };
}
for (const tab of document.querySelectorAll("nav button")) tab.onclick = () => go(tab.dataset.step);

$("push").value = new URL("push", location.href);
$("files").onchange = () => {
  const files = [...$("files").files];
  $("files").value = "";
  if (files.length) inTurn(() => upload(files));
};
$("distance").onsubmit = (event) => {
  event.preventDefault();
  const metres = Number($("metres").value.replace(",", ".").replace(/m\s*$/, ""));
  const body = { floor: model.floor, apart: apart(...model.ruler) / plan().width, metres };
  $("metres").blur();
  inTurn(() => post("scale", body).then(() => (model.ruler = null)));
};
$("floors").onchange = ({ target: { value } }) => {
  const name = value === NEW_FLOOR ? prompt("The new floor's name")?.trim() : value;
  if (name) showFloor(name.replace(/\s+/g, " "));
  if (name && phone()) command("floor");
  if (name && value === NEW_FLOOR) go("plan");
  render();
};
$("phones").onchange = ({ target: { value } }) => {
  Object.assign(model, { phoneName: value, trail: [] });
  sessionStorage.setItem("phone", value);
  render();
};
new ResizeObserver(paint).observe($("map"));

/** Only when it moves, so that the user can look around. */
function followThePhone(before) {
  const pose = phone()?.pose;
  if (model.step !== "locate" || pose?.state !== "tracking" || model.placing) return;
  if (!onThisFloor(pose) && pose.floor !== trackedFloor) showFloor(pose.floor);
  else if (model.trail.at(-1) !== before && onThisFloor(pose)) view.keepInSight(pose.x, pose.y);
  trackedFloor = pose.floor;
}

for (let builds; ; await sleep(POLL_MS)) {
  try {
    const trailEnd = model.trail.at(-1);
    await refresh();
    model.reachable = true;
    if (model.state.builds > builds && model.step === "survey") go("locate");
    builds = model.state.builds;
    followThePhone(trailEnd);
  } catch {
    model.reachable = false;
  }
  render();
}
