// <contextui-button>: a button with the server's state, and the dialog that it opens.
// DSH imports this file, and contextui serves it to other chats, so it imports and exports nothing.
//
// The `session` attribute names the session. The `source` property, set before the element is
// attached, says how to reach the server:
//   status() gives {state, url}. The state is "connected", "off" or "refused"; a failure is "down".
//   It may add `sameSite`, if it knows that a frame of that url would get the sign-in cookie.
//   admit(target, {framed, clicked}) gives an address that shows the target signed in, or null
//   while the person is signing in elsewhere.

{
  const POLL_MS = { closed: 5000, waiting: 500 };

  const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];

  const PHRASES = {
    en: {
      name: "Context",
      fullTab: "Open in a full tab",
      close: "Close",
      connected: "Connected",
      off: "Off",
      down: "Down",
      refused: "Not allowed",
      downHelp: "contextui is not running. Start it with the command “contextui”. The chat works without it.",
      refusedHelp: `Add ${location.origin} to “Web chats” in contextui's settings.`,
      signInHelp: "Sign in to contextui in the window that has opened.",
      elsewhereHelp: "Browsers keep a sign-in from frames on other sites, so the dashboard opens in a tab of its own.",
    },
    zh: {
      name: "上下文",
      fullTab: "在新标签页中打开",
      close: "关闭",
      connected: "已连接",
      off: "已关闭",
      down: "未运行",
      refused: "未授权",
      downHelp: "contextui 未运行。请用命令“contextui”启动它。对话不受影响。",
      refusedHelp: `请在 contextui 设置的“网页聊天”中添加 ${location.origin}。`,
      signInHelp: "请在弹出的窗口中登录 contextui。",
      elsewhereHelp: "浏览器不会把登录状态交给其他站点中的框架，因此面板会在单独的标签页中打开。",
    },
  };

  const MARKUP = `
    <button class="opener" part="button" type="button" aria-haspopup="dialog">
      <span class="dot"></span><span data-phrase="name"></span><span class="state"></span>
    </button>
    <dialog aria-labelledby="title">
      <header>
        <span class="dot"></span><h2 id="title" data-phrase="name"></h2><span class="state"></span>
        <a target="_blank" rel="noopener" data-phrase="fullTab"></a>
        <button class="closer" type="button" autofocus>
          <svg viewBox="0 0 16 16" aria-hidden="true"><path d="m4 4 8 8m0-8-8 8"/></svg>
        </button>
      </header>
      <p role="status"></p>
    </dialog>`;

  const STYLE = `
    :host { display: inline-flex; --dot: #9093a1; }
    :host([state="connected"]) { --dot: #2fa866; }
    :host([state="off"]) { --dot: #e5a015; }
    :host([state="down"]), :host([state="refused"]) { --dot: #e0484f; }
    :host([state="connected"]) .opener .state, [hidden] { display: none; }

    button, a {
      display: inline-flex; align-items: center; gap: 6px; height: 28px; padding: 0 8px;
      border: 0; border-radius: 8px; background: none; color: inherit;
      font: inherit; font-size: 13px; text-decoration: none; white-space: nowrap; cursor: pointer;
    }
    button:hover, a:hover { background: #80808022; }
    svg { width: 16px; stroke: currentColor; stroke-width: 1.5; stroke-linecap: round; }
    .dot { width: 7px; height: 7px; border-radius: 50%; background: var(--dot); }
    .state { margin-inline-end: auto; font-size: 12px; opacity: 0.7; }

    dialog {
      width: min(1240px, 96vw); height: min(860px, 94dvh); max-width: none; max-height: none;
      padding: 0; overflow: hidden; border: 1px solid #80808044; border-radius: 14px;
      background: light-dark(#fff, #16171c); color: light-dark(#1b1c22, #e9eaee);
      box-shadow: 0 24px 64px #0004;
    }
    dialog:not(:has(iframe)) { width: min(480px, 96vw); height: fit-content; }
    dialog[open] { display: flex; flex-direction: column; }
    dialog::backdrop { background: #0a0b1077; }
    header {
      display: flex; align-items: center; gap: 8px; padding: 6px 8px 6px 20px;
      border-bottom: 1px solid #80808033;
    }
    h2 { margin: 0; font-size: 14px; font-weight: 600; }
    p { margin: 0; padding: 20px; font-size: 14px; line-height: 1.6; }
    p:empty { display: none; }
    iframe { flex: 1; min-height: 0; border: 0; }`;

  const language = () => document.documentElement.lang || navigator.language;
  const phrases = () => PHRASES[language().split("-")[0]] ?? PHRASES.en;

  class ContextButton extends HTMLElement {
    /** The server by this page's host name, since only then does a frame get its cookie. */
    static onThisSite(url) {
      const server = new URL(url);
      const { protocol, hostname } = location;
      const names = ["localhost", server.hostname === "[::1]" ? "localhost" : "127.0.0.1"];
      if (protocol !== server.protocol) return null;
      if (!LOOPBACK.includes(server.hostname)) return hostname === server.hostname ? server : null;
      if (!names.includes(hostname)) return null;
      server.hostname = hostname;
      return server;
    }

    #root = this.attachShadow({ mode: "open" });
    #dialog;
    #timer;
    #polls = 0;

    constructor() {
      super();
      const sheet = new CSSStyleSheet();
      sheet.replaceSync(STYLE);
      this.#root.adoptedStyleSheets = [sheet];
      this.#root.innerHTML = MARKUP;
      this.#dialog = this.#find("dialog");
      this.#find(".opener").onclick = () => this.#poll({ clicked: true });
      this.#find(".closer").onclick = () => this.#dialog.close();
      this.#dialog.onclick = (event) => {
        // The chat would take it for a click on whatever holds the button.
        event.stopPropagation();
        if (event.target === this.#dialog) this.#dialog.close();
      };
      this.#dialog.onclose = () => {
        this.#find("iframe")?.remove();
        this.#poll();
      };
    }

    /** A key that is pressed in the frame does not reach the dialog. */
    #hear = ({ source, data }) => {
      if (data === "contextui:close" && source === this.#find("iframe")?.contentWindow) this.#dialog.close();
    };

    connectedCallback() {
      addEventListener("message", this.#hear);
      this.#paint();
      this.#poll();
    }

    disconnectedCallback() {
      removeEventListener("message", this.#hear);
      this.#polls += 1;
      clearTimeout(this.#timer);
    }

    #find(selector) {
      return this.#root.querySelector(selector);
    }

    async #poll({ clicked = false } = {}) {
      clearTimeout(this.#timer);
      const poll = ++this.#polls;
      const { state, url, sameSite } = await this.source.status().catch(() => ({ state: "down" }));
      if (poll !== this.#polls) return;
      this.setAttribute("state", state);
      this.#paint();
      const waiting = () => this.#dialog.open && !this.#find("iframe");
      if (clicked || waiting()) await this.#show({ state, url, sameSite }, clicked).catch(() => this.#say("down"));
      if (poll !== this.#polls) return;
      this.#timer = setTimeout(() => this.#poll(), waiting() ? POLL_MS.waiting : POLL_MS.closed);
    }

    #paint() {
      const words = phrases();
      const state = words[this.getAttribute("state")] ?? "";
      for (const label of this.#root.querySelectorAll("[data-phrase]")) {
        label.textContent = words[label.dataset.phrase];
      }
      for (const label of this.#root.querySelectorAll(".state")) label.textContent = state;
      this.#find(".opener").title = `contextui · ${state}`;
      this.#find(".closer").ariaLabel = words.close;
    }

    async #show({ state, url, sameSite }, clicked) {
      const link = this.#find("a");
      this.#dialog.style.colorScheme = this.#theme;
      link.hidden = state === "down" || state === "refused";
      if (link.hidden) return this.#say(state);
      const near = ContextButton.onThisSite(url) ?? (sameSite ? url : null);
      const target = this.#target(near ?? url);
      link.href = target;
      if (!near && !clicked) return this.#say("elsewhere");
      const address = await this.source.admit(target, { framed: Boolean(near), clicked });
      if (!near) return window.open(address, "_blank", "noopener");
      if (!address) return this.#say("signIn");
      if (clicked || this.#dialog.open) this.#frame(address);
    }

    #say(topic) {
      this.#find("p").textContent = topic ? phrases()[`${topic}Help`] : "";
      if (!this.#dialog.open) this.#dialog.showModal();
    }

    #frame(src) {
      const facts = { src, title: "contextui", allow: "clipboard-write" };
      this.#say(null);
      this.#find("iframe")?.remove();
      this.#dialog.append(Object.assign(document.createElement("iframe"), facts));
    }

    #target(server) {
      const session = this.getAttribute("session") ?? "";
      const query = new URLSearchParams({ session, theme: this.#theme, lang: language() });
      return new URL(`/button/open/?${query}`, server);
    }

    /** Light text means a dark page, however the chat goes about its themes. */
    get #theme() {
      const pixel = new OffscreenCanvas(1, 1).getContext("2d");
      pixel.fillStyle = getComputedStyle(this).color;
      pixel.fillRect(0, 0, 1, 1);
      const [red, green, blue] = pixel.getImageData(0, 0, 1, 1).data;
      return red + green + blue > 3 * 140 ? "dark" : "light";
    }
  }

  if (!customElements.get("contextui-button")) {
    customElements.define("contextui-button", ContextButton);
  }
}
