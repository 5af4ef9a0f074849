// Listen to the server's websocket and refresh when something on this page may have changed.

import { refresh } from "./page.js";

// The pause after a refresh, which a burst of steps shares. Other sessions only touch the sidebar.
const PAUSE_MS = { here: 120, elsewhere: 1500 };
const RETRY_MS = { first: 250, longest: 3000 };

const offline = document.getElementById("offline");
const { session } = document.body.dataset;

/** Run `action` at once, and once more after the pause if it was asked for meanwhile. */
function throttled(action, pause) {
  let busy = false;
  let again = false;
  return async function run() {
    again = busy;
    if (busy) return;
    busy = true;
    await action();
    setTimeout(() => {
      busy = false;
      if (again) run();
    }, pause);
  };
}

const changedHere = throttled(refresh, PAUSE_MS.here);
const changedElsewhere = throttled(refresh, PAUSE_MS.elsewhere);

function connect(retry = RETRY_MS.first) {
  const socket = new WebSocket(`${location.origin.replace("http", "ws")}/ws/`);
  socket.onopen = () => {
    retry = RETRY_MS.first;
    offline.hidden = true;
    // Whatever happened before the socket opened was announced to nobody.
    changedHere();
  };
  socket.onmessage = ({ data }) => {
    const changed = JSON.parse(data).session;
    if (changed === null || changed === session) changedHere();
    else changedElsewhere();
  };
  socket.onclose = () => {
    // Leaving the page closes the socket too, so only a failed retry is worth showing.
    offline.hidden = retry === RETRY_MS.first;
    setTimeout(() => connect(Math.min(retry * 2, RETRY_MS.longest)), retry);
  };
}

connect();
