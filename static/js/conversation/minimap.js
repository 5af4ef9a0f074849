// The strip beside the list: where the weight lies, which part is in sight, and a way to get there.

import { count, list, ROW } from "./rows.js";

const minimap = document.getElementById("minimap");
const marker = document.getElementById("in-sight");

function paint() {
  const whole = count() * ROW;
  const { scrollTop, clientHeight } = list;
  minimap.classList.toggle("needless", whole <= clientHeight);
  marker.style.top = `${(100 * scrollTop) / whole}%`;
  marker.style.height = `${(100 * clientHeight) / whole}%`;
}

function jump({ clientY }) {
  const { top, height } = minimap.getBoundingClientRect();
  list.scrollTop = ((clientY - top) / height) * list.scrollHeight - list.clientHeight / 2;
}

minimap.addEventListener("pointerdown", (event) => {
  minimap.setPointerCapture(event.pointerId);
  jump(event);
});
minimap.addEventListener("pointermove", (event) => {
  if (minimap.hasPointerCapture(event.pointerId)) jump(event);
});

list.addEventListener("scroll", paint);
list.addEventListener("rows:shown", paint);
new ResizeObserver(paint).observe(list);
