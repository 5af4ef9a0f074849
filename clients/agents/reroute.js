// Sending an agent's requests to the relay, whichever provider they are for.
const MODEL_PATH = /\/(messages|responses|chat\/completions)$/
const DIRECT = Symbol.for('contextui.fetch') // an agent may load us again

export const relay = process.env.CONTEXTUI_RELAY

/** `headersFor(headers)` gives what to tell the relay, or nothing to leave the request alone. */
export function reroute(headersFor) {
  const direct = (globalThis[DIRECT] ??= globalThis.fetch)

  function rerouted(input, options) {
    const url = URL.canParse(input) ? new URL(input) : undefined
    const headers = new Headers(options?.headers)
    const told = url && MODEL_PATH.test(url.pathname) && headersFor(headers)
    if (!told) return direct(input, options)
    for (const [name, value] of Object.entries({...told, upstream: url.origin})) {
      if (value) headers.set(`x-contextui-${name}`, value)
    }
    return direct(relay + url.pathname + url.search, {...options, headers})
  }

  globalThis.fetch = Object.assign(rerouted, direct)
}
