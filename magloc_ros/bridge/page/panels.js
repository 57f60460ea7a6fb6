// Shows the model in the page's text and buttons. Text is only ever set as text.

import { ellipseOf } from "./drawing.js";
import { currentWalk, lengthOf, model, phone, plan, walks } from "./model.js";

export const $ = (id) => document.getElementById(id);
export const NEW_FLOOR = "";

export const element = (tag, textContent) =>
  Object.assign(document.createElement(tag), { textContent });

export const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

export const finished = () => ({
  phone: Boolean(phone()?.live),
  plan: Boolean(plan()?.scaled),
  survey: model.layout.hasSite,
  locate: false,
});

export function showPanels() {
  document.body.dataset.step = model.step;
  for (const part of document.querySelectorAll("[data-for]")) {
    part.hidden = !part.dataset.for.split(" ").includes(model.step);
  }
  for (const tab of document.querySelectorAll("nav button")) {
    tab.setAttribute("aria-current", tab.dataset.step === model.step ? "step" : "false");
    tab.classList.toggle("done", finished()[tab.dataset.step]);
  }
  showHeader();
  showAlerts();
  ({ phone: showPhone, plan: showPlan, survey: showSurvey, locate: showLocate })[model.step]();
}

/** Leaves an element alone unless its content changes, so that an open list stays open. */
function fill(parent, content, make) {
  if (parent.dataset.content === JSON.stringify(content)) return;
  parent.dataset.content = JSON.stringify(content);
  parent.replaceChildren(...content.flatMap(make));
}

function badge(id, text, mood = "") {
  $(id).textContent = text;
  $(id).className = `badge ${mood}`;
}

function showHeader() {
  if (!model.reachable) badge("link", "No connection", "bad");
  else if (phone()?.live) badge("link", "Sensors on", "good");
  else badge("link", "No sensors");

  fill($("phones"), model.state.phones.map(({ name }) => name), (name) => new Option(name, name));
  $("phones").hidden = model.state.phones.length < 2;
  $("phones").value = phone()?.name ?? "";
  const floors = [...new Set([...model.layout.floors, model.floor]), NEW_FLOOR];
  fill($("floors"), floors, (name) => new Option(name ? `Floor ${name}` : "Add a floor…", name));
  $("floors").value = model.floor;
}

function showAlerts() {
  const alerts = model.reachable
    ? [model.message, ...model.state.problems, ...(phone()?.problems ?? [])]
    : ["The bridge does not answer. Is it running, and is this phone on its network?"];
  if (model.step === "survey") alerts.push(model.state.buildFault);
  const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/[^.?]$/, "$&.");
  fill($("alerts"), alerts.filter(Boolean), (text) => element("p", sentence(text)));
}

function showPhone() {
  const rates = Object.entries(phone()?.live ? phone().rates : {});
  const rows = rates.map(([sensor, hz]) => [sensor, `${hz.toFixed(0)} Hz`]);
  fill($("rates"), rows, ([sensor, rate]) => [element("dt", sensor), element("dd", rate)]);
  $("inferred").hidden = !phone()?.signInferred;
}

function showPlan() {
  const { scaled, width, height } = plan() ?? {};
  const points = model.ruler?.length;
  let hint = "Load a picture of this floor, or a ROS map's YAML together with its picture.";
  if (points === 0) hint = "Tap two points far apart whose distance you know. Pinch to zoom.";
  else if (points === 1) hint = "Now tap the second point.";
  else if (points === 2) hint = "How far apart are they? Tap again to choose others.";
  else if (scaled) hint = `This plan is ${width.toFixed(1)} by ${height.toFixed(1)} m. Is that right?`;
  $("plan-hint").textContent = hint;
  $("distance").hidden = points !== 2;
  $("plan-buttons").hidden = points === 2;
  $("choose").className = plan() ? "" : "primary";
  $("rescale").hidden = $("to-survey").hidden = !scaled;
}

function showSurvey() {
  const walk = currentWalk();
  const metres = walks().reduce((sum, each) => sum + lengthOf(each), 0).toFixed(0);
  let hint = "Stand still, and tap where you are on the plan.";
  if (model.state.building) hint = "Building the site. The first time can take a minute…";
  else if (!plan()?.scaled) hint = "First load a plan and set its scale, in step 2.";
  else if (!phone()) hint = "First connect the phone, in step 1.";
  else if (walk) {
    hint = `${counted(walk.marks.length, "mark")}. Walk on, and tap where you are at each corner`;
    hint += " and every 5 to 10 m.";
  } else if (walks().length) {
    hint = `${counted(walks().length, "walk")}, ${metres} m. Tap to begin another, or build the site.`;
  }
  $("survey-hint").textContent = hint;
  $("undo").disabled = $("end").disabled = !walk;
  $("list").disabled = !walks().length;
  const surveyed = model.layout.walks.some(({ marks }) => marks.length > 1);
  $("build").disabled = model.state.building || !surveyed;
}

function showLocate() {
  const pose = model.reachable && phone()?.live ? phone().pose : null;
  let hint = "Waiting for the phone's sensors.";
  if (!model.layout.hasSite) hint = "First survey and build the site, in step 3.";
  else if (model.placing) hint = "Tap where you are.";
  else if (pose?.state === "searching") hint = "Walk along the green ground, or say where you are.";
  else if (pose?.state === "lost") hint = "Go back to the green ground, and walk on.";
  else if (pose) hint = `within ${ellipseOf(pose.covariance)[0].toFixed(1)} m, with 95% confidence`;
  $("locate-hint").textContent = hint;
  const state = pose && !model.placing ? pose.state : "";
  const name = { tracking: "Tracking", searching: "Searching", lost: "Lost" }[state] ?? "";
  badge("state", name, { tracking: "good", lost: "bad" }[state]);
  $("here").disabled = $("search").disabled = !(model.layout.hasSite && phone());
  $("here").textContent = model.placing ? "Cancel" : "I am here…";
}
