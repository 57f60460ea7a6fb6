// What the page knows. The bridge holds all that matters, so a reload loses nothing.

import { get, getState } from "./link.js";
import { apart } from "./viewport.js";

const UNSCALED_WIDTH_M = 50;
const TRAIL_POINTS = 300;

export const model = {
  state: null, // what the bridge said last
  layout: null,
  mapped: [],
  reachable: true,
  step: location.hash.slice(1),
  floor: sessionStorage.getItem("floor"),
  phoneName: sessionStorage.getItem("phone"),
  ruler: null, // the points tapped so far, while a scale is being set
  placing: false, // the next tap says where the user is
  unsent: [],
  trail: [],
  message: "",
};
const images = new Map();

export const phone = () =>
  model.state.phones.find((each) => each.name === model.phoneName) ?? model.state.phones[0];

export const onThisFloor = (thing) => !thing.floor || thing.floor === model.floor;

export const walks = () => model.layout.walks.filter(onThisFloor);

export const currentWalk = () => walks().find((walk) => walk.name === phone()?.walk);

export const lengthOf = ({ marks }) =>
  marks.reduce((sum, mark, i) => sum + (i ? apart(mark, marks[i - 1]) : 0), 0);

export function plan() {
  const found = model.layout.plans.find(onThisFloor);
  if (!found) return null;
  const image = images.get(found.picture);
  const width = found.width_m ?? UNSCALED_WIDTH_M;
  const height = (width * image.naturalHeight) / image.naturalWidth;
  return { ...found, image, width, height, scaled: found.width_m !== null };
}

let refreshing = Promise.resolve();

/** One at a time, so that an old answer never replaces a newer one. */
export const refresh = () => (refreshing = refreshing.then(update, update));

async function update() {
  const state = await getState();
  if (state.version !== model.state?.version || !model.reachable) {
    const layout = await get("layout");
    await Promise.all(layout.plans.map(({ picture }) => load(picture)));
    if (state.builds !== model.state?.builds) model.mapped = await get("mapped");
    model.layout = layout;
  }
  model.state = state;
  model.floor ??= model.layout.floors[0];
  extendTrail(phone()?.pose);
}

async function load(picture) {
  if (images.has(picture)) return;
  const image = new Image();
  image.src = `plans/${encodeURIComponent(picture)}`;
  await image.decode();
  images.set(picture, image);
}

function extendTrail(pose) {
  if (pose?.state !== "tracking" || !onThisFloor(pose)) {
    model.trail = [];
  } else if (!model.trail.length || apart(model.trail.at(-1), [pose.x, pose.y]) > 0.25) {
    model.trail = [...model.trail.slice(-TRAIL_POINTS), [pose.x, pose.y]];
  }
}
