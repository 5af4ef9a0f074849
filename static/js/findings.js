// In a dry run, a reason's tick box stands for all of its findings.

const boxesOf = (reason) => [...reason.querySelectorAll("[name=ids]")];

function reflect(reason) {
  const boxes = boxesOf(reason);
  const all = reason.querySelector("[data-all]");
  all.checked = boxes.every((box) => box.checked);
  all.indeterminate = !all.checked && boxes.some((box) => box.checked);
}

// The dry run is made anew after every change on the page, so what was unticked is kept apart.
const KEY = `unticked ${document.body.dataset.session}`;
const unticked = new Set(JSON.parse(sessionStorage.getItem(KEY)));
const idsOf = (box) => box.value.trim().split(" ");

function remember(reason) {
  for (const box of boxesOf(reason)) {
    for (const id of idsOf(box)) box.checked ? unticked.delete(id) : unticked.add(id);
  }
  sessionStorage.setItem(KEY, JSON.stringify([...unticked]));
}

function recall(findings) {
  const boxes = boxesOf(findings).filter((box) => box.checked && idsOf(box).some((id) => unticked.has(id)));
  for (const box of boxes) box.checked = false;
  findings.querySelectorAll("[data-reason]").forEach(reflect);
  if (boxes.length) htmx.trigger("#findings-form", "change");
}

document.addEventListener("change", ({ target }) => {
  const reason = target.closest("[data-reason]");
  if (!reason) return;
  if (target.matches("[data-all]")) for (const box of boxesOf(reason)) box.checked = target.checked;
  reflect(reason);
  remember(reason);
});

document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "findings" && recall(target));
