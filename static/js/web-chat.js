// Puts the Context button where its <script> tag stands. /button.js is the element, then this.

{
  const tag = document.currentScript;
  const url = new URL(tag.src).origin;
  const button = document.createElement("contextui-button");
  const near = button.constructor.onThisSite(url);
  let signedIn = false;

  button.source = {
    async status() {
      const options = { credentials: "include", signal: AbortSignal.timeout(3000) };
      const answer = await (await fetch(new URL("/button/status", near ?? url), options)).json();
      signedIn = answer.signedIn;
      // The browser sends the cookie with this request only where it would to a frame.
      return { state: answer.state, url, sameSite: signedIn };
    },

    admit(target, { framed, clicked }) {
      if (signedIn || !framed) return target;
      // A window gets the cookie that a frame is denied, and passes the sign-in on to this host.
      const address = `${url}/button/sign-in/?host=${target.hostname}`;
      if (clicked) window.open(address, "contextui-sign-in", "width=520,height=560");
      return null;
    },
  };

  button.setAttribute("session", tag.dataset.session ?? "");
  tag.after(button);
}
