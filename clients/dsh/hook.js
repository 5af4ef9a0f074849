// One session's hook. Nothing may escape from here: it would fail the turn and lose the input.
import {about} from './about.js'
import {lend} from './jobs.js'
import {Link, spliced} from './link.js'
import {plan} from './plan.js'
import {replay, rollBack} from './replay.js'
import {Unfit} from './rules.js'
import {entryOf, Surface} from './surface.js'
import {fresh, Writer} from './writer.js'

// The server has two answers to a refusal: a transcript for an undo, and failing the edits.
const REFUSALS = 2

export class Hook {
  /** The sync that a one-shot run must wait for before it exits. */
  turnEnded
  #queue = Promise.resolve()
  #replay // waits for the step to open
  #requested = false // this step has had a request already
  #checked = false
  #equipped = false // the server has named this session's tools
  #warned = false
  #title

  constructor(ctx, {server, toolbox}, agent, {replay: mayReplay = true}) {
    const {session} = agent
    Object.assign(this, {ctx, toolbox, agent, session, mayReplay, surface: new Surface(session)})
    this.link = new Link(server, session.id, lend(ctx, server, session))
  }

  /** DSH lists a step's tools before its pre-step, so the first step's are offered here. */
  created() {
    return this.#inTurn(() => this.toolbox.offer(this.agent))
  }

  async preStep(step, next) {
    this.#requested = false
    this.#equipped ||= await this.#inTurn(() => this.toolbox.offer(step.agent))
    let input = await this.#inTurn(() => this.#prepare(step, step.messages))
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    const {messages} = decision
    const same = messages.length === step.messages.length && messages.every((m, i) => m === step.messages[i])
    // Other plugins have added to the input, or DSH has compacted.
    if (input && (!same || this.surface.stale)) {
      input = await this.#inTurn(() => this.#prepare(step, messages, {amends: true}))
    }
    if (!input?.length) return decision
    return {...decision, messages: spliced(messages, input.map(s => ({...s, messages: s.messages.map(fresh)})))}
  }

  async beforeRequest(step) {
    // After an overflow DSH compacts and tries again, without another pre-step.
    if (this.#requested && this.surface.rewritten) {
      await this.#inTurn(() => this.#prepare(step, []))
    }
    this.#requested = true
    await this.#inTurn(() => this.#finish(step))
  }

  /** After an overflow, tries again with a shorter request. Failing that, DSH compacts. */
  async afterError(step, next) {
    if (step.signal.aborted || !(await this.#isOverflow(step.failure))) return next()
    const size = () => this.ctx.tokenMeter.measure(this.session).surfaceTokens
    const shorter = await this.#inTurn(async () => {
      const before = size()
      await this.#prepare(step, [], {overflow: true})
      return this.#replay || size() < before
    })
    return shorter ? {kind: 'retry'} : next()
  }

  async #isOverflow({code, message}) {
    if (code === 'CONTEXT_WINDOW_EXCEEDED') return true
    const {items} = await this.link.server.call('GET', '/overflows').catch(() => ({items: []}))
    return items.some(wording => String(message).toLowerCase().includes(wording))
  }

  notice({type, data}) {
    if (type === 'session/title') this.#title = data.title
    if (type === 'turn/end') this.turnEnded = this.#inTurn(() => this.#step({phase: 'turn_end'}))
    // DSH writes a header for its first request and after each edit, so this confirms ours.
    if (type === 'request/header' || (type === 'compaction/end' && data.turn === null)) {
      this.#inTurn(() => this.#step({phase: 'sync'}))
    }
  }

  /** Edits the surface as the server says, and returns the splices for the `incoming` messages. */
  async #prepare({turn, signal}, incoming, fields = {}) {
    const {ctx, session, surface, mayReplay} = this
    this.#replay = undefined
    if (!this.#checked) rollBack(ctx, session, turn)
    this.#checked = true
    for (let refusals = 0; ; refusals++) {
      const splices = await this.#step({...fields, phase: 'request'}, incoming, signal)
      try {
        if (surface.stale) throw new Error('the session changed during the step')
        const planned = plan(surface, splices, {incoming: incoming.length, mayReplay})
        new Writer(ctx, session, turn).apply(planned.changes)
        surface.update()
        this.#replay = planned.replay
        return planned.input
      } catch (error) {
        if (!(error instanceof Unfit) || refusals === REFUSALS) throw error
        fields = {amends: true, failed: error.message}
      }
    }
  }

  /** What can only be written while the step is open. */
  #finish({turn, step}) {
    const {ctx, session, surface} = this
    const due = this.#replay
    this.#replay = undefined
    if (due && !surface.stale) replay(ctx, session, due, {turn, step})
    const writer = new Writer(ctx, session, turn)
    for (const seq of surface.update().blanks) writer.hide([seq], step)
  }

  async #step(fields, incoming = [], signal = undefined) {
    const {entries, system} = this.surface.update()
    const tools = this.session.requestHeader()?.tools ?? []
    const known = {title: this.#title, offersTools: this.toolbox.reaches(this.agent)}
    const facts = {about: about(this.ctx, this.agent, known), system, tools}
    const splices = await this.link.step({entries, incoming: incoming.map(m => entryOf(m)), facts}, fields, signal)
    this.#warned = false
    return splices
  }

  /** Runs tasks one at a time, with one warning for each outage. */
  #inTurn(task) {
    this.#queue = this.#queue.then(task).catch(error => {
      if (error.name === 'AbortError') return
      if (!this.#warned) this.ctx.logger.warn(`Session ${this.session.id} goes on without contextui: ${error.message}`)
      this.#warned = true
    })
    return this.#queue
  }
}
