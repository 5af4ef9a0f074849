// Listen to the server's websocket and refresh when something on this page may have changed.

import { refresh } from "./page.js";

// The pause after a refresh, which a burst of steps shares. Other sessions only touch the sidebar.
const PAUSE_MS = { here: 120, elsewhere: 1500 };
// A pause is at least this many times as long as its refresh, which bounds a tab's share of the server.
const REST = 5;
const RETRY_MS = { first: 250, longest: 3000 };

const offline = document.getElementById("offline");
const signedOut = document.getElementById("signed-out");
const { session } = document.body.dataset;

const inSight = () =>
  document.hidden && new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

/** Run `action` as soon as the tab is in sight, and once more after the pause if it was asked for meanwhile. */
function throttled(action, pause) {
  let busy = false;
  let again = false;
  return async function run() {
    again = busy;
    if (busy) return;
    busy = true;
    await inSight();
    const began = performance.now();
    await action();
    const rest = Math.max(pause, REST * (performance.now() - began));
    setTimeout(() => {
      busy = false;
      if (again) run();
    }, rest);
  };
}

const changedHere = throttled(refresh, PAUSE_MS.here);
const changedElsewhere = throttled(refresh, PAUSE_MS.elsewhere);

/** A refused socket looks the same as a server that is down, so ask the server which it is. */
async function explain() {
  const answer = await fetch("/api/v1/settings").catch(() => null);
  signedOut.hidden = answer?.status !== 401;
  offline.hidden = !signedOut.hidden || Boolean(answer?.ok);
}

async function connect(retry = RETRY_MS.first) {
  await inSight();
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/`);
  socket.onopen = () => {
    retry = RETRY_MS.first;
    offline.hidden = signedOut.hidden = true;
    // Whatever happened before the socket opened was announced to nobody.
    changedHere();
  };
  socket.onmessage = ({ data }) => {
    const changed = JSON.parse(data).session;
    if (changed === null || changed === session) changedHere();
    else changedElsewhere();
    // It refreshes when it is shown, so it need not hear of every step until then.
    if (document.hidden) socket.close();
  };
  socket.onclose = () => {
    // Leaving the page closes the socket too, so only a failed retry is worth showing.
    if (retry > RETRY_MS.first) explain();
    setTimeout(() => connect(Math.min(retry * 2, RETRY_MS.longest)), retry);
  };
}

connect();
