// The browser half: puts the Context button beside DSH's composer. Its routes are in web.js.

window.__ModuleLoader__.load({
  id: "contextui",
  factory(require) {
    const { createElement, useCallback } = require("react");
    const route = (name) => new URL(`api/contextui/${name}`, document.baseURI).href;

    async function ask(name) {
      const response = await fetch(route(name), { method: "POST" });
      if (!response.ok) throw new Error(`contextui: ${name} answered ${response.status}`);
      return response.json();
    }

    const source = {
      status: () => ask("status"),
      async admit(target) {
        const { ticket } = await ask("ticket");
        if (!ticket) return target;
        const query = new URLSearchParams({ ticket, next: target.pathname + target.search });
        return new URL(`/sign-in/?${query}`, target);
      },
    };

    function ContextButton({ sessionId }) {
      const mount = useCallback(
        async (holder) => {
          if (!holder) return;
          await import(route("button.js"));
          const button = Object.assign(document.createElement("contextui-button"), { source });
          button.setAttribute("session", sessionId ?? "");
          holder.replaceChildren(button);
        },
        [sessionId],
      );
      const style = { display: "inline-flex", color: "var(--dsw-alias-label-secondary)" };
      return createElement("span", { ref: mount, style });
    }

    return {
      inject: ["slots"],
      apply(ctx) {
        const slot = { name: "conversation.input.right", id: "contextui", order: 1 };
        ctx.slots.inject(slot.name, () => ctx.slots.register(slot, ContextButton));
      },
    };
  },
});
