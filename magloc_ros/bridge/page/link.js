// Requests to the bridge. Addresses are relative, so each carries the token.

const PATIENCE_MS = 10000;
const LEADS_KEPT = 20;

/** The bridge understood a request and said no. Any other error is the network's. */
export class Refusal extends Error {}

export async function request(address, options = {}, patienceMs = PATIENCE_MS) {
  const response = await fetch(address, { ...options, signal: AbortSignal.timeout(patienceMs) });
  if (!response.ok) throw new Refusal(await response.text());
  return response;
}

export const get = async (address) => (await request(address)).json();

export const post = (address, body) =>
  request(address, { method: "POST", body: JSON.stringify(body) });

// How far the bridge's clock is ahead of this page's stopwatch. An answer can only be late, so
// the largest lead is the truest. The stopwatch may stop while the page is hidden.
let leads = [];
document.addEventListener("visibilitychange", () => (leads = []));

export async function getState() {
  const state = await get("state");
  leads = [...leads.slice(-LEADS_KEPT), state.now - performance.now() / 1000];
  return state;
}

/** The bridge's time at a time of `performance.now()`, or null if that is not yet known. */
export const bridgeTime = (ms) => (leads.length ? ms / 1000 + Math.max(...leads) : null);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
