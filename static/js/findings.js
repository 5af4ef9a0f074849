// In a dry run, a reason's tick box stands for all of its findings.

const boxesOf = (reason) => [...reason.querySelectorAll("[name=ids]")];

function reflect(reason) {
  const boxes = boxesOf(reason);
  const all = reason.querySelector("[data-all]");
  all.checked = boxes.every((box) => box.checked);
  all.indeterminate = !all.checked && boxes.some((box) => box.checked);
}

const reflectAll = () => document.querySelectorAll("[data-reason]").forEach(reflect);

document.addEventListener("change", ({ target }) => {
  const reason = target.closest("[data-reason]");
  if (!reason) return;
  if (target.matches("[data-all]")) for (const box of boxesOf(reason)) box.checked = target.checked;
  reflect(reason);
});

document.addEventListener("htmx:afterSwap", reflectAll);
reflectAll();
