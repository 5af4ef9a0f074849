// Finding the server, calling it, and carrying on without it.
import {readFileSync} from 'node:fs'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'
import {launch} from './autostart.js'
import {exchange, Refused, Stalled} from './http.js'

const LOOPBACK = ['127.0.0.1', 'localhost', '[::1]']
const REST_MS = 60_000
const PROBE_MS = 250

export const sessionPath = id => `/sessions/${encodeURIComponent(id)}`

export class Server {
  #command
  #logger
  #launched = -Infinity
  #stalls = 0 // in a row
  #resting = false

  constructor({home, command, autostart = true}, logger) {
    this.home = home ?? process.env.CONTEXTUI_HOME
    this.#command = autostart && !process.env.CONTEXTUI_URL ? command : undefined
    this.#logger = logger
  }

  /** Where the server listens, or last did. It is read each time: a restart may change the port. */
  get address() {
    try {
      return (process.env.CONTEXTUI_URL || JSON.parse(this.#read('server.json')).url).replace(/\/+$/, '')
    } catch {
      return undefined
    }
  }

  /** "connected", "off" (management is switched off) or "down". */
  async state() {
    try {
      return (await this.call('GET', '/settings')).enabled ? 'connected' : 'off'
    } catch {
      return 'down'
    }
  }

  /** Calls a path below /api/v1. A stalled server costs one wait, and then none until it is back. */
  async call(method, path, body, {patience} = {}) {
    if (this.#resting) throw new Stalled('the server does not answer in time')
    try {
      const {address} = this
      if (!address) throw new Error(`no server is running on ${this.home}; start one with \`contextui\``)
      const answer = await exchange(method, `${address}/api/v1${path}`, {token: this.#token(address), body, patience})
      this.#stalls = 0
      return answer
    } catch (error) {
      if (error instanceof Stalled) this.#rest()
      else if (!(error instanceof Refused)) this.start()
      throw error
    }
  }

  /** Starts the local server if it is absent and we may. Never rejects. */
  async start() {
    const problem = this.#command && (await this.#probe())
    if (!problem || problem instanceof Stalled || Date.now() < this.#launched + REST_MS) return
    this.#launched = Date.now()
    await launch(this.#command, this).catch(error =>
      this.#logger.warn(`contextui could not be started: ${error.message}`))
  }

  async answers() {
    return !(await this.#probe())
  }

  /** Resolves to what went wrong, if anything did. */
  #probe() {
    return exchange('GET', `${this.address}/healthz`).then(() => null, error => error)
  }

  async #rest() {
    if (this.#resting) return
    this.#resting = true
    // Twice in a row means that it passes the probe and stalls on real work.
    if (this.#stalls++) await sleep(REST_MS, null, {ref: false})
    // The pause lets a DSH that has finished its work exit.
    while ((await this.#probe()) instanceof Stalled) await sleep(PROBE_MS, null, {ref: false})
    this.#resting = false
  }

  #token(address) {
    if (process.env.CONTEXTUI_TOKEN) return process.env.CONTEXTUI_TOKEN
    if (!LOOPBACK.includes(new URL(address).hostname)) {
      throw new Error(`set CONTEXTUI_TOKEN for ${address}; the local token stays here`)
    }
    return this.#read('token').trim()
  }

  #read(name) {
    return readFileSync(join(this.home, name), 'utf8')
  }
}
